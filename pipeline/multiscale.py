"""Coarse to fine: large shapes are painted small, and each doubling adds finer strokes."""

import math
from collections.abc import Callable, Sequence

from torch import Tensor

from ..imaging.colour.spaces import fit_gamut
from ..imaging.filters import blur
from ..imaging.sizes import (
    STROKE_SIDE,
    Size,
    mean_side,
    resize,
    scale_size,
    size_of,
    with_mean_side,
)
from ..imaging.tiles import in_strips
from ..runtime.memory import TILES
from .guides import preserve_weight

MAX_STRETCH = 1.5  # up to this much larger, a picture is painted at one scale
SUPERSAMPLING, LEAST_SIDE = 1.1875, 304
DETAIL_SIGMA = 2.0  # px; a finer scale redraws only what a blur this wide would remove


def scales(size: Size, stroke_size: float) -> list[Size]:
    """List the sizes to paint a picture of `size` at, smallest first."""
    least, side = STROKE_SIDE / stroke_size, mean_side(size)
    if side < least:
        return [with_mean_side(size, supersampled(size, stroke_size))]
    halvings = max(0, math.ceil(math.log2(side / (MAX_STRETCH * least))))
    return rising(with_mean_side(size, side / 2**halvings), size) if halvings else [size]


def supersampled(size: Size, stroke_size: float) -> float:
    """Return the side to paint a small picture at. It could not show all of the finest strokes."""
    enough = max(SUPERSAMPLING * mean_side(size), LEAST_SIDE) / min(1, stroke_size)
    return min(STROKE_SIDE / stroke_size, enough)


def first_scale(size: Size, stroke_size: float, side: int = 0) -> Size:
    """Return the size to paint a picture at, if it is to be enlarged afterwards."""
    least = side or STROKE_SIDE / stroke_size
    if mean_side(size) <= MAX_STRETCH * least:
        return size
    return scale_size(size, least / mean_side(size))


def most_pixels(size: Size, stroke_size: float) -> int:
    """Return the largest number of pixels that are worked on at once."""
    return min(math.prod(scales(size, stroke_size)[-1]), TILES[0] ** 2)


def rising(first: Size, last: Size) -> list[Size]:
    """List sizes from `first` to `last` in equal ratios of about 2, or only `first` if close."""
    steps = math.ceil(math.log2(mean_side(last) / mean_side(first)) - 0.2)
    height, width = (
        [round(a * (b / a) ** (step / steps)) for step in range(1, steps + 1)]
        for a, b in zip(first, last, strict=True)
    )
    return [first, *zip(height, width, strict=True)]


def coarse_to_fine(
    picture: Tensor, sizes: Sequence[Size], paint: Callable[[int, Tensor], Tensor], likeness: Tensor
) -> Tensor:
    """Call `paint` with the index of each scale and the picture so far, and sum the residuals.

    Only the residual is resampled, so the picture stays aligned and keeps its own fine detail.
    """

    def resized(size: Size) -> Tensor:  # not kept, since 24 megapixels take 300 MB
        return resize(picture, size).clamp(0, 1)

    start = resized(sizes[0])
    change = paint(0, start) - start
    for scale, size in enumerate(sizes[1:], 1):
        start = (resized(size) + resize(change, size)).clamp(0, 1)
        change = (paint(scale, start) - start).mul_(1 - preserve_weight(likeness, start) ** 2)
        change -= in_strips(lambda x: blur(x, DETAIL_SIGMA), change, math.ceil(3 * DETAIL_SIGMA))
        change += start - resized(size)
    return in_strips(fit_gamut, picture + resize(change, size_of(picture)))
