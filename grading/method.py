"""A grade changes colour alone: it takes each pixel through a 3D lookup table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

from torch import Tensor, nn

from ..imaging.colour.lut import apply_lut, identity_lut
from ..imaging.colour.spaces import Grade
from ..imaging.controls import Controls
from ..imaging.masks import Masks, group_by_region, item
from ..imaging.references import Reference
from ..pipeline.core import Pipeline
from ..pipeline.stages import Frame, Layer, Method, Stage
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
    region: Masks | None


def grader(
    styles: Sequence[Reference | Words],
    strength: float,
    controls: Controls,
    models: Sequence[nn.Module],
) -> Pipeline:
    """Build the pipeline of a grade. `models` are those that read the words."""
    layers = [
        Layer(GradeMethod(mix, strength, models), region, sum(each.weight for each in mix))
        for mix, region in group_by_region((each, each.region) for each in styles if each.weight)
    ]
    batches = [("styles", each.pictures) for each in styles if isinstance(each, Reference)]
    return Pipeline([Stage(layers if strength else [], local=False)], controls, batches)


@dataclass(eq=False)
class GradeMethod(Method):
    styles: Sequence[Reference | Words]
    strength: float
    models: Sequence[nn.Module]
    pointwise, bytes_per_pixel = True, 0

    def __post_init__(self) -> None:
        paintings = (each.pictures for each in self.styles if isinstance(each, Reference))
        self.changing = any(len(pictures) > 1 for pictures in paintings)
        self._usual_table = lru_cache(1)(partial(self.table, None))

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        photo, faces = frame.picture.cpu(), frame.controls.faces
        # One table for all makes a series match, and holds a clip steady.
        if frame.controls.frames == "independent" or frame.controls.keyframes:
            table = self.table(colours_of(photo, frame.area), frame.index, faces)
        else:
            table = self._usual_table(frame.index * self.changing, faces)
        progress(1, 1, graded := apply_lut(photo, table))
        return graded.to(frame.picture)

    def table(self, own: Tensor | None, index: int, faces: bool) -> Tensor:
        """Compute the LUT for a photo whose colours are `own`, or for a typical photo."""
        own = usual_colours() if own is None else own
        total = sum(style.weight for style in self.styles)
        mix = [(each.weight / total, _palette(each, own, index)) for each in self.styles]

        def step(colours: Tensor, amount: float) -> Tensor:
            changes = (share * (each.recolouring(colours) - colours) for share, each in mix)
            return colours + amount * sum(changes) if amount > 0 else colours

        def recolouring(colours: Tensor) -> Tensor:
            """Beyond 1 it grades again. Going straight on would pass grey, and turn hues over."""
            return step(step(colours, min(self.strength, 1)), self.strength - 1)

        knots = identity_lut(KNOTS)
        skin = faces * sum(share * each.colourful for share, each in mix) * min(self.strength, 1)
        graded = with_skin(recolouring, as_colours(knots.flatten(2)[None]), skin)
        return as_picture(graded).reshape(knots.shape)


def _palette(style: Reference | Words, own: Tensor, index: int) -> Palette:
    if isinstance(style, Words):
        return palette_by(style.grade_for(as_picture(own)))
    return palette_of(colours_of(item(style.pictures, index)), own)
