"""Instance normalisation whose statistics can be shared between the tiles of a picture."""

from collections.abc import Callable
from typing import TypeVar

import torch
from einops import rearrange
from torch import Tensor

from ..backbones.statistics import mean_and_deviation, tokens

FLOOR = 0.15  # features are about 1; a flat picture's noise must not be raised to that
PLENTY = 30_000  # positions; of more than this, every third is enough to measure
T = TypeVar("T")


class Statistics:
    """Each named statistic is measured when it is first asked for, and kept.

    So a pass over a sample of a picture fixes them for all of its tiles.
    """

    def __init__(self, visible: Tensor | None = None) -> None:
        self.visible = visible
        self._known: dict[str, object] = {}

    def measure(self, name: str, features: Tensor, statistic: Callable[[Tensor], T]) -> T:
        if name not in self._known:
            self._known[name] = statistic(tokens(features, self.visible))
        return self._known[name]  # type: ignore[return-value]

    def normalise(
        self, name: str, features: Tensor, gain: Tensor, offset: Tensor | float = 0, unit: float = 1
    ) -> Tensor:
        """IN(features) @ gain + offset, as rows [B, H·W, D]. `unit` is the features' usual size.

        With a diagonal gain this is SCIN (Eq. 8). The statistics are folded into the small
        operands, so the features are passed over once.
        """

        def moments(rows: Tensor) -> tuple[Tensor, Tensor]:
            return mean_and_deviation(
                rows[:, ::3] if rows.shape[1] > PLENTY else rows, FLOOR * unit
            )

        mean, deviation = self.measure(name, features, moments)
        gain = (gain / deviation.mT).expand(len(features), -1, -1)
        offset = offset - (mean.mT * gain).sum(1, keepdim=True)
        return torch.baddbmm(offset, tokens(features), gain)


def as_map(rows: Tensor, like: Tensor) -> Tensor:
    return rearrange(rows, "b (h w) c -> b c h w", h=like.shape[2])


def covariance_root(covariance: Tensor, steps: int = 6) -> Tensor:
    """Newton-Schulz steps towards the root of [B, C, C]. So few leave out the faintest axes."""
    size = torch.linalg.matrix_norm(covariance, keepdim=True) + 1e-4
    eye = torch.eye(covariance.shape[-1], device=covariance.device)
    root, inverse = covariance / size, eye
    for _ in range(steps):
        step = 1.5 * eye - 0.5 * inverse @ root
        root, inverse = root @ step, step @ inverse
    return root * size.sqrt()
