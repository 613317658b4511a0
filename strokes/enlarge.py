"""A picture that was painted at its first scale is enlarged, and repainted with finer strokes.

Each doubling sharpens what is there, and takes from the photo only the edges that the paint
already follows. So a print has crisp eyes and outlines, and none of the photo's grain.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from ..imaging.colour.spaces import ramp
from ..imaging.filters import blur
from ..imaging.orientation import flow_of, pixel_centres, sample
from ..imaging.references import Reference, Style, cache_key, cached, limit_chroma, mean_scale
from ..imaging.sizes import STROKE_SIDE, mean_side, resize, size_of
from ..imaging.tiles import Box, boxes, stitch
from ..pipeline.core import Pipeline
from ..pipeline.guides import preserve_weight
from ..pipeline.multiscale import rising
from ..pipeline.stages import Frame, Method
from ..runtime.progress import Progress, ticker
from ..runtime.seeds import derive_seed
from .abstraction import abstract
from .brush import Brush, mixed_brush
from .maps import stroke_maps
from .method import carry_strokes
from .painterly import Painter, contrast_of

OVERLAP, GRID = 96, 16  # px; tiles start where the wide blurs' own grids do
FOLLOWS = 0.3, 0.75  # correlations with the photo, at which none and all of its detail is taken
KEPT = 0.35  # the likeness above the default, as a face has, at which all of it is taken
RESTORED = 0.7  # of the fine edges that the first scale lost there
RADIUS, CARE, TEXTURE = 0.7, 1.5, 0.7  # as multiples of the first scale's
Strength = Callable[[Frame, Style], float]


def enlarged(paint: Pipeline, style: Style, strength: Strength, seed: int = 0) -> Pipeline:
    """Run `paint` at the first scale, and enlarge its result with the strokes of `style`."""
    method = partial(EnlargeMethod, strength=strength, seed=seed)
    finer = Pipeline.of_references(style, method, paint.controls, None, cost=bool(paint.stages))
    return paint.at_scale("first").then(finer.at_scale("finer"))


@dataclass(eq=False)
class EnlargeMethod(Method):
    style: Style  # without one, the strokes are cut from the picture itself
    strength: Strength  # as far as it is under 1, the photo's own detail shows instead
    seed: int
    brushed: Callable[[], bool] = lambda: True  # else edges are only sharpened

    def __post_init__(self) -> None:
        self.brush = cached(partial(_fine_brush, self.style), self.style, "fine brush")

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        picture, photo, whole = frame.picture, frame.original, size_of(frame.original)
        sizes = rising(size_of(picture), whole)[1:]
        tiles = [boxes(size, tile, min(OVERLAP, tile // 4), GRID) for size in sizes]
        tick = ticker(progress, sum(map(len, tiles)))
        style = self.style or [Reference(picture.cpu())]
        side = mean_side(whole) * frame.controls.stroke_size * mean_scale(style)
        measure = self.brush if self.style else partial(_fine_brush, style)
        key = cache_key(style, frame.index, side)
        brush = measure(*key).near(picture) if self.brushed() else None
        small, grey = resize(photo, size_of(picture)), photo.mean(1, keepdim=True)
        enlarger = Enlarger(frame, small, brush, self.seed, own_marks=not self.style)
        picture, sharper = enlarger.start, small.mean(1, keepdim=True)

        def paint(box: Box) -> Tensor:
            painted = enlarger.paint(picture, before, sharper, box)
            tick(frame.picture)
            return limit_chroma(painted, style, frame.index)

        for size, parts in zip(sizes, tiles, strict=True):
            before, sharper = sharper, resize(grey, size)
            picture = stitch(parts, map(paint, parts))
        if (strength := min(1, self.strength(frame, self.style))) < 1:
            picture.lerp_(resize(frame.picture - small, whole).add_(photo), 1 - strength)
        return carry_strokes(picture, frame.previous, strength, 1)


def _fine_brush(style: Style, index: int, side: float) -> Brush:
    """Cut marks from the painting at its own resolution, if that is no more than `side`."""
    own = min(mean_side(size_of(each.pictures)) for each in style)
    fine = mixed_brush(style, index, side=max(STROKE_SIDE, min(side, own)))
    return fine._replace(radius=RADIUS * fine.radius, amount=mixed_brush(style, index).amount)


class Enlarger:
    """Paints the tiles of one frame, by maps from its `photo` at the first scale."""

    def __init__(
        self, frame: Frame, photo: Tensor, brush: Brush | None, seed: int, own_marks: bool
    ) -> None:
        care, texture, lettering, *_ = stroke_maps(frame, photo)
        if own_marks:  # then what was painted smooth stays smooth
            marks = blur((frame.picture - blur(frame.picture, 1.5)).abs().mean(1, keepdim=True), 4)
            texture = resize(texture, size_of(marks), "bilinear")
            texture = texture.minimum((marks / (marks.mean() + 1e-6)).square())
        kept = ramp(preserve_weight(frame.likeness, photo), 0, KEPT)
        detail = _followed(frame.picture, photo).maximum(kept)
        detail = detail.maximum(resize(lettering, size_of(photo), "bilinear"))
        # Eyes and lips may be too small for the first scale's strokes.
        lost = (photo - frame.picture).mean(1, keepdim=True)
        self.start = frame.picture + RESTORED * kept * (lost - blur(lost, 2))
        self.maps = detail, CARE * care, TEXTURE * texture, flow_of(frame.picture, 2)
        self.brush, self.seed, self.contrast = brush, seed, contrast_of(frame.picture)

    def paint(self, picture: Tensor, before: Tensor, sharper: Tensor, box: Box) -> Tensor:
        """Enlarge `picture` from the size of the grey photo `before` to `sharper`'s, in `box`."""
        size, origin = size_of(sharper), (box[2].start, box[1].start)
        places = pixel_centres(sharper[box]) + complex(*origin)
        detail, care, texture, flow = (sample(x, places, size)[None] for x in self.maps)
        soft, known = (sample(x, places, size, "bicubic")[None] for x in (picture, before))
        reference = abstract(soft.addcmul_(detail, sharper[box] - known).clamp_(0, 1), rounds=1)
        if self.brush is None:
            return reference
        brush, seed = self.brush._replace(flow=flow), derive_seed(self.seed, size)
        painter = Painter(brush, 1, reference, care, texture, seed, origin, outlined=detail)
        return painter.paint(reference, self.contrast).clamp_(0, 1)


def _followed(painted: Tensor, photo: Tensor) -> Tensor:
    """Measure from 0 to 1 where the fine edges of `painted` are those of `photo`."""
    lightness = torch.cat([painted, photo]).mean(1, keepdim=True)
    ours, theirs = (blur(lightness, 0.5) - blur(lightness, 1.5)).split(1)
    both, a, b = blur(torch.cat([ours * theirs, ours**2, theirs**2]), 2).split(1)
    return ramp(both / (a * b + 1e-9).sqrt(), *FOLLOWS) * (a / (b + 1e-6)).sqrt().clamp(max=1)
