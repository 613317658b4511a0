"""The content terms of Eq. 24 that FAGStyle takes from ZeCon: contrastive, VGG and pixel."""

from dataclasses import dataclass
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.vgg import Vgg
from ...imaging.statistics import tokens
from ...runtime.devices import to_device
from ...runtime.errors import InputError
from ...runtime.settings import same_as
from ...settings.words import Terms
from .base import Evaluate, Loss, Run, Term, View

POSITIONS = 256
TEMPERATURE = 0.07


def info_nce(queries: Tensor, keys: Tensor) -> Tensor:
    """Each of `queries` [N, C] should pick the key in its own row."""
    logits = F.normalize(queries, dim=1) @ F.normalize(keys, dim=1).T / TEMPERATURE
    return F.cross_entropy(logits, torch.arange(len(logits), device=logits.device))


def zecon_loss(result: list[Tensor], source: list[Tensor], random: torch.Generator) -> Tensor:
    """L_ZeCon: InfoNCE at random positions, summed over feature maps [1, C, H, W]."""
    levels = []
    for of_result, of_source in zip(result, source, strict=True):
        positions = to_device(
            torch.randperm(of_result[0, 0].numel(), generator=random)[:POSITIONS], of_result
        )
        levels.append(
            info_nce(of_result[0].flatten(1).T[positions], of_source[0].flatten(1).T[positions])
        )
    return torch.stack(levels).sum()


def vgg_loss(result: list[Tensor], source: list[Tensor]) -> Tensor:
    """L_VGG. As tokens, channels-last features give a gradient of their own layout."""
    return torch.stack(list(map(F.mse_loss, map(tokens, source), map(tokens, result)))).sum()


@dataclass(frozen=True)
class ContentLoss(Loss):
    title, kind = "Content Loss", "content"

    vgg: Vgg | None
    zecon_weight: float = same_as(Terms, "zecon_weight")
    vgg_weight: float = same_as(Terms, "vgg_weight")
    pixel_weight: float = same_as(Terms, "pixel_weight")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vgg_weight and self.vgg is None:
            raise InputError("a VGG weight above 0 needs a VGG")

    @property
    def models(self) -> tuple[nn.Module, ...]:
        return () if self.vgg is None else (self.vgg,)

    def start(self, run: Run, random: torch.Generator) -> Evaluate:
        @lru_cache(maxsize=2)  # the source and the latest result
        def vgg_features(view: View) -> list[Tensor]:
            assert self.vgg is not None
            return [level.float() for level in self.vgg(view.small / 2 + 0.5, levels=2)]

        def evaluate(result: View, source: View | None) -> dict[str, Term]:
            assert source is not None
            terms = {}
            if self.zecon_weight:
                value = zecon_loss(result.features, source.features, random)
                terms["ZeCon"] = Term(value, self.zecon_weight * run.tuning.zecon)
            if self.vgg_weight:
                value = vgg_loss(source=vgg_features(source), result=vgg_features(result))
                terms["VGG"] = Term(value, self.vgg_weight * run.tuning.vgg)
            if self.pixel_weight:
                value = F.mse_loss(result.small, source.small)
                terms["pixel"] = Term(value, self.pixel_weight * run.tuning.pixel)
            return terms

        return evaluate
