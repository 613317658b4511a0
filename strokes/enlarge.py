"""A picture that was painted at its first scale is enlarged, and repainted with finer strokes.

Each doubling sharpens what is there, and takes from the photo only the edges that the paint
already follows. So a print has crisp eyes and outlines, and none of the photo's grain.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import torch
from torch import Tensor

from ..imaging.colour.spaces import ramp
from ..imaging.controls import Controls
from ..imaging.filters import blur
from ..imaging.references import Style, cache_key, limit_chroma, mean_scale
from ..imaging.sizes import STROKE_SIDE, Size, mean_side, resize, size_of
from ..imaging.tiles import Box, boxes, stitch
from ..pipeline.core import Pipeline
from ..pipeline.frame import Frame
from ..pipeline.guides import preserve_weight
from ..pipeline.multiscale import most_pixels, rising
from ..runtime.progress import Progress, ticker
from ..runtime.seeds import derive_seed
from .abstraction import abstract
from .brush import Brush, mixed_brush
from .method import BYTES_PER_PIXEL, carry_strokes, stroke_maps
from .orientation import pixel_centres, sample
from .painterly import Painter, contrast_of

OVERLAP, GRID = 96, 16  # px; tiles start where the wide blurs' own grids do
FOLLOWS = 0.3, 0.75  # correlations with the photo, at which none and all of its detail is taken
RADIUS, CARE, TEXTURE = 0.7, 1.5, 0.8  # as multiples of the first scale's
Strength = Callable[[Frame, Style], float]


def enlarged(paint: Pipeline, style: Style, strength: Strength, seed: int = 0) -> Pipeline:
    """Run `paint` at the first scale, and enlarge its result with the strokes of `style`.

    As far as `strength` is under 1, the photo's own detail shows instead.
    """
    method = partial(EnlargeMethod, strength=strength, seed=seed)
    finer = Pipeline.of_references(style, method, paint.controls, None, cost=bool(paint.stages))
    return paint.at_scale("first").then(finer.at_scale("finer"))


@dataclass(eq=False)
class EnlargeMethod:
    style: Style
    strength: Strength
    seed: int
    pointwise = False
    models = ()

    def __post_init__(self) -> None:
        self.brush = lru_cache(2)(self._fine_brush)

    def working_memory(self, size: Size, controls: Controls) -> int:
        return BYTES_PER_PIXEL * most_pixels(size, controls.stroke_size)

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        picture, photo, whole = frame.picture, frame.original, size_of(frame.original)
        sizes = rising(size_of(picture), whole)[1:]
        tiles = [boxes(size, tile, min(OVERLAP, tile // 4), GRID) for size in sizes]
        tick, before = ticker(progress, sum(map(len, tiles))), resize(photo, size_of(picture))
        side = mean_side(whole) * frame.controls.stroke_size * mean_scale(self.style)
        brush = self.brush(*cache_key(self.style, frame.index, side)).near(picture)
        detail = _followed(picture, before).maximum(preserve_weight(frame.likeness, picture))
        maps, contrast = [detail, *stroke_maps(frame, before)[:2]], contrast_of(picture)
        strength, change = min(1, self.strength(frame, self.style)), picture - before

        def paint(box: Box) -> Tensor:
            crop = partial(_enlarge_part, size=size, box=box, like=sharper[box])
            detail, care, texture = map(crop, maps)
            lacking = sharper[box] - crop(before, mode="bicubic")
            reference = crop(picture, mode="bicubic") + detail * lacking.mean(1, keepdim=True)
            painted = abstract(reference.clamp_(0, 1), rounds=1)
            if size == whole:
                origin, seed = (box[2].start, box[1].start), derive_seed(self.seed, "enlarge")
                painter = Painter(brush, 1, painted, CARE * care, TEXTURE * texture, seed, origin)
                painted = painter.paint(painted, contrast).clamp_(0, 1)
                painted = limit_chroma(painted, self.style, frame.index)
                if strength < 1:
                    painted = (photo[box] + crop(change, mode="bicubic")).lerp_(painted, strength)
            tick(frame.picture)
            return painted

        for size, parts in zip(sizes, tiles, strict=True):
            sharper = resize(photo, size)
            picture, before = stitch(parts, map(paint, parts)), sharper
        return carry_strokes(picture, frame.previous, strength, 1)

    def _fine_brush(self, index: int, side: float) -> Brush:
        """Cut marks from the painting at its own resolution, if that is no more than `side`."""
        own = min(mean_side(size_of(each.pictures)) for each in self.style)
        usual = mixed_brush(self.style, index)
        fine = mixed_brush(self.style, index, side=max(STROKE_SIDE, min(side, own)))
        return fine._replace(
            radius=RADIUS * fine.radius,
            amount=usual.amount,
            flow=fine.flow.mean((2, 3), keepdim=True),
        )


def _followed(painted: Tensor, photo: Tensor) -> Tensor:
    """Measure from 0 to 1 where the fine edges of `painted` are those of `photo`."""
    lightness = torch.cat([painted, photo]).mean(1, keepdim=True)
    ours, theirs = (blur(lightness, 0.5) - blur(lightness, 1.5)).split(1)
    both, a, b = blur(torch.cat([ours * theirs, ours**2, theirs**2]), 2).split(1)
    return ramp(both / (a * b + 1e-9).sqrt(), *FOLLOWS) * (a / (b + 1e-6)).sqrt().clamp(max=1)


def _enlarge_part(
    picture: Tensor, size: Size, box: Box, like: Tensor, mode: str = "bilinear"
) -> Tensor:
    """Enlarge `picture` to `size`, but only its part in `box`, which has the size of `like`."""
    places = pixel_centres(like) + complex(box[2].start, box[1].start)
    return sample(picture, places, size, mode)[None]
