"""Giving a picture the colours of another."""

import math
from collections.abc import Sequence
from math import cos, pi, sin

import torch
import torch.nn.functional as F
from torch import Tensor

from ...runtime.devices import to_device
from ..filters import guided_blur
from ..sizes import resize, size_of, with_mean_side
from ..statistics import spread_sample, tokens
from ..tiles import Sample, in_strips
from .spaces import fit_gamut, join, split

# Three pairs of perpendicular chroma axes, whose limits make a polygon of twelve sides.
TURNS = torch.tensor([[[cos(a), sin(a)], [-sin(a), cos(a)]] for a in (0, pi / 6, pi / 3)])
MIN_SPREAD = 0.03  # a colour axis that the picture barely uses holds noise: do not stretch it
SIDE, KNOTS, ROUNDS = 96, 32, 2  # of the broad grade
FINE_KNOTS, RANKED = 96, 32_768  # of the curves for each pixel, and the pixels that they are from
PALE, MAX_GAIN = 0.11, 1.5  # the deviation of lightness under which a painting is pale
# Lightness and the two chroma axes, then red, green and blue.
BASES = F.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [-1, 2, -1]]), dim=1), torch.eye(3)


def colour_moments(pixels: Tensor, inverse: bool = False) -> tuple[Tensor, Tensor]:
    """The mean [B, 1, 3] of pixels [B, N, 3], and the root [B, 3, 3] of their covariance."""
    with torch.autocast(pixels.device.type, enabled=False):
        mean = pixels.mean(1, keepdim=True)
        centred = pixels - mean
        variances, axes = torch.linalg.eigh((centred.mT @ centred / pixels.shape[1]).cpu())
    variances = variances.clamp_min(0)
    gains = (variances + MIN_SPREAD**2).rsqrt() if inverse else variances.sqrt()
    root = (axes[:, :, None] * gains[:, None, None] * axes[:, None]).sum(3)
    return mean, root.to(pixels.device)


def transfer_covariance(
    pixels: Tensor, own: tuple[Tensor, Tensor], new: tuple[Tensor, Tensor]
) -> Tensor:
    """`own` is the inverse `colour_moments` of the pixels, and `new` the plain one to give them."""
    with torch.autocast(pixels.device.type, enabled=False):
        return (pixels - own[0]) @ (own[1] @ new[1]) + new[0]


def chroma_limits(picture: Tensor) -> Tensor:
    """How far the visible colours of [1, C, H, W] reach down and up each axis: [2, 3, 2]."""
    stride = max(1, max(picture.shape[2:]) // 256)
    picture = picture[..., ::stride, ::stride].float().cpu()
    chroma = split(picture[:, :3].expand(-1, 3, -1, -1))[1][0].flatten(1)
    if picture.shape[1] == 4:
        chroma = chroma[:, picture[0, 3].flatten() >= picture[0, 3].max() / 2]
    return torch.stack([(-TURNS @ chroma).amax(2), (TURNS @ chroma).amax(2)])


def clamp_chroma(picture: Tensor, limits: Tensor) -> Tensor:
    """Bring each chroma of RGB `picture` inside the polygon that `chroma_limits` gave."""
    lightness, chroma = split(picture)
    flat = chroma.flatten(2)
    for turn, down, up in zip(
        to_device(TURNS, flat), *to_device(limits, flat)[..., None], strict=True
    ):
        flat = turn.T @ (turn @ flat).clamp(-down, up)
    return fit_gamut(join(lightness, flat.view(chroma.shape)))


def _small(picture: Tensor) -> Tensor:
    return resize(picture, with_mean_side(size_of(picture), SIDE), "bilinear")


def tone_quantiles(picture: Tensor, visible: Tensor | None) -> Tensor:
    """How the broad colours of [1, 3, H, W] are distributed along each axis: [bases, 3, knots]."""
    colours = tokens(_small(picture), visible)[0].T
    return torch.stack([quantiles(to_device(basis, colours) @ colours, KNOTS) for basis in BASES])


def match_tones(picture: Tensor, area: Tensor | None, wanted: Tensor) -> Tensor:
    """Match the `tone_quantiles` of `area` to `wanted`, blurred so as not to sharpen strokes."""
    small = before = _small(picture)
    for _ in range(ROUNDS):
        moved = small
        for basis, theirs in zip(BASES, wanted, strict=True):
            moved = _along(basis, moved, tokens(moved, area)[0].T, theirs, 0.01)
        small = small + guided_blur(moved - small, before.mean(1, keepdim=True), 1.5, 0.15)
    return picture + resize(small - before, size_of(picture), "bilinear")


def boost_low_contrast(picture: Tensor, visible: Tensor | None) -> Sample:
    """A very pale painting gets more contrast, or no subject would stand out in its tones."""
    colours = tokens(picture, visible)
    gain = (PALE / colours.mean(2).std().clamp_min(1e-3)).sqrt().clamp(1, MAX_GAIN)
    return Sample(torch.lerp(colours.mean(1)[..., None, None], picture, gain).clamp(0, 1), visible)


def sample_pixels(samples: Sequence[Sample], weights: Sequence[float]) -> Tensor:
    """[3, N] from all over the `samples`, in the proportions of `weights`."""
    parts = []
    for sample, weight in zip(samples, weights, strict=True):
        rows, count = tokens(*sample), math.ceil(weight * RANKED)
        parts.append(spread_sample(rows.repeat(1, math.ceil(count / rows.shape[1]), 1), count)[0].T)
    return torch.cat(parts, dim=1)


def match_histogram(picture: Tensor, area: Tensor | None, pixels: Tensor) -> Tensor:
    """Give each pixel the colour of the same rank among `pixels`, so that an ink lies flat."""
    for basis in BASES:
        theirs = quantiles(to_device(basis, pixels) @ pixels, FINE_KNOTS)
        picture = _along(basis, picture, sample_pixels([Sample(picture, area)], [1]), theirs, 0.002)
    return picture


def _along(basis: Tensor, picture: Tensor, own: Tensor, theirs: Tensor, spread: float) -> Tensor:
    """Move `picture`, of which `own` [3, N] is a sample, to the quantiles `theirs` on each axis."""
    basis = to_device(basis, picture)
    ours = quantiles(basis @ own, theirs.shape[1])

    def moved(strip: Tensor) -> Tensor:
        shift = interpolate_curve(basis @ strip[0].flatten(1), ours, theirs - ours, spread)
        return strip + (basis.T @ shift).view(strip.shape)

    return in_strips(moved, picture)


def quantiles(values: Tensor, knots: int) -> Tensor:
    ranks = ((torch.arange(knots) + 0.5) * values.shape[1] / knots).long()
    return values.sort().values[:, to_device(ranks, values)]


def interpolate_curve(x: Tensor, knots: Tensor, values: Tensor, spread: float) -> Tensor:
    """Piecewise linear, row by row. The knots are spread a little, so that none coincide."""
    knots = knots + torch.linspace(-spread, spread, knots.shape[1], device=x.device)
    right = torch.searchsorted(knots, x.contiguous()).clamp(1, knots.shape[1] - 1)
    low, high = knots.gather(1, right - 1), knots.gather(1, right)
    share = ((x - low) / (high - low)).clamp(0, 1)
    return torch.lerp(values.gather(1, right - 1), values.gather(1, right), share)
