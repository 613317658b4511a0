"""From a draft to a painting, by optimising its pixels from coarse to fine."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..backbones.vgg import Vgg
from ..imaging.controls import Controls
from ..imaging.pipeline import Frame, Layer, Pipeline
from ..imaging.references import Style, by_region, cache_key, in_colours_of
from ..imaging.scales import coarse_to_fine, scales
from ..imaging.sizes import mean_side, resize, scaled, size_of
from ..runtime.errors import require_range
from ..runtime.progress import ticker
from .descent import Goal, descend, target_of

MAX_EFFORT, MAX_CONTENT = 10.0, 10.0
CONTENT = 0.4
BYTES_PER_PIXEL = 4000


class Stage(NamedTuple):
    size: float  # as a share of the scale's
    steps: int
    rate: float
    levels: int = 5  # of VGG


FIRST = (Stage(0.25, 24, 0.02), Stage(0.5, 30, 0.02), Stage(1, 13, 0.015))
CARRIED = (Stage(0.5, 8, 0.005), Stage(1, 8, 0.007))  # for a frame that starts from the last
FINER = (Stage(1, 6, 0.012, levels=3),)


def refiner(
    style: Style,
    vgg: Vgg,
    effort: float = 1.0,
    content: float = 1.0,
    controls: Controls = Controls(),
) -> Pipeline:
    """A function from drafts, and `originals=` the photos they were made of, to paintings.

    `effort` scales the number of steps, and `content` how much of the photo is kept.
    """
    require_range("effort", effort, 0, MAX_EFFORT)
    require_range("content", content, 0, MAX_CONTENT)
    layers = [
        Layer(_Painter(mix, vgg, effort, content), region, weight)
        for mix, region, weight in by_region(style)
    ]
    batches = [("styles", reference.pictures) for reference in style]
    return Pipeline(layers if effort else [], controls, (vgg,), batches)


class _Painter:
    def __init__(self, style: Style, vgg: Vgg, effort: float, content: float) -> None:
        self.style, self.vgg, self.effort, self.content = style, vgg, effort, content
        self.target = lru_cache(maxsize=8)(partial(target_of, vgg, style))

    def __call__(self, frame: Frame, tile: int) -> Tensor:
        sizes = scales(size_of(frame.picture), frame.stroke_size)
        plan = [FIRST if frame.carried is None else CARRIED, *(FINER for _ in sizes[1:])]
        tick = ticker(frame.progress, sum(self._steps(s) for stages in plan for s in stages))

        def paint(scale: int, draft: Tensor) -> Tensor:
            size = size_of(draft)
            if scale == 0 and frame.carried is not None:
                draft = torch.lerp(draft, *(resize(x, size) for x in frame.carried))
            change = torch.zeros_like(draft)
            for stage in plan[scale]:
                source = resize(draft, scaled(size, stage.size))
                start = source + resize(change, size_of(source))
                change = self._stage(frame, start, stage, scale > 0, tile, tick) - source
            return draft + change

        painted = coarse_to_fine(frame.picture, sizes, paint)
        return in_colours_of(painted, self.style, frame.index)

    def _steps(self, stage: Stage) -> int:
        return math.ceil(stage.steps * self.effort)

    def _stage(
        self,
        frame: Frame,
        start: Tensor,
        stage: Stage,
        finer: bool,
        tile: int,
        tick: Callable[[Tensor], None],
    ) -> Tensor:
        size = size_of(start)
        key = cache_key(self.style, frame.index, mean_side(size) * frame.stroke_size, finer)
        target, original = self.target(*key, stage.levels), resize(frame.original, size)
        goal = Goal(target, original, CONTENT * self.content, frame.area, finer)
        for picture in descend(self.vgg, start, goal, self._steps(stage), stage.rate, tile):
            tick(picture)
        return picture.cpu()
