"""SCIN's weight files."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ..backbones.checkpoints import Checkpoint, read_checkpoint
from ..backbones.store import Role
from ..backbones.weights import ASSETS, assemble, reading
from .network.base import StyleNetwork
from .network.config import ScinConfig
from .network.scin import Scin
from .starter import StarterScin
from .studio import StudioConfig, StudioScin

KIND = "scin"
SHIPPED = {name: ASSETS / f"scin-{name}.safetensors" for name in ("studio", "starter")}
STUDIO, STARTER = SHIPPED.values()


def new_scin(config: ScinConfig, backbone: str) -> Scin:
    return (StarterScin if config.shortcuts else Scin)(config, backbone)


def as_checkpoint(network: StyleNetwork, training: Mapping[str, Any]) -> Checkpoint:
    return Checkpoint(
        KIND, asdict(network.config), network.state_dict(), training, network.backbone
    )


def load_scin(path: str | Path = STUDIO) -> StyleNetwork:
    remedy = (
        "Reinstall Geodesic Style."
        if path in SHIPPED.values()
        else "`geodesic-style train scin` writes such files; put them in "
        "ComfyUI/models/geodesic_style/."
    )
    with reading(path := Path(path), "a SCIN model", remedy):
        found = read_checkpoint(path, KIND)
        if found is None:
            raise ValueError("its metadata does not call it one")
        network = assemble(partial(_build, found), found.tensors)
        if isinstance(network, StudioScin):  # or each pass would copy its kernels
            network.to(memory_format=torch.channels_last)
    vars(network)["name"] = next((x for x, file in SHIPPED.items() if file == path), path.name)
    return network


def _build(found: Checkpoint) -> StyleNetwork:
    if "blocks" in found.architecture:
        return StudioScin(StudioConfig(**found.architecture), found.backbone)
    return new_scin(ScinConfig(**found.architecture), found.backbone)


SCIN = Role("model", "SCIN", StyleNetwork, load_scin, SHIPPED)
