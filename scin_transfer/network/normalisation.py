"""Instance normalisation whose statistics can be shared between the tiles of a picture."""

from collections.abc import Callable
from typing import TypeVar

import torch
from einops import rearrange
from torch import Tensor

from ...imaging.statistics import mean_and_deviation, tokens

MAX_POSITIONS = 30_000  # the moments of a larger map are measured at every third position
T = TypeVar("T")


class Statistics:
    """A cache of statistics by name, which a pass over a sample fills for all the tiles."""

    def __init__(self, visible: Tensor | None = None) -> None:
        self.visible = visible
        self._known: dict[str, object] = {}

    def measure(self, name: str, features: Tensor, statistic: Callable[[Tensor], T]) -> T:
        if name not in self._known:
            self._known[name] = statistic(tokens(features, self.visible))
        return self._known[name]  # type: ignore[return-value]

    def normalise(
        self, name: str, features: Tensor, floor: float, gain: Tensor, offset: Tensor | float = 0
    ) -> Tensor:
        """Apply `scin` with the moments cached as `name`. No deviation is under `floor`."""
        return scin(tokens(features), *self._moments(name, features, floor), gain, offset)

    def standardise(self, name: str, features: Tensor, floor: float) -> Tensor:
        """Normalise the map `features` alone, in its own precision."""
        mean, deviation = (x.mT[..., None] for x in self._moments(name, features, floor))
        return (features - mean.to(features.dtype)).mul_((1 / deviation).to(features.dtype))

    def _moments(self, name: str, features: Tensor, floor: float) -> tuple[Tensor, Tensor]:
        def moments(rows: Tensor) -> tuple[Tensor, Tensor]:
            return mean_and_deviation(rows[:, :: 3 if rows.shape[1] > MAX_POSITIONS else 1], floor)

        return self.measure(name, features, moments)


def scin(
    rows: Tensor, mean: Tensor, deviation: Tensor, gamma: Tensor, beta: Tensor | float
) -> Tensor:
    """Eq. 8: IN(rows) @ gamma + beta, for rows [B, N, C]. The paper's gamma is a diagonal one.

    The statistics are folded into the small operands, so the rows are passed over once.
    """
    gain = (gamma / deviation.mT).expand(len(rows), -1, -1)
    return torch.baddbmm(beta - (mean.mT * gain).sum(1, keepdim=True), rows, gain)


def as_map(rows: Tensor, like: Tensor) -> Tensor:
    return rearrange(rows, "b (h w) c -> b c h w", h=like.shape[2])


def covariance_root(covariance: Tensor, steps: int = 6) -> Tensor:
    """Approximate the square root of [B, C, C] by Newton-Schulz. Faint axes stay too small."""
    size = torch.linalg.matrix_norm(covariance, keepdim=True) + 1e-4
    eye = torch.eye(covariance.shape[-1], device=covariance.device)
    root, inverse = covariance / size, eye
    for _ in range(steps):
        step = 1.5 * eye - 0.5 * inverse @ root
        root, inverse = root @ step, step @ inverse
    return root * size.sqrt()
