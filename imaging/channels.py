"""Grey, RGB and RGBA batches, as the RGB that the models take."""

import math

import torch
from torch import Tensor

from ..runtime.errors import InputError
from .sizes import check_pixel_limit, resize, scale_size, size_of

MIN_VALUE, MAX_VALUE = -0.5, 2.0  # resizing overshoots 0..1, but more means another scale


def check_pictures(pictures: Tensor) -> None:
    """Refuse anything but a float batch [B, 1, 3 or 4, H, W] in about 0..1 and of fit size."""
    if pictures.ndim != 4 or pictures.shape[1] not in (1, 3, 4) or not pictures.numel():
        raise InputError(f"pictures must be [batch, 1, 3 or 4, H, W], not {list(pictures.shape)}")
    if not pictures.is_floating_point():
        raise InputError(f"pictures must hold floats in 0..1, not {pictures.dtype}")
    check_pixel_limit(*size_of(pictures))
    for frame in pictures.detach():
        least, most = float(frame.amin()), float(frame.amax())
        if not math.isfinite(least + most):
            raise InputError("the picture holds NaN or infinity")
        if least < MIN_VALUE or most > MAX_VALUE:
            raise InputError(f"pictures must hold values in 0..1, not {least:.3g}..{most:.3g}")


def to_rgb(pictures: Tensor) -> Tensor:
    """Make a float32 RGB copy in 0..1. Colours hidden under full transparency are replaced."""
    rgb = pictures[:, :3].float().expand(-1, 3, -1, -1).clamp(0, 1)
    return _push_pull_fill(rgb, (pictures[:, 3:] > 0).float()) if pictures.shape[1] == 4 else rgb


def _push_pull_fill(rgb: Tensor, visible: Tensor) -> Tensor:
    """Spread the visible colours outwards, so that a cut-out's edge is no edge to the models."""
    if visible.all() or size_of(rgb) == (1, 1):
        return rgb * visible
    half = scale_size(size_of(rgb), 0.5)
    share = resize(visible, half, "bilinear")
    coarse = resize(rgb * visible, half, "bilinear") / share.clamp_min(1e-6)
    filled = resize(_push_pull_fill(coarse, (share > 1e-6).float()), size_of(rgb), "bilinear")
    return torch.lerp(filled, rgb, visible)
