"""From a draft to a painting, by optimising its pixels from coarse to fine."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from ..backbones.texture import Texture, blended, texture_of
from ..backbones.vgg import Vgg
from ..imaging.controls import Controls
from ..imaging.easel import Easel, Frame, Layer
from ..imaging.references import Style, by_region
from ..imaging.scales import coarse_to_fine, scales
from ..imaging.sizes import mean_side, resize, scaled, size_of
from ..runtime.errors import require_range
from ..runtime.progress import ticker
from .descent import Goal, descend
from .losses import grain

MAX_EFFORT, MAX_CONTENT = 10.0, 10.0
CONTENT = 0.5
BYTES_PER_PIXEL = 4000


class Stage(NamedTuple):
    size: float  # as a share of the scale's
    steps: int
    rate: float
    levels: int = 5  # of VGG


FIRST = (Stage(0.25, 30, 0.02), Stage(0.5, 36, 0.02), Stage(1, 16, 0.015))
CARRIED = (Stage(0.5, 8, 0.005), Stage(1, 8, 0.007))  # for a frame that starts from the last
FINER = (Stage(1, 6, 0.012, levels=3),)


def refiner(
    style: Style,
    vgg: Vgg,
    effort: float = 1.0,
    content: float = 1.0,
    controls: Controls = Controls(),
) -> Easel:
    """A function from drafts, and `originals=` the photos they were made of, to paintings.

    `effort` scales the number of steps, and `content` how much of the photo is kept.
    """
    require_range("effort", effort, 0, MAX_EFFORT)
    require_range("content", content, 0, MAX_CONTENT)
    layers = [
        Layer(_Painter(mix, vgg, effort, content, controls.stroke_size), region, weight)
        for mix, region, weight in by_region(style)
    ]
    batches = [("styles", reference.pictures) for reference in style]
    return Easel(layers if effort else [], controls, (vgg,), batches)


class _Painter:
    def __init__(
        self, style: Style, vgg: Vgg, effort: float, content: float, stroke_size: float
    ) -> None:
        self.vgg, self.effort, self.content, self.stroke_size = vgg, effort, content, stroke_size
        self.per_frame = any(len(reference.pictures) > 1 for reference in style)

        @lru_cache(maxsize=8)
        def target(index: int, side: int, sharp: bool, levels: int) -> tuple[Texture, Tensor]:
            swatches = [reference.swatch(index, side, sharp) for reference in style]
            weights = [reference.weight for reference in style]
            texture = blended([texture_of(vgg, *swatch, levels) for swatch in swatches], weights)
            grains = torch.tensor([weights]) @ torch.cat([grain(*swatch) for swatch in swatches])
            return texture, grains.to(texture[0].mean)

        self.target = target

    def __call__(self, frame: Frame, tile: int) -> Tensor:
        sizes = scales(size_of(frame.picture), self.stroke_size)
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

        return coarse_to_fine(frame.picture, sizes, paint)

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
        side = round(mean_side(size) * self.stroke_size)
        target = self.target(frame.index * self.per_frame, side, finer, stage.levels)
        # A finer scale changes only detail, so the content needs no holding there.
        content = 0 if finer else CONTENT * self.content
        goal = Goal(*target, resize(frame.original, size), content, frame.area)
        for picture in descend(self.vgg, start, goal, self._steps(stage), stage.rate, tile):
            tick(picture)
        return picture
