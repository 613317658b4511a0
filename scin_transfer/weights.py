"""SCIN's weight files."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..backbones.checkpoints import Checkpoint, read_checkpoint
from ..backbones.store import Role
from ..backbones.weights import ASSETS, assemble, reading
from .network.config import ScinConfig
from .network.scin import Scin
from .starter import StarterScin

KIND = "scin"
STARTER = ASSETS / "scin-starter.safetensors"


def new_scin(config: ScinConfig, backbone: str) -> Scin:
    return (StarterScin if config.shortcuts else Scin)(config, backbone)


def as_checkpoint(network: Scin, training: Mapping[str, Any]) -> Checkpoint:
    return Checkpoint(
        KIND, asdict(network.config), network.state_dict(), training, network.backbone
    )


def load_scin(path: str | Path = STARTER) -> Scin:
    remedy = (
        "Reinstall Geodesic Style."
        if path == STARTER
        else "`geodesic-style train scin` writes such files; put them in "
        "ComfyUI/models/geodesic_style/."
    )
    with reading(path := Path(path), "a SCIN model", remedy):
        found = read_checkpoint(path, KIND)
        if found is None:
            raise ValueError("its metadata does not call it one")
        config = ScinConfig(**found.architecture)
        network = assemble(lambda: new_scin(config, found.backbone), found.tensors)
    vars(network)["name"] = "starter" if path == STARTER else path.name
    return network


SCIN = Role("model", "SCIN", Scin, load_scin, {"starter": STARTER})
