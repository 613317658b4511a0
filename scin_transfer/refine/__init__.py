"""Refinement is our neural style transfer: it optimises a draft's pixels at its first scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor

from ...backbones.dino import Dino
from ...backbones.store import DINO, ModelStore
from ...backbones.vgg import Vgg
from ...imaging.colour.transfer import match_tones, tone_quantiles
from ...imaging.controls import DEFAULT_LIKENESS, Controls
from ...imaging.filters import value_noise
from ...imaging.references import Style, cache_key, cached, limit_chroma
from ...imaging.sizes import mean_side, resize, scale_size, size_of
from ...imaging.tiles import to_model_device
from ...pipeline.core import Pipeline
from ...pipeline.guides import preserve_weight
from ...pipeline.multiscale import scales
from ...pipeline.stages import Frame, Method
from ...runtime.devices import to_device
from ...runtime.progress import Progress, ticker
from ...runtime.seeds import stream
from ...runtime.settings import values_of
from ...settings.painting import Refining
from ...strokes.enlarge import enlarged
from ...strokes.maps import stroke_maps
from ..postprocess.luminance_target import posterisation, resample_tones
from ..semantic_colour import Matcher
from .objective import Objective
from .optimise import EVERY, Projection, optimise_pyramid
from .strength import estimate_strength
from .target import target_of

LIKENESS_RANGE = 12  # the ratio of the photo's weights at a likeness of 1 and of 0
NOISE = 0.02  # added to the start, so that each seed lays other strokes
CONTRAST = 0.2  # the deviation of a style's lightness that the rates suit
# The share of the draft that stays on skin, on a backdrop and at full likeness.
SKIN_HOLD, FLAT_HOLD, LIKENESS_HOLD = 0.7, 0.5, 0.8
COST = 10  # in passes of SCIN


class Pass(NamedTuple):
    size: float  # as a share of the first scale's
    steps: int
    rate: float


PASSES = Pass(0.5, 12, 0.02), Pass(1, 5, 0.016)
WARM_START = Pass(0.5, 5, 0.005), Pass(1, 4, 0.01)  # for a key that starts from the last
MOSTLY_NEW = 0.6  # unless more of it is new than this


def refiner(
    style: Style,
    vgg: Vgg,
    effort: float = Refining.effort,
    content: float = Refining.content,
    controls: Controls = Controls(),
    *,
    dino: Dino | None = None,
    strength: float | None = None,
    **settings: Any,
) -> Pipeline:
    """Build the pipeline that refines drafts, with `Refining`'s settings.

    Call it with `originals=`, the drafts' photos. A weak draft stays weak: its `strength` is
    estimated from its tones, unless it is given.
    """
    chosen = Refining(effort=effort, content=content, **settings)
    paint = refinement(style, vgg, chosen, controls, dino, strength)
    return enlarged(paint, style, partial(estimate_strength, known=strength), chosen.seed)


def refinement(
    style: Style,
    vgg: Vgg,
    settings: Refining,
    controls: Controls,
    dino: Dino | None,
    strength: float | None,
) -> Pipeline:
    """Build the one stage of `refiner` that works at the first scale."""
    effort = settings.effort * (1 if strength is None else min(1, strength))
    needs_dino = effort and (settings.match or controls.faces)
    dino = ModelStore.beside(vgg).get(DINO, dino) if needs_dino else None
    chosen = replace(Refining(**values_of(settings, Refining)), effort=effort)
    method = partial(RefineMethod, vgg=vgg, dino=dino, settings=chosen, strength=strength)
    return Pipeline.of_references(style, method, controls, dino, math.ceil(COST * effort))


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
        draft, photo = (resize(x, size).clamp(0, 1) for x in (frame.picture, frame.original))
        painted, hold = self._start(frame, draft, photo), self._hold(frame, photo)
        for each in passes:
            small = scale_size(size, each.size)
            start = to_model_device(resize(painted, small), self.models, tile)
            maps = resize(photo, small), resize(draft, small), resize(hold, small, "bilinear")
            for picture in self._descend(frame, each, tile, start, *(x.to(start) for x in maps)):
                tick(picture)
            painted = painted + resize((picture - start).to(painted), size)
        painted = frame.picture + resize(painted - draft, size_of(frame.picture))
        painted = limit_chroma(painted, self.style, frame.index)
        if (strength := estimate_strength(frame, self.style, self.strength)) >= 1:
            return painted
        painted = frame.picture.lerp(painted, strength)
        return match_tones(painted, frame.area, tone_quantiles(frame.picture, frame.area))

    def _start(self, frame: Frame, draft: Tensor, photo: Tensor) -> Tensor:
        if frame.previous:
            carried = (resize(x, size_of(draft)) for x in frame.previous)
            return draft.lerp(*(to_device(x, draft) for x in carried))
        noise = NOISE * value_noise(draft, 8, stream(self.seed, "start"))
        return draft + self.matcher.shift(frame, photo, draft) + noise

    def _hold(self, frame: Frame, photo: Tensor) -> Tensor:
        """Map how much of the draft stays. Descent would put grain on skin, and stain it."""
        maps = stroke_maps(frame, photo)
        hold = LIKENESS_HOLD * preserve_weight(frame.likeness, photo).sqrt()
        held = (LIKENESS_HOLD, maps.lettering), (FLAT_HOLD, maps.flat), (SKIN_HOLD, maps.skin)
        for share, where in held:
            if where is not None:
                hold = hold.maximum(share * resize(where, size_of(photo), "bilinear"))
        return hold

    def _steps(self, each: Pass) -> int:
        return math.ceil(each.steps * self.effort)

    def _descend(
        self,
        frame: Frame,
        each: Pass,
        tile: int,
        start: Tensor,
        photo: Tensor,
        draft: Tensor,
        hold: Tensor,
    ) -> Iterator[Tensor]:
        side = mean_side(size_of(start)) * frame.controls.stroke_size
        textures, pixels, bank = self.target(*cache_key(self.style, frame.index, side))
        # Statistics settle in a few steps, so further ones are smaller, and go to the subject.
        longer, pixels = max(1, self.effort), pixels.to(start)
        likeness = LIKENESS_RANGE ** (frame.likeness - DEFAULT_LIKENESS)
        weight = longer**1.5 * self.settings.content * likeness
        objective = Objective(self.vgg, textures, photo, draft, weight, frame.area, tile)
        tones = resample_tones(pixels, posterisation(pixels), photo.mean())
        every, random = round(EVERY * longer), stream(self.seed, "mend")
        project = Projection(bank, photo, draft, hold, tones, frame.area, every, tile, random)
        rate = each.rate / longer**0.5 * float((pixels.mean(0).std() / CONTRAST).clamp(0.5, 2))
        return optimise_pyramid(start, objective, project, self._steps(each), rate)
