"""Giving a picture a style's distribution of colours, by curves through equal ranks."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.statistics import spread_sample, tokens
from ..imaging.filters import guided_blur
from ..imaging.sizes import resize, size_of, with_mean_side
from ..imaging.tiles import Sample, in_strips
from ..runtime.devices import to_device

SIDE, KNOTS, ROUNDS = 96, 32, 2  # of the broad grade
FINE_KNOTS, RANKED = 96, 32_768  # of the curves for each pixel, and the pixels that they are from
PALE, MOST_GAIN = 0.11, 1.5  # the deviation of lightness under which a painting is pale
# Lightness and the two chroma axes, then red, green and blue.
BASES = F.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [-1, 2, -1]]), dim=1), torch.eye(3)


def _small(picture: Tensor) -> Tensor:
    return resize(picture, with_mean_side(size_of(picture), SIDE), "bilinear")


def tones(picture: Tensor, visible: Tensor | None) -> Tensor:
    """How the broad colours of [1, 3, H, W] are distributed along each axis: [bases, 3, knots]."""
    colours = tokens(_small(picture), visible)[0].T
    return torch.stack([quantiles(to_device(basis, colours) @ colours, KNOTS) for basis in BASES])


def toned(picture: Tensor, area: Tensor | None, wanted: Tensor) -> Tensor:
    """Bring the `tones` of `area` near to `wanted`, blurred so as not to sharpen strokes."""
    small = before = _small(picture)
    for _ in range(ROUNDS):
        moved = small
        for basis, theirs in zip(BASES, wanted, strict=True):
            moved = _along(basis, moved, tokens(moved, area)[0].T, theirs, 0.01)
        small = small + guided_blur(moved - small, before.mean(1, keepdim=True), 1.5, 0.15)
    return picture + resize(small - before, size_of(picture), "bilinear")


def legible(picture: Tensor, visible: Tensor | None) -> Sample:
    """A very pale painting gets more contrast, or no subject would stand out in its tones."""
    colours = tokens(picture, visible)
    gain = (PALE / colours.mean(2).std().clamp_min(1e-3)).sqrt().clamp(1, MOST_GAIN)
    return Sample(torch.lerp(colours.mean(1)[..., None, None], picture, gain).clamp(0, 1), visible)


def pixels_of(samples: Sequence[Sample], weights: Sequence[float]) -> Tensor:
    """[3, N] from all over the `samples`, in the proportions of `weights`."""
    parts = []
    for sample, weight in zip(samples, weights, strict=True):
        rows, count = tokens(*sample), math.ceil(weight * RANKED)
        parts.append(spread_sample(rows.repeat(1, math.ceil(count / rows.shape[1]), 1), count)[0].T)
    return torch.cat(parts, dim=1)


def ranked(picture: Tensor, area: Tensor | None, pixels: Tensor) -> Tensor:
    """Give each pixel the colour of the same rank among `pixels`, so that an ink lies flat."""
    for basis in BASES:
        theirs = quantiles(to_device(basis, pixels) @ pixels, FINE_KNOTS)
        picture = _along(basis, picture, pixels_of([Sample(picture, area)], [1]), theirs, 0.002)
    return picture


def _along(basis: Tensor, picture: Tensor, own: Tensor, theirs: Tensor, spread: float) -> Tensor:
    """Move `picture`, of which `own` [3, N] is a sample, to the quantiles `theirs` on each axis."""
    basis = to_device(basis, picture)
    ours = quantiles(basis @ own, theirs.shape[1])

    def moved(strip: Tensor) -> Tensor:
        shift = curve(basis @ strip[0].flatten(1), ours, theirs - ours, spread)
        return strip + (basis.T @ shift).view(strip.shape)

    return in_strips(moved, picture)


def quantiles(values: Tensor, knots: int) -> Tensor:
    ranks = ((torch.arange(knots) + 0.5) * values.shape[1] / knots).long()
    return values.sort().values[:, to_device(ranks, values)]


def curve(x: Tensor, knots: Tensor, values: Tensor, spread: float) -> Tensor:
    """Piecewise linear, row by row. The knots are spread a little, so that none coincide."""
    knots = knots + torch.linspace(-spread, spread, knots.shape[1], device=x.device)
    right = torch.searchsorted(knots, x.contiguous()).clamp(1, knots.shape[1] - 1)
    low, high = knots.gather(1, right - 1), knots.gather(1, right)
    share = ((x - low) / (high - low)).clamp(0, 1)
    return torch.lerp(values.gather(1, right - 1), values.gather(1, right), share)
