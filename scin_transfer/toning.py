"""A last colour grade. The starter learned on small crops, so it leaves a whole picture's lights
and darks flatter than the style's. Curves put that right, blurred so as not to sharpen strokes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.statistics import tokens
from ..imaging.filters import guided_blur
from ..imaging.sizes import resize, size_of, with_mean_side
from ..runtime.devices import to_device

SIDE, KNOTS, ROUNDS = 96, 32, 2
# Lightness and the two chroma axes, then red, green and blue.
BASES = F.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [-1, 2, -1]]), dim=1), torch.eye(3)


def _small(picture: Tensor) -> Tensor:
    return resize(picture, with_mean_side(size_of(picture), SIDE), "bilinear")


def _quantiles(small: Tensor, visible: Tensor | None, basis: Tensor) -> Tensor:
    values = (to_device(basis, small) @ tokens(small, visible)[0].T).sort().values
    ranks = ((torch.arange(KNOTS) + 0.5) * values.shape[1] / KNOTS).long()
    return values[:, to_device(ranks, values)]


def tones(picture: Tensor, visible: Tensor | None) -> Tensor:
    """How the colours of [1, 3, H, W] are distributed along each axis: [bases, 3, knots]."""
    small = _small(picture)
    return torch.stack([_quantiles(small, visible, basis) for basis in BASES])


def toned(picture: Tensor, area: Tensor | None, wanted: Tensor) -> Tensor:
    """Bring the `tones` of `area` near to `wanted`."""
    small = before = _small(picture)
    for _ in range(ROUNDS):
        moved = small
        for basis, theirs in zip(BASES, wanted, strict=True):
            ours = _quantiles(moved, area, basis)
            shift = _curve(
                (basis := to_device(basis, moved)) @ moved[0].flatten(1), ours, theirs - ours
            )
            moved = moved + (basis.T @ shift).view(moved.shape)
        small = small + guided_blur(moved - small, before.mean(1, keepdim=True), 1.5, 0.15)
    return picture + resize(small - before, size_of(picture), "bilinear")


def _curve(x: Tensor, knots: Tensor, values: Tensor) -> Tensor:
    """Piecewise linear, row by row. The knots are spread a little, so that none coincide."""
    knots = knots + torch.linspace(-0.01, 0.01, KNOTS, device=x.device)
    right = torch.searchsorted(knots, x).clamp(1, KNOTS - 1)
    low, high = knots.gather(1, right - 1), knots.gather(1, right)
    share = ((x - low) / (high - low)).clamp(0, 1)
    return torch.lerp(values.gather(1, right - 1), values.gather(1, right), share)
