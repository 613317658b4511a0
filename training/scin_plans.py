"""How each of SCIN's presets is trained."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ..backbones.checkpoints import read_checkpoint
from ..backbones.clip import DEFAULT as DEFAULT_CLIP
from ..backbones.clip import load_clip
from ..backbones.fingerprints import fingerprint, identity
from ..backbones.vgg import DEFAULT as DEFAULT_VGG
from ..backbones.vgg import load_vgg
from ..runtime.errors import InputError, require_range
from ..runtime.seeds import borrowed_global_stream
from ..scin_transfer.network.base import SIDE_MULTIPLE
from ..scin_transfer.network.config import PRESETS
from ..scin_transfer.network.scin import Scin
from ..scin_transfer.weights import KIND, SHIPPED, STARTER, load_scin, new_scin
from ..settings.training import PLANS, Recipe
from .folders import find_pictures, settings_of
from .pairs import Pairs
from .record import STATE, WEIGHTS
from .scin import ScinObjective


def prepare(
    folders: tuple[Sequence[Path], Sequence[Path]],
    device: torch.device,
    *,
    out: Path | None = None,
    preset: str = "starter",
    start: str | Path | None = None,
    changes: Mapping[str, Any] = {},
    weights: Mapping[str, float] = {},
    only: Sequence[str] = (),
    vgg: str | Path | None = None,
    clip: str | Path = DEFAULT_CLIP,
) -> tuple[ScinObjective, Pairs, Recipe, dict[str, Any]]:
    """Prepare the objective, data, recipe and settings that `train` takes, for a run in `out`.

    `start` is a weight file to fine-tune, or "starter"; its network then decides the preset.
    `only` names the parts of the network that learn, if not all.
    """
    network, earlier, digest = (None, None, None) if start is None else _starting_point(start, out)
    plan = PLANS[preset := network.preset if network else preset]
    recipe = replace(plan.recipe, **changes)
    for name, weight in weights.items():
        if name not in plan.weights:
            raise InputError(f"there is no {name!r} loss: choose from {', '.join(plan.weights)}")
        require_range(f"the {name} weight", weight, 0, 1000)
    weights = {**plan.weights, **weights}
    if not any(weights.values()):
        raise InputError("every loss has weight 0, so there is nothing to learn from")

    encoder = load_vgg(vgg or (network.backbone if network else DEFAULT_VGG)).to(device)
    judge = load_clip(clip).to(device) if weights["contrastive"] else None
    with borrowed_global_stream(recipe.seed, "initial weights"):
        network = network or new_scin(PRESETS[preset], encoder.name)
    network.check_backbone(encoder)
    objective = ScinObjective(network, encoder, judge, weights, recipe, plan.relative_style)
    if only:
        _freeze_all_but(network, only)

    contents, styles = (find_pictures(kind, SIDE_MULTIPLE) for kind in folders)
    data = Pairs((contents, styles), recipe.crop, plan.sides, plan.vary_styles, recipe.seed)
    settings = {
        "preset": preset,
        "weights": weights,
        **({"only": sorted(only)} if only else {}),
        **settings_of(contents, styles),
        "backbones": [model.name for model in (encoder, judge) if model],
        "model_digests": [
            *filter(None, (fingerprint(encoder), judge and fingerprint(judge), digest))
        ],
        "from": earlier,
    }
    return objective, data, recipe, settings


def _starting_point(start: str | Path, out: Path | None) -> tuple[Scin, Any, str]:
    """Load the network to fine-tune, with the record of its training and its fingerprint.

    A run that began from an earlier release's starter goes on with the architecture that it stored.
    """
    path = SHIPPED.get(str(start), Path(start))
    network, checkpoint = _load_trainable(path), read_checkpoint(path, KIND)
    earlier, digest = checkpoint and checkpoint.training, fingerprint(network)
    if path == STARTER and out and (out / STATE).exists() and (out / WEIGHTS).exists():
        stored, run = _load_trainable(out / WEIGHTS), read_checkpoint(out / WEIGHTS, KIND)
        begun = run.training if run else {}
        first = begun.get("model_digests", [digest])[-1]  # 0.1.0 kept none
        if begun.get("from") is not None and identity(first) == "starter":
            return stored, begun["from"], first
    return network, earlier, digest


def _load_trainable(path: Path) -> Scin:
    if not isinstance(network := load_scin(path), Scin):
        raise InputError("the studio network cannot be fine-tuned here: start from the starter")
    return network


def _freeze_all_but(network: Scin, names: Sequence[str]) -> None:
    parts = dict(network.named_children())
    network.requires_grad_(False)
    for name in names:
        if name not in parts:
            raise InputError(f"this network has no part {name!r}: choose from {', '.join(parts)}")
        parts[name].requires_grad_(True)
