"""A command's arguments as its record keeps them: files by their content, and never by path."""

import argparse
import math
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from torch import nn

from ..backbones.clip import Clip
from ..backbones.dino import Dino
from ..backbones.fingerprints import fingerprint
from ..backbones.vgg import Vgg
from ..fagstyle.priors import Prior
from ..runtime.atomic import PREFIX, digest, digest_of_all
from ..scin_transfer.network.scin import Scin
from .folders import pictures_at

Settings = dict[str, Any]
MODELS = {"model": Scin, "prior": Prior, "clip": Clip, "vgg": Vgg, "dino": Dino}
# Any other argument, of any command, is taken to change what is painted.
PLACES = "input", "out", "format", "save_look", "lut"
MANNERS = "run", "resume", "overwrite", "device", "any_models"


def settings_of(
    arguments: argparse.Namespace, models: Iterable[nn.Module], each: Collection[Path] = ()
) -> Settings:
    """`each` are the folders with a file for each picture, which counts among its inputs."""

    def described(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(described, value))
        if not isinstance(value, Path):
            return str(value) if isinstance(value, float) and not math.isfinite(value) else value
        if value.is_file():
            return digest(value)
        if value in each:
            return "one for each picture"
        if value.is_dir():
            return digest_of_all(path.name + digest(path) for path in pictures_at(value))
        return value.name

    settings: Settings = {"command": arguments.run.__module__.rpartition(".")[2]}
    for model in models:
        for name in (name for name, kind in MODELS.items() if isinstance(model, kind)):
            settings[name] = PREFIX + fingerprint(model)
    for name, value in vars(arguments).items():
        if name not in (*PLACES, *MANNERS, *settings):
            settings[name] = described(Path(value) if value and name in MODELS else value)
    return settings


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """In words. An option that only one release has is no difference."""
    names = ["command"] if old.get("command") != new["command"] else [x for x in new if x in old]
    return [_change(name, old.get(name), new[name]) for name in names if old.get(name) != new[name]]


def _change(name: str, old: Any, new: Any) -> str:
    name = name.replace("_", "-")
    if PREFIX in f"{old}{new}":
        return f"{name} is not the same file"
    was, now = ("not given" if value in (None, [], "") else repr(value) for value in (old, new))
    return f"{name} was {was} and is now {now}"
