"""L_psc: places that were alike in the source should be alike in the result (Eq. 20 to 23)."""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ...backbones.dino import cells_for
from ...imaging.sizes import mean_side, size_of
from ...runtime.settings import same_as
from ...settings.words import Terms
from ..geometry import project
from .base import Evaluate, Loss, Run, Term, View

# Feature maps are pooled to about this side, which bounds a correlation matrix at 1024 x 1024.
DETAILS = {"fine": 64, "medium": 32, "coarse": 16}
CELLS = 14


def correlations(features: Tensor, side: int) -> Tensor:
    """Eq. 22, within each quadrant and the centre. [1, C, H, W] -> [5, N, N]."""
    directions = F.normalize(project(features.flatten()).view(features.shape), dim=1)
    pool = max(2, round(mean_side(size_of(features)) / side))
    kernel = [min(pool, length) for length in size_of(features)]
    pooled = F.avg_pool2d(directions, kernel, ceil_mode=True)[0]
    height, width = (math.ceil(length / 2) for length in size_of(pooled))
    down, across = pooled.shape[1] - height, pooled.shape[2] - width
    corners = [(0, 0), (0, across), (down, 0), (down, across), (down // 2, across // 2)]
    parts = torch.stack([pooled[:, y : y + height, x : x + width].flatten(1) for y, x in corners])
    return parts.mT @ parts


def self_correlation_loss(result: list[Tensor], source: list[Tensor], side: int) -> Tensor:
    """L_psc (Eq. 23), summed over feature maps."""
    of_result, of_source = (
        [correlations(level, side) for level in each] for each in (result, source)
    )
    return torch.stack(list(map(F.smooth_l1_loss, of_result, of_source))).sum()


def subject_loss(result: Tensor, source: Tensor) -> Tensor:
    """Compare DINOv2's features [1, C, H, W], so that each place shows what it did.

    What all places gain alike is the style, and is left out.
    """
    of_result, of_source = (
        F.normalize(x - x.mean((2, 3), keepdim=True), dim=1, eps=0.3) for x in (result, source)
    )
    return (of_result - of_source).square().sum(1).mean() / 2


@dataclass(frozen=True)
class SelfCorrelationLoss(Loss):
    title, kind = "Pre-Shape Self-Correlation Loss", "layout"

    weight: float = same_as(Terms, "layout_weight")
    detail: str = same_as(Terms, "layout_detail", default="medium")

    def start(self, run: Run, random: torch.Generator) -> Evaluate:
        cells = cells_for(run.size, CELLS * min(run.share, 1) ** 0.25)

        @lru_cache(maxsize=2)  # the source and the latest result
        def dino_features(view: View) -> Tensor:
            assert run.dino is not None
            return run.dino.features(view.small / 2 + 0.5, cells)

        def evaluate(result: View, source: View | None) -> dict[str, Term]:
            assert source is not None
            if not self.weight:
                return {}
            value = self_correlation_loss(result.features, source.features, DETAILS[self.detail])
            terms = {"self-correlation": Term(value, self.weight * run.tuning.self_correlation)}
            if run.dino and run.tuning.subject:
                value = subject_loss(source=dino_features(source), result=dino_features(result))
                terms["subject"] = Term(value, self.weight * run.tuning.subject)
            return terms

        return evaluate
