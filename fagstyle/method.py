"""One frame under one guidance chain: the sampler's run, then finer strokes tile by tile."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.pipeline import Frame
from ..imaging.scales import coarse_to_fine
from ..imaging.sizes import Size, mean_side, resize, scaled, size_of, with_mean_side
from ..imaging.tiles import Box, boxes, stitch
from ..runtime.progress import ticker
from ..runtime.seeds import derive_seed, stream
from .guidance import Guidance
from .objective import History, Objective, require_finite
from .priors.base import Prior
from .samplers import anchored, paper
from .sampling import Sampling

RESTRAINT = 0.5  # the share of the strength that delicate places are spared
TAIL = 0.4  # the share of the steps that a finer scale takes, or a frame that starts from the last
HEAD_START = 0.8  # of the last frame's change; with all of it, the style would pile up
DETAIL_TILE, DETAIL_OVERLAP = 512, 32
DETAIL_STROKE = 2.0  # windows of half a tile, which CLIP sees at about their own size
DETAIL_STRENGTH = 1.5
Tick = Callable[[Tensor], None]


@dataclass(frozen=True)
class Painter:
    guidance: Guidance
    prior: Prior
    sampling: Sampling
    record: Callable[[int, History], None]

    def __call__(self, frame: Frame, tile: int) -> Tensor:
        sizes = self.sampling.sizes(size_of(frame.picture), self.prior, frame.stroke_size, tile)
        method = self._paper if self.sampling.is_paper(self.prior) else self._anchored
        return method(frame, sizes, tile)

    @property
    def _device(self) -> torch.device:
        return next(self.prior.parameters()).device

    def _objective(self, frame: Frame, size: Size, paper: bool) -> Objective:
        seed, where = self.sampling.seed, (frame.index, frame.stroke_size)
        objective = Objective(self.guidance, self.prior, size, paper, seed, *where)
        self.record(frame.index, objective.history)
        return objective

    def _paper(self, frame: Frame, sizes: list[Size], tile: int) -> Tensor:
        strength, steps = self.sampling.strength, self.sampling.steps
        tick, random = ticker(frame.progress, 2 * steps - 1), stream(self.sampling.seed, "sampler")

        def paint(scale: int, picture: Tensor) -> Tensor:
            source, objective = picture.to(self._device), self._objective(frame, sizes[0], True)
            run = paper.sample(self.prior, source * 2 - 1, objective, strength, steps, random)
            return _last(run, tick)

        return coarse_to_fine(frame.picture, sizes, paint)

    def _anchored(self, frame: Frame, sizes: list[Size], tile: int) -> Tensor:
        guidance, prior, sampling = self.guidance, self.prior, self.sampling
        small = resize(frame.picture, sizes[0]).clamp(0, 1).to(self._device)
        grade = guidance.grade(small, frame.index).scaled(min(sampling.strength, 1))
        pressure = sampling.strength * (1 - RESTRAINT * guidance.delicate(small))
        colour = min(1, 2 * grade.saturation)  # strokes in a monochrome style carry none
        first = _plan(sampling.steps, 1 if frame.carried is None else TAIL)
        finer = _plan(max(2, sampling.steps // 2), TAIL)
        tiles = [boxes(size, min(tile, DETAIL_TILE), DETAIL_OVERLAP) for size in sizes[1:]]
        tick = ticker(frame.progress, first.taken + finer.taken * sum(map(len, tiles)))

        def whole(picture: Tensor) -> Tensor:
            style_weight = min(sampling.strength, 1) * guidance.style_weight
            start = anchored.simplify(prior, picture.to(self._device) * 2 - 1, style_weight)
            change = None
            if frame.carried is not None:
                carried, trust = (resize(x, sizes[0]).to(start) for x in frame.carried)
                change = HEAD_START * trust * (carried * 2 - 1 - start)
            objective = self._objective(frame, self._coarse(sizes[0], frame.stroke_size), False)
            random = stream(sampling.seed, "sampler")
            run = anchored.sample(prior, start, objective, pressure, first, random, colour, change)
            return _last(run, tick)

        def part(picture: Tensor, strength: Tensor, box: Box) -> Tensor:
            size = scaled(size_of(picture[box]), 1, prior.side_multiple)
            source = resize(picture[box], size).to(self._device)
            seed = derive_seed(sampling.seed, size_of(picture), box[1].start, box[2].start)
            where = (frame.index, DETAIL_STROKE)
            objective = Objective(guidance.pulling, prior, size, False, seed, *where, detail=True)
            start, random = anchored.simplify(prior, source * 2 - 1, 1), stream(seed, "sampler")
            push = DETAIL_STRENGTH * strength[box].to(source)
            run = anchored.sample(prior, start, objective, push, finer, random, colour)
            change = resize(_last(run, tick) - source.cpu(), size_of(picture[box]))
            return picture[box] + change

        def paint(scale: int, picture: Tensor) -> Tensor:
            if scale == 0:
                return whole(picture)
            strength = resize(pressure.cpu(), size_of(picture), "bilinear")
            return stitch(tiles[scale - 1], (part(picture, strength, b) for b in tiles[scale - 1]))

        return coarse_to_fine(grade(frame.picture), sizes, paint)

    def _coarse(self, size: Size, stroke_size: float) -> Size:
        """The size at which a large picture gets its large shapes."""
        least = self.prior.working_sizes[0] / stroke_size
        large = mean_side(size) > 1.1 * least
        return with_mean_side(size, least, self.prior.side_multiple) if large else size


def _plan(steps: int, share: float) -> anchored.Plan:
    return anchored.Plan(steps, taken=max(2, math.ceil(share * steps)))


def _last(estimates: Iterator[Tensor], tick: Tick) -> Tensor:
    """Run a sampler to its end. The result is in 0..1, on the CPU."""
    for estimate in estimates:
        tick(picture := estimate / 2 + 0.5)
    require_finite(picture, "the picture that the prior predicts")
    return picture.cpu()
