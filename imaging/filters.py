"""Smoothing."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.devices import to_device

WIDE = 4.5


def blur(picture: Tensor, sigma: float) -> Tensor:
    """A separable Gaussian blur of [B, C, H, W], for pictures of any size."""
    if sigma > WIDE:  # nearly the same, in a fraction of the time
        small = F.avg_pool2d(F.pad(picture, (0, 3, 0, 3), mode="replicate"), 4)
        wide = F.interpolate(
            blur(small, (sigma**2 - 4) ** 0.5 / 4), scale_factor=4, mode="bilinear"
        )
        return wide[..., : picture.shape[2], : picture.shape[3]]
    radius, channels = math.ceil(3 * sigma), picture.shape[1]
    taps = to_device((-((torch.arange(-radius, radius + 1) / sigma) ** 2) / 2).softmax(0), picture)
    padded = F.pad(picture, [radius] * 4, mode="replicate")
    rows = F.conv2d(padded, taps.expand(channels, 1, 1, -1), groups=channels)
    return F.conv2d(rows, taps[:, None].expand(channels, 1, -1, 1), groups=channels)


def guided_blur(picture: Tensor, guide: Tensor, sigma: float, least_edge: float) -> Tensor:
    """Blur `picture`, but not across the edges of `guide` [B, 1, H, W] (He et al. 2010)."""
    mean, guide_mean = blur(picture, sigma), blur(guide, sigma)
    variance = blur(guide.square(), sigma) - guide_mean.square()
    slope = (blur(picture * guide, sigma) - mean * guide_mean) / (variance + least_edge**2)
    return blur(slope, sigma) * guide + blur(mean - slope * guide_mean, sigma)


def denoised(picture: Tensor, level: float) -> Tensor:
    """Smooth [B, C, H, W] where it varies by no more than noise of `level` would (Lee 1980)."""
    small = F.avg_pool2d(picture, 2, ceil_mode=True)
    smooth = F.interpolate(blur(small, 0.7), scale_factor=2, mode="bilinear")
    detail = picture - smooth[..., : picture.shape[2], : picture.shape[3]]
    variance = blur(detail.square().mean(1, keepdim=True), 1.5)
    return picture - detail * (level**2 / variance.clamp_min(level**2))
