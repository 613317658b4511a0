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
from .maps import stroke_maps
from .method import BYTES_PER_PIXEL, carry_strokes
from .orientation import flow_of, pixel_centres, sample
from .painterly import Painter, contrast_of

OVERLAP, GRID = 96, 16  # px; tiles start where the wide blurs' own grids do
FOLLOWS = 0.3, 0.75  # correlations with the photo, at which none and all of its detail is taken
RADIUS, CARE, TEXTURE = 0.7, 1.5, 0.7  # as multiples of the first scale's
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
        picture, photo = frame.picture, frame.original
        sizes = rising(size_of(picture), size_of(photo))[1:]
        tiles = [boxes(size, tile, min(OVERLAP, tile // 4), GRID) for size in sizes]
        tick, small = ticker(progress, sum(map(len, tiles))), resize(photo, size_of(picture))
        side = mean_side(sizes[-1]) * frame.controls.stroke_size * mean_scale(self.style)
        brush = self.brush(*cache_key(self.style, frame.index, side)).near(picture)
        detail = _followed(picture, small).maximum(preserve_weight(frame.likeness, picture))
        care, texture, lettering, _ = stroke_maps(frame, small)
        maps = (
            detail.maximum(resize(lettering, size_of(small), "bilinear")),
            care,
            texture,
            flow_of(picture, 2),
        )
        strength, contrast = min(1, self.strength(frame, self.style)), contrast_of(picture)

        def paint(picture: Tensor, before: Tensor, sharper: Tensor, box: Box) -> Tensor:
            """Enlarge a tile of `picture`, from the size of the photo `before` to the next."""
            places = pixel_centres(sharper[box]) + complex(box[2].start, box[1].start)

            def part(x: Tensor, mode: str = "bilinear") -> Tensor:
                return sample(x, places, size_of(sharper), mode)[None]

            detail, care, texture, flow = map(part, maps)
            lacking = (sharper[box] - part(before, "bicubic")).mean(1, keepdim=True)
            reference = abstract(
                (part(picture, "bicubic") + detail * lacking).clamp(0, 1), rounds=1
            )
            origin, seed = (box[2].start, box[1].start), derive_seed(self.seed, size_of(sharper))
            painter = Painter(
                brush._replace(flow=flow),
                1,
                reference,
                CARE * care,
                TEXTURE * texture,
                seed,
                origin,
                detail,
            )
            painted = limit_chroma(
                painter.paint(reference, contrast).clamp_(0, 1), self.style, frame.index
            )
            tick(frame.picture)
            return painted

        before = small
        for size, parts in zip(sizes, tiles, strict=True):
            sharper = resize(photo, size)
            picture = stitch(parts, map(partial(paint, picture, before, sharper), parts))
            before = sharper
        if strength < 1:
            picture.lerp_(resize(frame.picture - small, sizes[-1]).add_(photo), 1 - strength)
        return carry_strokes(picture, frame.previous, strength, 1)

    def _fine_brush(self, index: int, side: float) -> Brush:
        """Cut marks from the painting at its own resolution, if that is no more than `side`."""
        own = min(mean_side(size_of(each.pictures)) for each in self.style)
        fine = mixed_brush(self.style, index, side=max(STROKE_SIDE, min(side, own)))
        amount = mixed_brush(self.style, index).amount
        return fine._replace(radius=RADIUS * fine.radius, amount=amount)


def _followed(painted: Tensor, photo: Tensor) -> Tensor:
    """Measure from 0 to 1 where the fine edges of `painted` are those of `photo`."""
    lightness = torch.cat([painted, photo]).mean(1, keepdim=True)
    ours, theirs = (blur(lightness, 0.5) - blur(lightness, 1.5)).split(1)
    both, a, b = blur(torch.cat([ours * theirs, ours**2, theirs**2]), 2).split(1)
    return ramp(both / (a * b + 1e-9).sqrt(), *FOLLOWS) * (a / (b + 1e-6)).sqrt().clamp(max=1)
