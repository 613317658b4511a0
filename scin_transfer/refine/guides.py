"""The pictures and maps that lead a descent."""

from functools import partial
from typing import NamedTuple

from torch import Tensor

from ...imaging.controls import DEFAULT_LIKENESS
from ...imaging.filters import dilate
from ...imaging.references import Style
from ...imaging.sizes import Size, resize, size_of
from ...pipeline.guides import preserve_weight
from ...pipeline.stages import Frame
from ...strokes.maps import stroke_maps
from ..luminance_target import luminance_target

LIKENESS_RANGE = 12  # the ratio of the photo's weights at a likeness of 1 and of 0
HAIR_HOLD, SKIN_HOLD, LIKENESS_HOLD = 0.4, 0.7, 0.8
RIM = 5  # px; a backdrop reaches so far past its flat part, or the rest would become a halo


class Guides(NamedTuple):
    """Each is [1, C, H, W]."""

    photo: Tensor
    draft: Tensor
    drawing: Tensor  # the photo's lights and darks, in the painting's tones
    busy: Tensor  # 0 on a backdrop
    hold: Tensor  # the share of the draft that stays. Descent would put grain on skin, and stain it
    likeness: Tensor  # the factor on keeping the photo

    def like(self, picture: Tensor) -> "Guides":
        return Guides._make(resize(x, size_of(picture)).clamp_min(0).to(picture) for x in self)


def guides_of(frame: Frame, size: Size, style: Style, pixels: Tensor) -> Guides:
    """Make the guides at `size`, for a `style` with `pixels` [3, N]."""
    draft, photo = (resize(x, size).clamp(0, 1) for x in (frame.picture, frame.original))
    maps, enlarge = stroke_maps(frame, photo), partial(resize, size=size, mode="bilinear")
    target = luminance_target(photo, dilate(maps.flat, RIM), frame, style, pixels.to(photo))
    hold = LIKENESS_HOLD * preserve_weight(frame.likeness, photo).sqrt()
    held = (LIKENESS_HOLD, maps.lettering), (SKIN_HOLD, maps.skin), (HAIR_HOLD, maps.hair)
    for share, where in held:
        if where is not None:
            hold = hold.maximum(share * enlarge(where))
    likeness = enlarge(LIKENESS_RANGE ** (frame.likeness - DEFAULT_LIKENESS))
    return Guides(photo, draft, target.lightness, target.busy, hold, likeness)
