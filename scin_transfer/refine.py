"""From a draft to a painting, by optimising its pixels from coarse to fine."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..backbones.vgg import Vgg
from ..imaging.controls import Controls
from ..imaging.pipeline import Frame, Layer, Pipeline, Stage
from ..imaging.references import Style, by_region, cache_key, in_colours_of
from ..imaging.scales import coarse_to_fine, most_pixels, scales
from ..imaging.sizes import Size, mean_side, resize, scaled, size_of
from ..imaging.tiles import within_reach
from ..runtime.errors import require_range
from ..runtime.progress import Progress, ticker
from .descent import descend
from .objective import Goal, Objective, target_of

MAX_EFFORT, MAX_CONTENT = 10.0, 10.0
CONTENT = 0.4
BYTES_PER_PIXEL = 4000
COST = 35  # in passes of SCIN


class Pass(NamedTuple):
    size: float  # as a share of the scale's
    steps: int
    rate: float
    levels: int = 5  # of VGG


FIRST = (Pass(0.25, 24, 0.02), Pass(0.5, 30, 0.02), Pass(1, 13, 0.015))
CARRIED = (Pass(0.5, 8, 0.005), Pass(1, 8, 0.007))  # for a frame that starts from the last
FINER = (Pass(1, 6, 0.012, levels=3),)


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
        Layer(RefineMethod(mix, vgg, effort, content), region, weight)
        for mix, region, weight in by_region(style)
    ]
    batches = [("styles", reference.pictures) for reference in style]
    return Pipeline([Stage(layers if effort else [], math.ceil(COST * effort))], controls, batches)


class RefineMethod:
    def __init__(self, style: Style, vgg: Vgg, effort: float, content: float) -> None:
        self.style, self.vgg, self.effort, self.content = style, vgg, effort, content
        self.models = (vgg,)
        self.target = lru_cache(maxsize=8)(partial(target_of, vgg, style))

    def working_memory(self, size: Size, controls: Controls) -> int:
        return BYTES_PER_PIXEL * most_pixels(size, controls.stroke_size)

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        sizes = scales(size_of(frame.picture), frame.controls.stroke_size)
        plan = [FIRST if frame.previous is None else CARRIED, *(FINER for _ in sizes[1:])]
        tick = ticker(progress, sum(self._steps(s) for stages in plan for s in stages))

        def paint(scale: int, draft: Tensor) -> Tensor:
            size = size_of(draft)
            if scale == 0 and frame.previous is not None:
                draft = torch.lerp(draft, *(resize(x, size) for x in frame.previous))
            change = torch.zeros_like(draft)
            for stage in plan[scale]:
                source = resize(draft, scaled(size, stage.size))
                start = source + resize(change, size_of(source))
                change = self._stage(frame, start, stage, scale > 0, tile, tick) - source
            return draft + change

        painted = coarse_to_fine(frame.picture, sizes, paint)
        return in_colours_of(painted, self.style, frame.index)

    def _steps(self, stage: Pass) -> int:
        return math.ceil(stage.steps * self.effort)

    def _stage(
        self,
        frame: Frame,
        start: Tensor,
        stage: Pass,
        finer: bool,
        tile: int,
        tick: Callable[[Tensor], None],
    ) -> Tensor:
        size = size_of(start)
        side = mean_side(size) * frame.controls.stroke_size
        target = self.target(*cache_key(self.style, frame.index, side, finer), stage.levels)
        near = within_reach(start, self.models, tile)
        original = resize(frame.original, size).to(near)
        goal = Goal(target, original, CONTENT * self.content, frame.area, finer)
        objective = Objective(self.vgg, goal, tile)
        for picture in descend(near, objective, self._steps(stage), stage.rate):
            tick(picture)
        return picture.to(start)
