"""One frame under one guidance chain, by either sampler."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from ..backbones import clip
from ..backbones.dino import Dino
from ..imaging.colour.spaces import join, ramp, split
from ..imaging.controls import DEFAULT_LIKENESS, Controls
from ..imaging.filters import blur
from ..imaging.sizes import STROKE_SIDE, Size, resize, size_of
from ..pipeline.guides import FACES, preserve_weight, restore_detail
from ..pipeline.multiscale import coarse_to_fine, supersampled
from ..pipeline.stages import Frame, Method
from ..runtime.progress import Progress, ticker
from ..runtime.seeds import stream
from ..strokes.lay_ins import lay_in
from ..strokes.maps import StrokeMaps, stroke_maps
from .guidance import Guidance
from .losses.base import Run
from .media import MEDIA, Medium
from .objective import History, Objective, require_finite
from .priors.base import Prior
from .samplers import anchored, paper
from .sampling import Sampling
from .tuning import PAPER, TUNED, Tuning

TAIL = 0.4  # the least share of the steps that a frame takes if it starts from the last
HEAD_START = 0.8  # of the last frame's change; with all of it, the style would pile up
LIKENESS_RANGE = 6  # the ratio of the steps at a likeness of 0 and of 1
DETAIL_RESTORED = 0.8
SKIN_SHAPES = 0.05  # the share of a step that a face or a hand gets, beside the finest marks
BARE, DRAWN = 0.004, 0.028  # the contrast of an area with nothing in it, and of one with shapes


@dataclass(eq=False)
class _Guided(Method):
    guidance: Guidance
    prior: Prior
    dino: Dino | None
    sampling: Sampling
    record: Callable[[History], None]

    def __post_init__(self) -> None:
        self.models = self.prior, *self.guidance.models

    def working_memory(self, size: Size, controls: Controls) -> int:
        pixels = math.prod(self.sampling.size_for(size, self.prior, controls.stroke_size))
        return clip.WORKING_MEMORY + pixels * self.prior.bytes_per_pixel

    def _size(self, frame: Frame, tile: int) -> Size:
        size = size_of(frame.picture)
        return self.sampling.size_for(size, self.prior, frame.controls.stroke_size, tile)

    def _share(self, frame: Frame) -> float:
        return 1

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
            share=self._share(frame),
        )
        objective = Objective(self.guidance, self.prior, run)
        self.record(objective.history)
        return objective


class PaperMethod(_Guided):
    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        sampling, size = self.sampling, self._size(frame, tile)
        rising, random = paper.timesteps(sampling.steps), stream(sampling.seed, "sampler")

        def paint(scale: int, picture: Tensor) -> Tensor:
            source, objective = self._near(picture) * 2 - 1, self._objective(frame, size, PAPER)
            strength = sampling.strength * _guidance_scale(resize(frame.likeness, size, "bilinear"))
            run = paper.sample(self.prior, source, objective, rising, self._near(strength), random)
            painted = _last(run, ticker(progress, 2 * len(rising) - 1)).to(picture)
            return _preserve_likeness(painted, picture, frame)

        return coarse_to_fine(frame.picture, [size], paint, frame.likeness)


class AnchoredMethod(_Guided):
    """Grades the photo, lays it in, and runs the anchored sampler on that."""

    @property
    def lay_in(self) -> str:
        return self.guidance.lay_in if self.sampling.lay_in == "auto" else self.sampling.lay_in

    def _share(self, frame: Frame) -> float:
        strokes = frame.controls.stroke_size
        side = supersampled(size_of(frame.picture), strokes) * strokes
        return 1 if self.sampling.working_size else (side / STROKE_SIDE) ** 2

    def brushed(self) -> bool:
        return MEDIA[self.lay_in].brushed

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        sampling, size = self.sampling, self._size(frame, tile)
        photo, amount = resize(frame.picture, size).clamp(0, 1), min(sampling.strength, 1)
        grade = self.guidance.grade(self._near(photo), frame.index).scaled(amount)
        maps, likeness = stroke_maps(frame, photo), resize(frame.likeness, size, "bilinear")
        strength = self._near(sampling.strength * _guidance_scale(likeness))
        medium = MEDIA[self.lay_in]
        colour = medium.colour * min(1, 2 * grade.saturation)  # none, in a monochrome style
        shapes = self._near(_room_for_shapes(frame, photo, maps, medium))
        step = anchored.MomentumStep(strength, sampling.steps, colour, shapes, medium.marks)
        falling = anchored.timesteps(sampling.steps, max(TAIL, frame.newness))

        def paint(scale: int, picture: Tensor) -> Tensor:
            shown = amount * (1 - ramp(preserve_weight(likeness, picture), FACES, 1))
            picture = picture.lerp(lay_in(self.lay_in, picture, maps, sampling.seed), shown)
            start, change = self._near(picture) * 2 - 1, None
            if frame.previous is not None:
                carried, confidence = (self._near(resize(x, size)) for x in frame.previous)
                change = HEAD_START * confidence * (carried * 2 - 1 - start)
            objective = self._objective(frame, size, TUNED)
            random = stream(sampling.seed, "sampler")
            run = anchored.sample(self.prior, start, objective, falling, step, random, change)
            painted = _last(run, ticker(progress, len(falling))).to(picture)
            return _preserve_likeness(painted, picture, frame)

        return coarse_to_fine(grade(frame.picture), [size], paint, frame.likeness)


def _room_for_shapes(frame: Frame, photo: Tensor, maps: StrokeMaps, medium: Medium) -> Tensor:
    """Map where guidance may draw shapes. It would redraw a person, and rewrite lettering."""
    enlarge = partial(resize, size=size_of(photo), mode="bilinear")
    contrast = blur((blur(photo, 1) - blur(photo, 3)).square().mean(1, keepdim=True), 4).sqrt()
    room = medium.bare_shapes + (medium.shapes - medium.bare_shapes) * ramp(contrast, BARE, DRAWN)
    room = room.minimum(1 - ramp(blur(enlarge(maps.lettering), 3), 0.05, 0.35))
    if maps.skin is not None:
        room = room.minimum(1 - (1 - SKIN_SHAPES) * ramp(blur(enlarge(maps.skin), 4), 0.1, 0.6))
    return room


def _guidance_scale(likeness: Tensor) -> Tensor:
    """Return the factor on the guided step, which is 1 at the default likeness."""
    return LIKENESS_RANGE ** (DEFAULT_LIKENESS - likeness)


def _preserve_likeness(painted: Tensor, picture: Tensor, frame: Frame) -> Tensor:
    """Where likeness is high, restore the detail and the chroma of `picture`."""
    # It rises steeply, since words disfigure more than a painting does.
    hold = 1 - (1 - preserve_weight(frame.likeness, picture)) ** 2
    painted = restore_detail(painted, picture, DETAIL_RESTORED * hold)
    lightness, chroma = split(picture - painted)
    return painted + hold * join(0 * lightness, chroma)


def _last(estimates: Iterator[Tensor], tick: Callable[[Tensor], None]) -> Tensor:
    """Run a sampler to its end. The result is in 0..1."""
    for estimate in estimates:
        tick(picture := estimate / 2 + 0.5)
    require_finite(picture, "the picture that the prior predicts")
    return picture
