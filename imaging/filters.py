"""Blurs, edge-aware filters and noise."""

import math
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.devices import contiguous_if_mps, to_device
from .sizes import (
    STROKE_SIDE,
    Size,
    mean_side,
    pad_replicate,
    resize,
    scale_size,
    size_of,
    upsample,
    with_mean_side,
)

WIDE = 4.5  # px: a wider blur is computed at a quarter of the size
STROKE, AREA = 2.0, 8.0  # px: the blur that removes strokes, and that over which they are measured
MAX_GAIN = 1.45  # two unrelated pictures need √2
UPSAMPLE_SIDE = 160  # joint bilateral upsampling works at no more than this mean side


def blur(picture: Tensor, sigma: float) -> Tensor:
    """Blur [B, C, H, W] of any size with a separable Gaussian."""
    if sigma > WIDE:
        small = F.avg_pool2d(pad_replicate(picture, (0, 3, 0, 3)), 4)
        wide = upsample(blur(small, (sigma**2 - 4) ** 0.5 / 4), scale_size(size_of(small), 4))
        return wide[..., : picture.shape[2], : picture.shape[3]]
    radius, channels = math.ceil(3 * sigma), picture.shape[1]
    taps = (-((torch.arange(-radius, radius + 1) / sigma) ** 2) / 2).softmax(0)
    padded = contiguous_if_mps(pad_replicate(picture, [radius] * 4))
    if picture.is_cpu and not picture.requires_grad:
        return _add_shifted(_add_shifted(padded, taps.tolist(), 3), taps.tolist(), 2)
    taps = to_device(taps, picture).expand(channels, 1, 1, -1)
    rows = F.conv2d(padded, taps, groups=channels)
    return contiguous_if_mps(F.conv2d(rows, taps.mT, groups=channels))


def _add_shifted(padded: Tensor, taps: list[float], dim: int) -> Tensor:
    """Filter along `dim`. With so few channels, a CPU's convolution is several times as slow."""
    length = padded.shape[dim] - len(taps) + 1
    total = padded.narrow(dim, 0, length) * taps[0]
    for shift, tap in enumerate(taps[1:], 1):
        total.add_(padded.narrow(dim, shift, length), alpha=tap)
    return total


def dilate(picture: Tensor, radius: int) -> Tensor:
    """Take the maximum over a square. On a CPU, `max_pool2d` is ten times as slow."""
    picture = F.pad(picture, [radius] * 4, "replicate")
    for dim in (2, 3):
        length = picture.shape[dim] - 2 * radius
        picture = reduce(
            torch.maximum, (picture.narrow(dim, n, length) for n in range(2 * radius + 1))
        )
    return picture


def guided_blur(picture: Tensor, guide: Tensor, sigma: float, least_edge: float) -> Tensor:
    """Blur `picture`, but not across the edges of `guide` [B, 1, H, W] (He et al. 2010)."""
    mean, guide_mean = blur(picture, sigma), blur(guide, sigma)
    variance = blur(guide.square(), sigma) - guide_mean.square()
    slope = (blur(picture * guide, sigma) - mean * guide_mean) / (variance + least_edge**2)
    return blur(slope, sigma) * guide + blur(mean - slope * guide_mean, sigma)


def denoise(picture: Tensor, level: float) -> Tensor:
    """Smooth [B, C, H, W] where it varies by no more than noise of `level` would (Lee 1980)."""
    small = F.avg_pool2d(picture, 2, ceil_mode=True)
    smooth = upsample(blur(small, 0.7), scale_size(size_of(small), 2))
    detail = picture - smooth[..., : picture.shape[2], : picture.shape[3]]
    variance = blur(detail.square().mean(1, keepdim=True), 1.5)
    return picture - detail * (level**2 / variance.clamp_min(level**2))


def cross_fade(first: Tensor, second: Tensor, share: Tensor, renew: bool = False) -> Tensor:
    """Blend in `share` of `second`, and restore the local contrast that averaging loses.

    If `renew`, restore that of `first`, so that strokes carried through a clip do not fade.
    """
    unit = max(1, mean_side(size_of(first)) / STROKE_SIDE)
    ours, theirs = (x - blur(x, STROKE * unit) for x in (first, second))
    lost = lost_contrast(ours, theirs, share, unit, renew) * torch.lerp(ours, theirs, share)
    return (torch.lerp(first, second, share) + lost).clamp(0, 1)


def lost_contrast(
    ours: Tensor, theirs: Tensor, share: Tensor, unit: float = 1, renew: bool = False
) -> Tensor:
    """Measure how much of a blend of two pictures' detail must be added to it again."""
    products = [(x * y).mean(1) for x, y in ((ours, ours), (theirs, theirs), (ours, theirs))]
    a, b, both = blur(torch.stack(products, 1) + 1e-7, AREA * unit).split(1, dim=1)
    found = (1 - share) ** 2 * a + share**2 * b + 2 * share * (1 - share) * both
    gain = ((a if renew else torch.lerp(a, b, share)) / found.clamp_min(1e-9)).sqrt()
    return gain.clamp(1, MAX_GAIN) - 1


def joint_bilateral_upsample(
    values: Tensor, photo: Tensor, reach: float, tolerance: float, weights: Tensor | None = None
) -> Tensor:
    """Spread `values` [1, C <= 8, h, w] over `photo`: each pixel takes those of cells like it.

    Such cells lie within about `reach` of its side and `tolerance` of its colour.
    """
    size = with_mean_side(size_of(photo), min(UPSAMPLE_SIDE, mean_side(size_of(photo))))
    small, cells = (resize(photo, each, "bilinear") for each in (size, size_of(values)))
    ours, theirs = (
        torch.cat([(x - 0.5) / tolerance, _places(size_of(x), size, x) / reach], 1).flatten(2).mT
        for x in (small, cells)
    )
    bias = -theirs.square().sum(2, keepdim=True) / 2
    if weights is not None:
        bias = bias + (weights + 1e-6).log().flatten(2).mT
    # Attention with these is a Gaussian in colour and place. Its fused kernel wants equal widths.
    parts = F.pad(ours, (0, 1), value=1), torch.cat([theirs, bias], dim=2), values.flatten(2).mT
    q, k, v = (F.pad(x, (0, 8 - x.shape[2]))[:, None].contiguous() for x in parts)
    spread = F.scaled_dot_product_attention(q, k, v, scale=1.0)[:, 0, :, : values.shape[1]]
    return resize(spread.mT.unflatten(2, size), size_of(photo), "bilinear")


def _places(cells: Size, size: Size, like: Tensor) -> Tensor:
    """Return the centres [1, 2, *cells] of a grid over a picture of `size`, in its mean sides."""
    axes = [
        ((torch.arange(count, device=like.device) + 0.5) / count - 0.5) * length / mean_side(size)
        for count, length in zip(cells, size, strict=True)
    ]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"))[None]


def value_noise(like: Tensor, width: float, random: torch.Generator) -> Tensor:
    """Draw noise [1, 1, H, W] of about unit deviation, in patches of `width` pixels."""
    noise = torch.randn(1, 1, *scale_size(size_of(like), 1 / width), generator=random)
    return resize(to_device(noise, like), size_of(like))
