"""Resizing that keeps pixel centres aligned, padding, and the size limit."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.devices import on_cpu_if_mps, to_device
from ..runtime.errors import InputError
from ..runtime.gradients import apply_linear

Size = tuple[int, int]  # height, width
MAX_MEGAPIXELS = 150
MAX_CUDA_REDUCTION = 24  # its kernel's shared memory ends at 47-fold, and at 31 on some AMD cards
STROKE_SIDE = 512  # at stroke size 1, strokes lie on a picture as they do on one of this side


def check_pixel_limit(height: int, width: int) -> None:
    if height * width > MAX_MEGAPIXELS * 10**6:
        raise InputError(f"a {width}x{height} picture is over the {MAX_MEGAPIXELS} megapixel limit")


def size_of(picture: Tensor) -> Size:
    return picture.shape[-2], picture.shape[-1]


def resize(picture: Tensor, size: Size, mode: str = "bicubic") -> Tensor:
    """Resample with antialiasing. Bicubic values may overshoot the input's range a little."""
    if size_of(picture) == size:
        return picture
    reduction = max(old / new for old, new in zip(size_of(picture), size, strict=True))
    if picture.is_cuda and reduction > MAX_CUDA_REDUCTION:
        rows, columns = _resampling_matrices(size_of(picture), size, mode, picture)
        with torch.autocast("cuda", enabled=False):
            return rows @ picture @ columns.T
    kernel = partial(on_cpu_if_mps, partial(F.interpolate, size=size, mode=mode, antialias=True))
    return apply_linear(kernel, partial(_resize_adjoint, size_of(picture), mode), picture)


def upsample(picture: Tensor, size: Size) -> Tensor:
    """Enlarge bilinearly, with whichever kernel is faster. Apple's GPUs have only the plain one."""
    separable = picture.is_cpu and picture.is_contiguous() and picture.dtype == torch.float32
    kernel = partial(F.interpolate, size=size, mode="bilinear", antialias=separable)
    return apply_linear(kernel, partial(_resize_adjoint, size_of(picture), "bilinear"), picture)


def _resize_adjoint(size: Size, mode: str, gradient: Tensor) -> Tensor:
    rows, columns = _resampling_matrices(size, size_of(gradient), mode, gradient)
    return rows.T @ gradient @ columns


def _resampling_matrices(old: Size, new: Size, mode: str, like: Tensor) -> list[Tensor]:
    return [to_device(_filter_weights(*sides, mode), like) for sides in zip(old, new, strict=True)]


@lru_cache(32)
def _filter_weights(old: int, new: int, mode: str) -> Tensor:
    """Tabulate torch's antialiasing filter, a tent or Keys' cubic, as a matrix [new, old]."""
    centres = (torch.arange(new)[:, None] + 0.5) * (old / new)
    x = (torch.arange(old) + 0.5 - centres).abs() / max(1, old / new)
    cubic = torch.where(x < 1, (1.5 * x - 2.5) * x**2 + 1, (1 - x) * (2 - x).relu() ** 2 / 2)
    weights = cubic if mode == "bicubic" else (1 - x).relu()
    return weights / weights.sum(1, keepdim=True)


def pad_replicate(picture: Tensor, margins: Sequence[int]) -> Tensor:
    """Repeat the edges into `margins`: left, right, top and bottom."""

    def fold_margins(gradient: Tensor) -> Tensor:
        for dim, before, after in ((-1, *margins[:2]), (-2, *margins[2:])):
            lengths = [before, gradient.shape[dim] - before - after, after]
            first, inner, last = gradient.split(lengths, dim)
            gradient = inner.clone()
            gradient.select(dim, 0).add_(first.sum(dim))
            gradient.select(dim, -1).add_(last.sum(dim))
        return gradient

    return apply_linear(partial(F.pad, pad=margins, mode="replicate"), fold_margins, picture)


def shrink(picture: Tensor, side: float) -> Tensor:
    """Reduce `picture` to a mean side of `side`, if it is larger."""
    size = size_of(picture)
    return resize(picture, scale_size(size, min(1, side / mean_side(size))), "bilinear")


def scale_size(size: Size, factor: float, multiple: int = 1) -> Size:
    """Multiply `size` by `factor`, and round each side to a positive multiple of `multiple`."""
    height, width = (max(1, round(side * factor / multiple)) * multiple for side in size)
    return height, width


def same_shape(first: Size, second: Size) -> bool:
    """Tell whether both could be one picture, resized and perhaps trimmed to whole latents."""
    return abs(math.log(first[0] / first[1] * second[1] / second[0])) <= 0.07


def require_same_shape(**pair: Tensor) -> None:
    sizes = [size_of(picture) for picture in pair.values()]
    if not same_shape(*sizes):
        shapes = " and ".join(f"{width}x{height}" for height, width in sizes)
        raise InputError(f"the {' and the '.join(pair)} differ in shape ({shapes})")


def mean_side(size: Size) -> float:
    """Return the side of the square of the same area."""
    return math.sqrt(size[0] * size[1])


def with_mean_side(size: Size, side: float, multiple: int = 1) -> Size:
    """Scale `size` to about the area of a square of `side`, however thin it is."""
    thinnest = 32
    ratio = min(max(math.sqrt(size[0] / size[1]), thinnest / side), side / thinnest)
    ratio = ratio if side > thinnest else 1
    height, width = (max(1, round(n / multiple)) * multiple for n in (side * ratio, side / ratio))
    return height, width
