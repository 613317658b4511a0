"""The content terms that FAGStyle takes from ZeCon: contrastive, VGG and pixel."""

from dataclasses import dataclass
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.vgg import Vgg
from ...runtime.devices import to_device
from ...runtime.errors import InputError, require_range
from .base import MAX_WEIGHT, Evaluate, Loss, Run, Term, View, Weight

POSITIONS = 256
TEMPERATURE = 0.07
ZECON = Weight(tuned=0.08, paper=1000)
VGG = Weight(tuned=0.1, paper=1000)
PIXEL = Weight(tuned=2.5, paper=100)


def info_nce(queries: Tensor, keys: Tensor) -> Tensor:
    """Each of `queries` [N, C] should pick the key in its own row."""
    logits = F.normalize(queries, dim=1) @ F.normalize(keys, dim=1).T / TEMPERATURE
    return F.cross_entropy(logits, torch.arange(len(logits), device=logits.device))


def zecon(result: list[Tensor], source: list[Tensor], random: torch.Generator) -> Tensor:
    """InfoNCE at random positions, summed over feature maps [1, C, H, W]."""
    levels = []
    for ours, theirs in zip(result, source, strict=True):
        positions = to_device(
            torch.randperm(ours[0, 0].numel(), generator=random)[:POSITIONS], ours
        )
        levels.append(info_nce(ours[0].flatten(1).T[positions], theirs[0].flatten(1).T[positions]))
    return torch.stack(levels).sum()


@dataclass(frozen=True)
class ContentLoss(Loss):
    title = "Content Loss"

    vgg: Vgg | None
    zecon_weight: float = 1.0
    vgg_weight: float = 1.0
    pixel_weight: float = 1.0

    def __post_init__(self) -> None:
        require_range("ZeCon weight", self.zecon_weight, 0, MAX_WEIGHT)
        require_range("VGG weight", self.vgg_weight, 0, MAX_WEIGHT)
        require_range("pixel weight", self.pixel_weight, 0, MAX_WEIGHT)
        if self.vgg_weight and self.vgg is None:
            raise InputError("a VGG weight above 0 needs a VGG")

    @property
    def models(self) -> tuple[nn.Module, ...]:
        return () if self.vgg is None else (self.vgg,)

    def start(self, run: Run) -> Evaluate:
        @lru_cache(maxsize=2)  # the source and the latest result
        def vgg_features(view: View) -> list[Tensor]:
            assert self.vgg is not None
            return [level.float() for level in self.vgg(view.small / 2 + 0.5, levels=2)]

        def evaluate(result: View, source: View | None) -> dict[str, Term]:
            assert source is not None
            terms = {}
            if self.zecon_weight:
                value = zecon(result.features, source.features, run.random)
                terms["ZeCon"] = Term(value, self.zecon_weight * ZECON.of(run))
            if self.vgg_weight:
                errors = list(map(F.mse_loss, vgg_features(source), vgg_features(result)))
                terms["VGG"] = Term(torch.stack(errors).sum(), self.vgg_weight * VGG.of(run))
            if self.pixel_weight:
                value = F.mse_loss(result.small, source.small)
                terms["pixel"] = Term(value, self.pixel_weight * PIXEL.of(run))
            return terms

        return evaluate
