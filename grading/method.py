"""Colour alone: the method that looks each pixel up in a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, cast

from torch import Tensor, nn

from ..imaging.colour.lut import apply_lut, identity_lut
from ..imaging.colour.spaces import Grade
from ..imaging.controls import Controls
from ..imaging.masks import group_by_region, item
from ..imaging.references import Reference
from ..imaging.sizes import Size
from ..pipeline.core import Pipeline
from ..pipeline.frame import Frame, FrameInputs, Layer, Stage
from ..runtime.progress import Progress
from .transfer import (
    Palette,
    as_colours,
    as_picture,
    colours_of,
    palette_by,
    palette_of,
    usual_colours,
    with_skin,
)

KNOTS = 33


class Words(NamedTuple):
    grade_for: Callable[[Tensor], Grade]  # from a picture to the grade that the words ask of it
    weight: float
    region: Tensor | None


def grader(
    styles: Sequence[Reference | Words],
    strength: float,
    controls: Controls,
    models: Sequence[nn.Module],
) -> Pipeline:
    """A function from pictures to graded ones. `models` are those that read the words."""
    layers = [
        Layer(GradeMethod(mix, strength, models), region, sum(each.weight for each in mix))
        for mix, region in group_by_region((each, each.region) for each in styles if each.weight)
    ]
    batches = [("styles", each.pictures) for each in styles if isinstance(each, Reference)]
    return Grading([Stage(layers if strength else [])], controls, batches)


class Grading(Pipeline):
    """One table makes a series match and holds a clip steady, so no frame needs another."""

    def take(self, picture: Tensor, index: int = 0, original: Tensor | None = None) -> FrameInputs:
        take = super().take(picture, index, original)
        if self.controls.keyframes:  # which only a sequence can spread
            return take
        controls = replace(self.controls, frames="independent", seamless=False)
        if self.controls.frames != "independent":
            layers = [x._replace(method=cast(GradeMethod, x.method).shared) for x in self.layers]
            take = replace(take, stages=[Stage(layers)] if layers else [])
        return replace(take, controls=controls)


@dataclass(eq=False)
class GradeMethod:
    styles: Sequence[Reference | Words]
    strength: float
    models: Sequence[nn.Module]
    fitted: bool = True  # to each photo; else to the `usual_colours`

    def __post_init__(self) -> None:
        paintings = (each.pictures for each in self.styles if isinstance(each, Reference))
        self.changing = any(len(pictures) > 1 for pictures in paintings)
        self._usual_table = lru_cache(1)(partial(self.table, None))

    @cached_property
    def shared(self) -> "GradeMethod":
        return replace(self, fitted=False)

    def working_memory(self, size: Size, controls: Controls) -> int:
        return 0

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        photo, faces = frame.picture.cpu(), frame.controls.faces
        if self.fitted:
            table = self.table(colours_of(photo, frame.area), frame.index, faces)
        else:
            table = self._usual_table(frame.index * self.changing, faces)
        progress(1, 1, graded := apply_lut(photo, table))
        return graded.to(frame.picture)

    def table(self, own: Tensor | None, index: int, faces: bool) -> Tensor:
        """For a photo whose `colours_of` are `own`, or for any photo."""
        own = usual_colours() if own is None else own
        total = sum(style.weight for style in self.styles)
        mix = [(each.weight / total, _palette(each, own, index)) for each in self.styles]

        def step(colours: Tensor, amount: float) -> Tensor:
            changes = (share * (each.recolouring(colours) - colours) for share, each in mix)
            return colours + amount * sum(changes) if amount > 0 else colours

        def recolouring(colours: Tensor) -> Tensor:
            """Beyond 1 it grades again. Going straight on would pass grey, and turn hues over."""
            return step(step(colours, min(self.strength, 1)), self.strength - 1)

        knots, skin = (
            identity_lut(KNOTS),
            faces * sum(share * each.colourful for share, each in mix),
        )
        graded = with_skin(
            recolouring, as_colours(knots.flatten(2)[None]), skin * min(self.strength, 1)
        )
        return as_picture(graded).reshape(knots.shape)


def _palette(style: Reference | Words, own: Tensor, index: int) -> Palette:
    if isinstance(style, Words):
        return palette_by(style.grade_for(as_picture(own)))
    return palette_of(colours_of(item(style.pictures, index)), own)
