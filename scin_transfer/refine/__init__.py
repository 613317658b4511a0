"""Refinement is our neural style transfer: it optimises a draft's pixels from coarse to fine."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...backbones.dino import Dino
from ...backbones.store import DINO, ModelStore
from ...backbones.vgg import Vgg
from ...imaging.colour.transfer import match_tones, tone_quantiles
from ...imaging.controls import DEFAULT_LIKENESS, Controls
from ...imaging.filters import value_noise
from ...imaging.references import Style, cache_key, limit_chroma
from ...imaging.sizes import Size, mean_side, resize, scale_size, size_of
from ...imaging.tiles import Box, stack_tiles, stitch, tile_groups, to_model_device
from ...pipeline.core import Pipeline
from ...pipeline.frame import Frame
from ...pipeline.guides import flat_mask, preserve_weight
from ...pipeline.multiscale import coarse_to_fine, most_pixels, scales
from ...runtime.devices import to_device
from ...runtime.progress import Progress, ticker
from ...runtime.seeds import stream
from ..postprocess.luminance_target import PRINT_BLEND, LuminanceTarget, luminance_target
from ..settings import Refining
from .objective import LossTargets, Objective, Photo
from .optimise import EVERY, Projection, face_colour_weight, match_style_histogram, optimise_pyramid
from .target import Target, semantic_pca, target_of

LIKENESS_RANGE = 12  # the ratio of the photo's weights at a likeness of 1 and of 0
SEMANTIC_WEIGHT = 0.35  # at a match of 1, what like DINOv2 tokens add to two patches' cosine
DETAIL_POWER = 0.8  # the effort to this power is a `Photo`'s detail weight
DRAWN = 0.2  # how far a draft first moves to the luminance target; a print's goes all the way
NOISE = 0.03  # added to the start, so that each seed lays other strokes
CONTRAST = 0.2  # the deviation of a style's lightness that the rates suit
NEAR, FULL = 0.01, 0.8  # tones that count as equal, and how far those of a full draft go at least
BYTES_PER_PIXEL = 4000
COST = 35  # in passes of SCIN


class Pass(NamedTuple):
    size: float  # as a share of the scale's
    steps: int
    rate: float
    levels: int = 5  # of VGG


FIRST = (Pass(0.25, 18, 0.02), Pass(0.5, 24, 0.02), Pass(1, 14, 0.015))
WARM_START = (Pass(0.5, 8, 0.005), Pass(1, 8, 0.012))  # for a key that starts from the last
MOSTLY_NEW = 0.6  # unless more of it is new than this
FINER = Pass(1, 6, 0.012, levels=3)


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
    chosen = replace(chosen, effort=effort * (1 if strength is None else min(1, strength)))
    needs_dino = chosen.effort and (chosen.match or controls.faces)
    dino = ModelStore.beside(vgg).get(DINO, dino) if needs_dino else None
    method = partial(RefineMethod, vgg=vgg, dino=dino, settings=chosen, strength=strength)
    return Pipeline.of_references(style, method, controls, dino, math.ceil(COST * chosen.effort))


@dataclass(eq=False)
class RefineMethod:
    style: Style
    vgg: Vgg
    dino: Dino | None
    settings: Refining
    strength: float | None
    pointwise = False

    def __post_init__(self) -> None:
        self.effort, self.seed = self.settings.effort, self.settings.seed
        self.models, dino = (self.vgg,), self.dino if self.settings.match else None
        self.target = lru_cache(maxsize=8)(partial(target_of, self.vgg, dino, self.style))

    def working_memory(self, size: Size, controls: Controls) -> int:
        return BYTES_PER_PIXEL * most_pixels(size, controls.stroke_size)

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        sizes = scales(size_of(frame.picture), frame.controls.stroke_size)
        first = FIRST if frame.newness > MOSTLY_NEW else WARM_START
        finer = [FINER for size in sizes[1:] for _ in tile_groups(size, tile)]
        tick = ticker(progress, sum(map(self._steps, [*first, *finer])))
        photo = resize(frame.original, sizes[0]).clamp(0, 1)
        pixels = self._target(frame, sizes[0], FIRST[-1]).pixels.to(photo)
        drawing = luminance_target(photo, flat_mask(photo), frame, self.style, pixels)

        def paint(scale: int, draft: Tensor) -> Tensor:
            if scale:
                groups = tile_groups(size_of(draft), tile)
                parts = (
                    x
                    for group in groups
                    for x in self._finer(frame, draft, group, drawing, tile, tick)
                )
                return stitch([box for group in groups for box in group], parts)
            draft = self._start(frame, draft, drawing)
            change = torch.zeros_like(draft)
            for each in first:
                source = resize(draft, scale_size(size_of(draft), each.size))
                start = source + resize(change, size_of(source))
                target = self._target(frame, size_of(start), each)
                for picture in self._optimise(frame, start, target, drawing, each, tile):
                    tick(picture)
                change = picture.to(source) - source
            return draft + change

        painted = coarse_to_fine(frame.picture, sizes, paint, frame.likeness)
        painted = match_style_histogram(
            painted, frame.area, drawing, preserve_weight(frame.likeness, painted)
        )
        painted = limit_chroma(painted, self.style, frame.index)
        strength = (
            self._estimate_strength(frame, drawing) if self.strength is None else self.strength
        )
        if strength >= 1:
            return painted
        painted = torch.lerp(frame.picture, painted, strength)
        return match_tones(painted, frame.area, tone_quantiles(frame.picture, frame.area))

    def _estimate_strength(self, frame: Frame, drawing: LuminanceTarget) -> float:
        """Estimate how far the draft's tones have gone from the photo's to the style's."""
        if frame.picture is frame.original:
            return 1
        photo, draft = (
            tone_quantiles(x, frame.area).cpu() for x in (frame.original, frame.picture)
        )
        style = torch.stack(
            [each.weight * tone_quantiles(*each.sample(frame.index, 128)) for each in self.style]
        ).sum(0)
        drawn = tone_quantiles(drawing.lightness.expand(-1, 3, -1, -1), frame.area).cpu()
        style = torch.lerp(style, drawn, PRINT_BLEND * float(drawing.ink))
        gone, whole = ((x - photo)[0].square().mean(1) + NEAR**2 for x in (draft, style))
        # With kept colours, only the lightness goes.
        return float(max(gone[0] / whole[0], gone.sum() / whole.sum())) ** 0.5 / FULL

    def _steps(self, each: Pass) -> int:
        return math.ceil(each.steps * self.effort)

    def _target(self, frame: Frame, size: Size, each: Pass) -> Target:
        side = mean_side(size) * frame.controls.stroke_size
        return self.target(*cache_key(self.style, frame.index, side, each is FINER), each.levels)

    def _start(self, frame: Frame, draft: Tensor, drawing: LuminanceTarget) -> Tensor:
        hold = preserve_weight(frame.likeness, draft)
        noise = NOISE * value_noise(draft, 8, stream(self.seed, "start")) * (1 - hold)
        drawn = DRAWN * (1 - face_colour_weight(hold, drawing))
        draft = drawing.over(draft, drawn + (1 - drawn) * drawing.ink) + noise
        if frame.previous is None:
            return draft
        return torch.lerp(
            draft, *(to_device(resize(x, size_of(draft)), draft) for x in frame.previous)
        )

    def _finer(
        self,
        frame: Frame,
        draft: Tensor,
        tiles: Sequence[Box],
        drawing: LuminanceTarget,
        tile: int,
        tick: Callable[[Tensor], None],
    ) -> Sequence[Tensor]:
        """Refine some tiles of `draft` as one picture. A whole print would fill the memory."""
        size = size_of(draft)
        area = (
            None if frame.area is None else stack_tiles(resize(frame.area, size, "bilinear"), tiles)
        )
        if area is not None and not area.any():
            return [draft[box] for box in tiles]
        likeness = stack_tiles(resize(frame.likeness, size, "bilinear"), tiles)
        frame, target = (
            replace(frame, area=area, likeness=likeness),
            self._target(frame, size, FINER),
        )
        for picture in self._optimise(
            frame, stack_tiles(draft, tiles), target, drawing, FINER, tile
        ):
            tick(picture if len(tiles) == 1 else draft)
        return picture.to(draft).chunk(len(tiles), dim=2)

    def _optimise(
        self,
        frame: Frame,
        start: Tensor,
        target: Target,
        drawing: LuminanceTarget,
        each: Pass,
        tile: int,
    ) -> Iterator[Tensor]:
        size, start = size_of(start), to_model_device(start, self.models, tile)
        photo = None
        if each is not FINER:  # of a finer scale only the finest strokes are kept
            weight = self.settings.content * LIKENESS_RANGE ** (
                frame.likeness.to(start) - DEFAULT_LIKENESS
            )
            semantics = None
            if frame.features and target.axes is not None:
                semantics = (
                    SEMANTIC_WEIGHT
                    * self.settings.match
                    * semantic_pca(frame.features.tokens, target.axes)
                )
            original, detail_weight = (
                resize(frame.original, size).to(start),
                max(1, self.effort) ** DETAIL_POWER,
            )
            photo = Photo(original, weight, drawing.like(start), semantics, detail_weight)
        targets = LossTargets(target, size, frame.area, photo)
        objective = Objective(self.vgg, targets, tile, stream(self.seed, "objective"))
        hold, every = preserve_weight(frame.likeness, start), round(EVERY * max(1, self.effort))
        project = Projection(targets, start, hold, every, tile, stream(self.seed, "mend"))
        rate = each.rate * float((drawing.pixels.mean(0).std() / CONTRAST).clamp(0.8, 2))
        return optimise_pyramid(start, objective, project, self._steps(each), rate)
