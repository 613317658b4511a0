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
from ...imaging.filters import dilate, value_noise
from ...imaging.references import Style, cache_key, cached, limit_chroma
from ...imaging.sizes import Size, mean_side, resize, scale_size, size_of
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
from ..luminance_target import HATCHING_TEST, luminance_target, posterisation, resample_tones
from ..semantic_colour import Matcher
from .objective import Drawing, Objective
from .optimise import EVERY, Projection, optimise_pyramid
from .schedule import BROAD, FINE, PASSES, WARM_START, Pass
from .strength import estimate_strength
from .target import Target, target_of

LIKENESS_RANGE = 12  # the ratio of the photo's weights at a likeness of 1 and of 0
NOISE = 0.02  # added to the start, so that each seed lays other strokes
CONTRAST = 0.2  # the deviation of a style's lightness that the rates suit
SKIN_HOLD, LIKENESS_HOLD = 0.7, 0.8  # the shares of the draft that stay there
DRAWN = 0.3  # how far the start moves to the drawing
# The drawing's weight on a backdrop, and what a print adds to it, where it is 1 elsewhere.
GROUND, PRINT = 0.22, 2.5
RIM = 5  # px; a backdrop reaches so far past its flat part, or this would be drawn as a halo
COHERENCE = 0.35  # of the passes that are enlarged
MOSTLY_NEW = 0.6  # a key of which more is new does not start from the last
COST = 10  # in passes of SCIN


class Guides(NamedTuple):
    """Pictures and maps [1, C, H, W] that lead the descent."""

    photo: Tensor
    draft: Tensor
    drawing: Tensor  # the photo's lights and darks, in the painting's tones
    busy: Tensor  # 0 on a backdrop
    hold: Tensor  # the share of the draft that stays. Descent would put grain on skin, and stain it
    weight: Tensor  # of keeping the photo's content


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
        guides = self._guides(frame, size)
        painted, draft = self._start(frame, guides), guides.draft
        for each in passes:
            small = scale_size(size, each.size)
            start = to_model_device(resize(painted, small), self.models, tile)
            reduced = Guides(*(resize(x, small).clamp_min(0).to(start) for x in guides))
            for picture in self._descend(frame, each, tile, start, reduced):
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
        return self.target(*cache_key(self.style, frame.index, side), each.levels)

    def _guides(self, frame: Frame, size: Size) -> Guides:
        draft, photo = (resize(x, size).clamp(0, 1) for x in (frame.picture, frame.original))
        maps, enlarge = stroke_maps(frame, photo), partial(resize, size=size, mode="bilinear")
        pixels = self._target(frame, size, PASSES[-1]).pixels.to(photo)
        target = luminance_target(photo, dilate(maps.flat, RIM), frame, self.style, pixels)
        kept = preserve_weight(frame.likeness, photo).sqrt().maximum(enlarge(maps.lettering))
        hold = LIKENESS_HOLD * kept
        if maps.skin is not None:
            hold = hold.maximum(SKIN_HOLD * enlarge(maps.skin))
        weight = self.settings.content * LIKENESS_RANGE ** (frame.likeness - DEFAULT_LIKENESS)
        return Guides(photo, draft, *target, hold, enlarge(weight))

    def _start(self, frame: Frame, guides: Guides) -> Tensor:
        photo, draft = guides.photo, guides.draft
        if frame.previous:
            carried = (resize(x, size_of(draft)) for x in frame.previous)
            return draft.lerp(*(to_device(x, draft) for x in carried))
        noise = NOISE * value_noise(draft, 8, stream(self.seed, "start"))
        drawn = DRAWN * guides.busy * (guides.drawing - draft.mean(1, keepdim=True))
        return draft + self.matcher.shift(frame, photo, draft) + drawn + noise

    def _steps(self, each: Pass) -> int:
        return math.ceil(each.steps * self.effort)

    def _descend(
        self, frame: Frame, each: Pass, tile: int, start: Tensor, guides: Guides
    ) -> Iterator[Tensor]:
        texture, pixels, bank = self._target(frame, size_of(start), each)
        # Statistics settle in a few steps, so further ones are smaller, and go to the subject.
        longer, pixels = max(1, self.effort), pixels.to(start)
        weight, printed = longer**1.5 * guides.weight, posterisation(pixels)
        closeness = weight.sqrt() * (GROUND + (1 - GROUND) * guides.busy + PRINT * printed)
        drawing = Drawing(guides.drawing, closeness, sigma=each.size)
        objective = Objective(self.vgg, texture, guides.photo, drawing, weight, frame.area, tile)
        bands, coherence = (FINE, 0) if each.size == 1 else (BROAD, COHERENCE)
        project = Projection(
            bank,
            guides.draft,
            guides.hold,
            guides.busy,
            resample_tones(pixels, printed, guides.photo.mean()),
            posterisation(pixels, HATCHING_TEST),
            frame.area,
            coherence,
            round(EVERY * longer),
            tile,
            stream(self.seed, "mend"),
        )
        rate = each.rate / longer**0.5 * float((pixels.mean(0).std() / CONTRAST).clamp(0.5, 2))
        return optimise_pyramid(start, objective, project, bands, self._steps(each), rate)
