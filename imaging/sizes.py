"""Resizing that keeps pixel centres aligned, and the size limit."""

import math

import torch.nn.functional as F
from torch import Tensor

from ..runtime.devices import on_cpu_if_mps
from ..runtime.errors import InputError

Size = tuple[int, int]  # height, width
MAX_MEGAPIXELS = 150
STROKE_SIDE = 512  # at stroke size 1, strokes lie on a picture as they do on one of this side


def check_pixel_limit(height: int, width: int) -> None:
    if height * width > MAX_MEGAPIXELS * 10**6:
        raise InputError(f"a {width}x{height} picture is over the {MAX_MEGAPIXELS} megapixel limit")


def size_of(picture: Tensor) -> Size:
    return picture.shape[-2], picture.shape[-1]


def resize(picture: Tensor, size: Size, mode: str = "bicubic") -> Tensor:
    """Antialiased resampling. Bicubic values may overshoot the input's range a little."""
    if size_of(picture) == size:
        return picture
    return on_cpu_if_mps(lambda x: F.interpolate(x, size, mode=mode, antialias=True), picture)


def shrink(picture: Tensor, side: float) -> Tensor:
    """At a mean side of `side`, if it is larger."""
    size = size_of(picture)
    return resize(picture, scale_size(size, min(1, side / mean_side(size))), "bilinear")


def scale_size(size: Size, factor: float, multiple: int = 1) -> Size:
    """`size` times `factor`, each side rounded to a positive multiple of `multiple`."""
    height, width = (max(1, round(side * factor / multiple)) * multiple for side in size)
    return height, width


def same_shape(first: Size, second: Size) -> bool:
    """Whether both could be one picture, resized and perhaps trimmed to whole latents."""
    return abs(math.log(first[0] / first[1] * second[1] / second[0])) <= 0.07


def require_same_shape(**pair: Tensor) -> None:
    sizes = [size_of(picture) for picture in pair.values()]
    if not same_shape(*sizes):
        shapes = " and ".join(f"{width}x{height}" for height, width in sizes)
        raise InputError(f"the {' and the '.join(pair)} differ in shape ({shapes})")


def mean_side(size: Size) -> float:
    """The side of the square of the same area."""
    return math.sqrt(size[0] * size[1])


def with_mean_side(size: Size, side: float, multiple: int = 1) -> Size:
    """The shape of `size` at about the area of a square of `side`, however thin it is."""
    thinnest = 32
    ratio = min(max(math.sqrt(size[0] / size[1]), thinnest / side), side / thinnest)
    ratio = ratio if side > thinnest else 1
    height, width = (max(1, round(n / multiple)) * multiple for n in (side * ratio, side / ratio))
    return height, width
