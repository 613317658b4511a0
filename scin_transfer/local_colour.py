"""A thing's local colour is its own: a yellow dog stays the yellowest thing in a blue painting.

The studio network deals out a palette by texture, so its result is moved towards a colour grade.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..grading.transfer import as_colours, as_picture, colours_of, palette_of
from ..imaging.colour.spaces import join, split
from ..imaging.filters import joint_bilateral_upsample
from ..imaging.masks import item
from ..imaging.references import Style, cached, style_index
from ..imaging.sizes import resize, scale_size, shrink, size_of
from ..imaging.statistics import mean_and_deviation, tokens
from ..pipeline.stages import Frame
from ..runtime.devices import to_device
from .network.normalisation import as_map

CELLS = 32
LIGHTNESS, CHROMA = 0.25, 0.5  # how far each goes to the grade's
FLOOR = 0.02  # the least deviation, so that noise in a plain picture is not stretched
GUIDE = 0.4  # the share of the picture's size at which the shift follows its edges
SIGMAS = 0.06, 0.1  # of the upsampling: in space, as a share of the side, and in colour


@dataclass(eq=False)
class LocalColours:
    style: Style
    amount: float  # how far the pictures are stylized

    def __post_init__(self) -> None:
        self.colours = cached(self._sample_colours, self.style, "colours")

    def _sample_colours(self, index: int) -> list[Tensor]:
        return [colours_of(item(each.pictures, index)) for each in self.style]

    def shift(self, frame: Frame, picture: Tensor, painted: Tensor, drawn: float) -> Tensor:
        """Return the colour shift to add to `painted`, the stylized `picture`.

        As far as the style is `drawn`, tones are left alone, so that its paper stays clean.
        """
        graded = to_device(self._graded_cells(frame, picture), painted)
        before = resize(painted, size_of(graded), "bilinear")
        lightness, chroma = split(self.amount * (graded - before))
        after = before + join(LIGHTNESS * (1 - drawn) * lightness, CHROMA * chroma)
        shift = _with_moments(after, before, frame.area) - before
        small = resize(picture, scale_size(size_of(picture), GUIDE), "bilinear")
        return resize(joint_bilateral_upsample(shift, small, *SIGMAS), size_of(picture), "bilinear")

    def _graded_cells(self, frame: Frame, picture: Tensor) -> Tensor:
        small = shrink(picture, 2 * CELLS).cpu()
        own, cells = colours_of(small, frame.area), shrink(small, CELLS)
        graded = (1 - self.amount) * cells
        targets = self.colours(style_index(self.style, frame.index))
        for each, target in zip(self.style, targets, strict=True):
            colours = as_picture(palette_of(target, own).recolouring(as_colours(cells)))
            graded += self.amount * each.weight * colours.reshape(cells.shape)
        return graded


def _with_moments(picture: Tensor, like: Tensor, area: Tensor | None) -> Tensor:
    """Restore the mean and the deviation of lightness and chroma, which a blend dulls."""
    planes = [torch.cat(split(x), dim=1) for x in (picture, like)]
    ours, theirs = (mean_and_deviation(tokens(x, area), FLOOR) for x in planes)
    gain = (theirs[1] / ours[1]).clamp_min(1)
    matched = as_map((tokens(planes[0]) - ours[0]) * gain + theirs[0], picture)
    return join(matched[:, :1], matched[:, 1:])
