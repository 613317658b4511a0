"""Resizing that keeps pixel centres aligned, and the size limit."""

import torch.nn.functional as F
from torch import Tensor

from ..runtime.errors import InputError

Size = tuple[int, int]  # height, width
MAX_MEGAPIXELS = 150


def check_pixel_limit(height: int, width: int) -> None:
    if height * width > MAX_MEGAPIXELS * 10**6:
        raise InputError(f"a {width}x{height} picture is over the {MAX_MEGAPIXELS} megapixel limit")


def size_of(picture: Tensor) -> Size:
    return picture.shape[-2], picture.shape[-1]


def resize(picture: Tensor, size: Size) -> Tensor:
    """Antialiased bicubic resampling. Values may overshoot the input's range a little."""
    if size_of(picture) == size:
        return picture
    return F.interpolate(picture, size, mode="bicubic", antialias=True)


def scaled(size: Size, factor: float, multiple: int = 1) -> Size:
    """`size` times `factor`, each side rounded to a positive multiple of `multiple`."""
    height, width = (max(1, round(side * factor / multiple)) * multiple for side in size)
    return height, width
