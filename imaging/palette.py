"""Giving a picture the colours of another."""

from math import cos, pi, sin

import torch
from torch import Tensor

from ..runtime.devices import to_device
from .colour import fit_gamut, join, split

# Three pairs of perpendicular chroma axes, whose limits make a polygon of twelve sides.
TURNS = torch.tensor([[[cos(a), sin(a)], [-sin(a), cos(a)]] for a in (0, pi / 6, pi / 3)])
LEAST_SPREAD = 0.03  # a colour axis that the picture barely uses holds noise: do not stretch it


def colour_spread(pixels: Tensor, inverse: bool = False) -> tuple[Tensor, Tensor]:
    """The mean [B, 1, 3] of pixels [B, N, 3], and the root [B, 3, 3] of their covariance."""
    with torch.autocast(pixels.device.type, enabled=False):
        mean = pixels.mean(1, keepdim=True)
        centred = pixels - mean
        variances, axes = torch.linalg.eigh((centred.mT @ centred / pixels.shape[1]).cpu())
    variances = variances.clamp_min(0)
    gains = (variances + LEAST_SPREAD**2).rsqrt() if inverse else variances.sqrt()
    root = (axes[:, :, None] * gains[:, None, None] * axes[:, None]).sum(3)
    return mean, root.to(pixels.device)


def recoloured(pixels: Tensor, own: tuple[Tensor, Tensor], new: tuple[Tensor, Tensor]) -> Tensor:
    """`own` is the inverse `colour_spread` of the pixels, and `new` the plain one to give them."""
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


def within_limits(picture: Tensor, limits: Tensor) -> Tensor:
    """Bring each chroma of RGB `picture` inside the polygon that `chroma_limits` gave."""
    lightness, chroma = split(picture)
    flat = chroma.flatten(2)
    for turn, down, up in zip(
        to_device(TURNS, flat), *to_device(limits, flat)[..., None], strict=True
    ):
        flat = turn.T @ (turn @ flat).clamp(-down, up)
    return fit_gamut(join(lightness, flat.view(chroma.shape)))
