"""Refining one frame, in passes from a quarter of its first scale up to the whole."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from ...backbones.dino import Dino
from ...backbones.vgg import Vgg
from ...imaging.colour.transfer import match_tones, tone_quantiles
from ...imaging.filters import blur, value_noise
from ...imaging.references import Style, cache_key, cached, limit_chroma
from ...imaging.sizes import Size, mean_side, resize, scale_size, size_of
from ...imaging.tiles import to_model_device
from ...pipeline.multiscale import scales
from ...pipeline.stages import Frame, Method
from ...runtime.devices import to_device
from ...runtime.progress import Progress, ticker
from ...runtime.seeds import stream
from ...settings.painting import Refining
from ..semantic_colour import Matcher
from .guides import Guides, guides_of
from .objective import Drawing, Objective
from .optimise import optimise_pyramid
from .projection import Projection
from .schedule import PASSES, WARM_START, Pass
from .strength import estimate_strength
from .target import Target, target_of

NOISE = 0.02  # added to the start, so that each seed lays other strokes
DRAWN = 0.3  # how far the start moves to the drawing, but for the photo's grain
CONTRAST = 0.2  # the deviation of a style's lightness that the rates suit
EVERY = 4  # steps between projections, at an effort of 1. Each softens, so effort adds none
MOSTLY_NEW = 0.6  # a key of which more is new does not start from the last


@dataclass(eq=False)
class RefineMethod(Method):
    style: Style
    vgg: Vgg
    dino: Dino | None
    settings: Refining
    strength: float | None
    bytes_per_pixel = 4000

    def __post_init__(self) -> None:
        self.effort, self.seed = self.settings.effort, self.settings.seed
        self.models = (self.vgg,)
        self.matcher = Matcher(self.style, self.dino, self.settings.match, self.seed)
        measure = partial(target_of, self.vgg, self.style)
        self.target = cached(measure, self.style, "target", self.vgg, most=8)

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        size = scales(size_of(frame.picture), frame.controls.stroke_size)[0]
        passes = PASSES if frame.newness > MOSTLY_NEW else WARM_START
        tick = ticker(progress, sum(map(self._steps, passes)))
        guides = guides_of(frame, size, self.style, self._target(frame, size, passes[-1]))
        painted, draft = self._start(frame, guides), guides.draft
        for each in passes:
            small = scale_size(size, each.size)
            start = to_model_device(resize(painted, small), self.models, tile)
            for picture in self._descend(frame, each, tile, start, guides.like(start)):
                tick(picture)
            painted = painted + resize((picture - start).to(painted), size)
        painted = frame.picture + resize(painted - draft, size_of(frame.picture))
        painted = limit_chroma(painted, self.style, frame.index)
        if (strength := estimate_strength(frame, self.style, self.strength)) >= 1:
            return painted
        painted = frame.picture.lerp(painted, strength)
        return match_tones(painted, frame.area, tone_quantiles(frame.picture, frame.area))

    def _target(self, frame: Frame, size: Size, each: Pass) -> Target:
        side = mean_side(size) * frame.controls.stroke_size
        target = self.target(*cache_key(self.style, frame.index, side), each.levels)
        return target.shaded_like(resize(frame.original, size, "bilinear"), frame.area)

    def _start(self, frame: Frame, guides: Guides) -> Tensor:
        photo, draft = guides.photo, guides.draft
        if frame.previous:
            carried = (resize(x, size_of(draft)) for x in frame.previous)
            return draft.lerp(*(to_device(x, draft) for x in carried))
        noise = NOISE * value_noise(draft, 8, stream(self.seed, "start"))
        drawn = DRAWN * guides.busy * blur(guides.drawing - draft, 1.2)
        return draft + self.matcher.shift(frame, photo, draft) + drawn + noise

    def _steps(self, each: Pass) -> int:
        return math.ceil(each.steps * self.effort)

    def _descend(
        self, frame: Frame, each: Pass, tile: int, start: Tensor, guides: Guides
    ) -> Iterator[Tensor]:
        target = self._target(frame, size_of(start), each)
        # Statistics settle in a few steps, so further ones are smaller, and go to the subject.
        longer, pixels = max(1, self.effort), target.pixels.to(start)
        content = longer**1.5 * self.settings.content
        drawing = Drawing(guides.drawing, content**0.5 * guides.closeness, each.sigma)
        weight = content * guides.care
        objective = Objective(
            self.vgg, target.texture, guides.photo, drawing, weight, frame.area, tile
        )
        random, every = stream(self.seed, "mend"), round(EVERY * longer)
        projection = Projection(target, guides, frame.area, each.coherence, tile, random)

        def project(picture: Tensor, steps_left: int) -> Tensor:
            return picture if steps_left % every else projection(picture)

        rate = each.rate / longer**0.5 * float((pixels.mean(0).std() / CONTRAST).clamp(0.5, 2))
        return optimise_pyramid(start, objective, project, each.bands, self._steps(each), rate)
