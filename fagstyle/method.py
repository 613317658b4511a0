"""One frame under one guidance chain, by either sampler."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from torch import Tensor, nn

from ..backbones import clip
from ..backbones.dino import Dino
from ..imaging.colour.spaces import join, split
from ..imaging.controls import DEFAULT_LIKENESS, Controls
from ..imaging.sizes import Size, mean_side, resize, scale_size, size_of, with_mean_side
from ..imaging.tiles import Box, boxes, stitch
from ..pipeline.frame import Frame
from ..pipeline.guides import flat_mask, preserve_weight, restore_detail
from ..pipeline.multiscale import coarse_to_fine
from ..runtime.progress import Progress, ticker
from ..runtime.seeds import derive_seed, stream
from .guidance import Guidance
from .losses.base import Run
from .objective import History, Objective, require_finite
from .priors.base import Prior
from .samplers import anchored, paper
from .sampling import Sampling
from .tuning import PAPER, TUNED, Tuning

TAIL = 0.4  # the share of the steps that a finer scale takes, or a frame that starts from the last
HEAD_START = 0.8  # of the last frame's change; with all of it, the style would pile up
DETAIL_TILE, DETAIL_OVERLAP = 512, 32
DETAIL_STROKE = 2.0  # windows of half a tile, which CLIP sees at about their own size
DETAIL_STRENGTH = 1.5
LIKENESS_RANGE = 6  # the ratio of the steps at a likeness of 0 and of 1
DETAIL_RESTORED = 0.8
DETAIL = replace(TUNED, wide_views={})


@dataclass(frozen=True)
class _Guided:
    guidance: Guidance
    prior: Prior
    dino: Dino | None
    sampling: Sampling
    record: Callable[[History], None]
    pointwise = False

    @property
    def models(self) -> list[nn.Module]:
        return [self.prior, *self.guidance.models]

    def working_memory(self, size: Size, controls: Controls) -> int:
        first = self.sampling.sizes(size, self.prior, controls.stroke_size)[0]
        return clip.WORKING_MEMORY + math.prod(first) * self.prior.bytes_per_pixel

    def _sizes(self, frame: Frame, tile: int) -> list[Size]:
        size = size_of(frame.picture)
        return self.sampling.sizes(size, self.prior, frame.controls.stroke_size, tile)

    def _near(self, tensor: Tensor) -> Tensor:
        return tensor.to(next(self.prior.parameters()).device)

    def _objective(self, frame: Frame, size: Size, tuning: Tuning) -> Objective:
        run = Run(
            size,
            tuning,
            self.sampling.seed,
            frame.index,
            frame.controls.stroke_size,
            dino=self.dino,
        )
        objective = Objective(self.guidance, self.prior, run)
        self.record(objective.history)
        return objective


class PaperMethod(_Guided):
    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        sampling, sizes = self.sampling, self._sizes(frame, tile)
        rising, random = paper.timesteps(sampling.steps), stream(sampling.seed, "sampler")

        def paint(scale: int, picture: Tensor) -> Tensor:
            source, objective = self._near(picture) * 2 - 1, self._objective(frame, sizes[0], PAPER)
            strength = sampling.strength * _guidance_scale(
                resize(frame.likeness, sizes[0], "bilinear")
            )
            run = paper.sample(self.prior, source, objective, rising, self._near(strength), random)
            painted = _last(run, ticker(progress, 2 * len(rising) - 1)).to(picture)
            return _preserve_likeness(painted, picture, frame)

        return coarse_to_fine(frame.picture, sizes, paint, frame.likeness)


class TextMethod(_Guided):
    """The anchored sampler on the whole picture, then finer strokes tile by tile."""

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        guidance, prior, sampling = self.guidance, self.prior, self.sampling
        sizes = self._sizes(frame, tile)
        small = self._near(resize(frame.picture, sizes[0]).clamp(0, 1))
        grade = guidance.grade(small, frame.index).scaled(min(sampling.strength, 1))
        likeness = resize(self._near(frame.likeness), sizes[0], "bilinear")
        step_scale, plain = sampling.strength * _guidance_scale(likeness), flat_mask(small)
        colour = min(1, 2 * grade.saturation)  # strokes in a monochrome style carry none
        finer_steps = max(2, sampling.steps // 2)
        first = anchored.timesteps(sampling.steps, max(TAIL, frame.newness))
        finer = anchored.timesteps(finer_steps, TAIL)
        tiles = [boxes(size, min(tile, DETAIL_TILE), DETAIL_OVERLAP) for size in sizes[1:]]
        tick = ticker(progress, len(first) + len(finer) * sum(map(len, tiles)))

        def whole(picture: Tensor) -> Tensor:
            start, change = self._near(picture) * 2 - 1, None
            if frame.previous is not None:
                carried, confidence = (self._near(resize(x, sizes[0])) for x in frame.previous)
                change = HEAD_START * confidence * (carried * 2 - 1 - start)
            objective = self._objective(frame, self._coarse(sizes[0], frame.controls), TUNED)
            step = anchored.MomentumStep(step_scale, sampling.steps, colour, plain)
            random = stream(sampling.seed, "sampler")
            return _last(
                anchored.sample(prior, start, objective, first, step, random, change), tick
            )

        def part(picture: Tensor, strength: Tensor, box: Box) -> Tensor:
            size = scale_size(size_of(picture[box]), 1, prior.side_multiple)
            source = self._near(resize(picture[box], size))
            seed = derive_seed(sampling.seed, size_of(picture), box[1].start, box[2].start)
            run = Run(size, DETAIL, seed, frame.index, DETAIL_STROKE, detail=True)
            objective, random = Objective(guidance.styles, prior, run), stream(seed, "sampler")
            start = source * 2 - 1
            step = anchored.MomentumStep(
                DETAIL_STRENGTH * self._near(strength[box]), finer_steps, colour
            )
            run_on = anchored.sample(prior, start, objective, finer, step, random)
            painted = _last(run_on, lambda _: tick(picture))
            return picture[box] + resize((painted - source).to(picture), size_of(picture[box]))

        def paint(scale: int, picture: Tensor) -> Tensor:
            if scale == 0:
                return _preserve_likeness(whole(picture).to(picture), picture, frame)
            strength = resize(step_scale.to(picture), size_of(picture), "bilinear")
            return stitch(tiles[scale - 1], (part(picture, strength, b) for b in tiles[scale - 1]))

        return coarse_to_fine(grade(frame.picture), sizes, paint, frame.likeness)

    def _coarse(self, size: Size, controls: Controls) -> Size:
        """Choose the size at which a large picture gets its large shapes."""
        least = self.prior.working_sizes[0] / controls.stroke_size
        large = mean_side(size) > 1.1 * least
        return with_mean_side(size, least, self.prior.side_multiple) if large else size


def _guidance_scale(likeness: Tensor) -> Tensor:
    """Return the factor on the guided step, which is 1 at the default likeness."""
    return LIKENESS_RANGE ** (DEFAULT_LIKENESS - likeness)


def _preserve_likeness(painted: Tensor, picture: Tensor, frame: Frame) -> Tensor:
    """Where likeness is high, restore the detail and the chroma of `picture`."""
    hold = (
        1 - (1 - preserve_weight(frame.likeness, picture)) ** 2
    )  # words disfigure more than a painting
    painted = restore_detail(painted, picture, DETAIL_RESTORED * hold)
    lightness, chroma = split(picture - painted)
    return painted + hold * join(0 * lightness, chroma)


def _last(estimates: Iterator[Tensor], tick: Callable[[Tensor], None]) -> Tensor:
    """Run a sampler to its end. The result is in 0..1."""
    for estimate in estimates:
        tick(picture := estimate / 2 + 0.5)
    require_finite(picture, "the picture that the prior predicts")
    return picture
