"""Models by name, path or object, all on one device."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import torch
from torch import nn

from ..backbones import clip, dino, vgg
from ..fagstyle.priors import BUILT_IN, load_prior
from ..runtime.devices import choose_device
from ..scin_transfer.weights import STARTER, load_scin

Model = TypeVar("Model", bound=nn.Module)
_in_use: WeakValueDictionary[object, nn.Module] = WeakValueDictionary()
NAMES: WeakKeyDictionary[nn.Module, str] = WeakKeyDictionary()  # of the files that they came from


class Role(NamedTuple):
    title: str
    load: Callable[[str | Path], nn.Module]
    at_hand: Mapping[str, str | Path]  # by name, those that ship or download; the default first

    def nearest(self, name: str) -> str:
        return name if name in self.at_hand else next(iter(self.at_hand))


ROLES = {
    "model": Role("SCIN", load_scin, {"starter": STARTER}),
    "prior": Role("prior", load_prior, {"built-in": BUILT_IN}),
    "clip": Role("CLIP", clip.load_clip, {name: name for name in clip.MODELS}),
    "vgg": Role("VGG", vgg.load_vgg, {name: name for name in vgg.MODELS}),
    "dino": Role("DINO", dino.load_dino, {name: name for name in dino.MODELS}),
}
_SHIPPED = {source: name for role in ROLES.values() for name, source in role.at_hand.items()}


def name_of(model: nn.Module) -> str:
    """That of its architecture if it is a published one, and else that of its file."""
    return getattr(model, "name", None) or NAMES.get(model, "unnamed")


class Models:
    def __init__(self, device: str | torch.device | None, *models: object) -> None:
        """Unless `device` is named, it is that of the first of `models` that is loaded already."""
        loaded = (next(each.parameters()).device for each in models if isinstance(each, nn.Module))
        self.named = device is not None
        self.device = (
            choose_device(str(device)) if device else next(loaded, None) or choose_device()
        )

    def get(self, model: Model | str | Path, load: Callable[[str | Path], Model]) -> Model:
        """Pipelines share what they load. A loaded model stays where its owner keeps it."""
        if not isinstance(model, str | Path):
            return model.to(self.device) if self.named else model
        path = Path(model).absolute()
        key = load, self.device, (path, path.stat().st_mtime_ns) if path.exists() else model
        if (found := _in_use.get(key)) is None:
            found = _in_use[key] = load(model).to(self.device)
            NAMES[found] = _SHIPPED.get(model, path.name)
        return cast(Model, found)
