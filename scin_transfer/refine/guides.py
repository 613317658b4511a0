"""The pictures and maps that lead a descent."""

from functools import partial
from typing import NamedTuple

from torch import Tensor

from ...imaging.colour.spaces import join, split
from ...imaging.filters import blur, dilate
from ...imaging.references import Style
from ...imaging.sizes import Size, resize, size_of
from ...pipeline.guides import preserve_weight
from ...pipeline.stages import Frame
from ...strokes.maps import stroke_maps
from ..luminance_target import luminance_target
from .target import Target

CARE_POWER = 1.2  # of the strokes' own map, which follows likeness
# The drawing's weight on a backdrop, on lettering and on black, and what a print adds to it.
GROUND, LETTERING, DARKS, PRINT = 0.22, 3, 3, 2.5
HAIR_HOLD, SKIN_HOLD, LIKENESS_HOLD = 0.4, 0.7, 0.8
RIM = 5  # px; a backdrop reaches so far past its flat part, or the rest would become a halo


class Guides(NamedTuple):
    """Each is [1, C, H, W]."""

    photo: Tensor
    draft: Tensor
    drawing: Tensor  # the photo's lights and darks in the painting's tones, with the draft's chroma
    closeness: Tensor  # the weight of keeping to the drawing: 1 on a subject of middle grey
    care: Tensor  # and that of keeping the photo's content
    busy: Tensor  # 0 on a backdrop
    hold: Tensor  # the share of the draft that stays. Descent would put grain on skin, and stain it

    def like(self, picture: Tensor) -> "Guides":
        return Guides._make(resize(x, size_of(picture)).clamp_min(0).to(picture) for x in self)


def guides_of(frame: Frame, size: Size, style: Style, target: Target) -> Guides:
    draft, photo = (resize(x, size).clamp(0, 1) for x in (frame.picture, frame.original))
    maps, enlarge = stroke_maps(frame, photo), partial(resize, size=size, mode="bilinear")
    flat = dilate(maps.flat, RIM)
    lightness, busy = luminance_target(photo, flat, frame, style, target.pixels, target.inked)
    lettering, kept = enlarge(maps.lettering), preserve_weight(frame.likeness, photo).sqrt()
    hold = LIKENESS_HOLD * kept.maximum(lettering * busy)
    for share, where in ((SKIN_HOLD, maps.skin), (HAIR_HOLD, maps.hair)):
        if where is not None:
            hold = hold.maximum(share * enlarge(where))
    care = enlarge(maps.care) ** CARE_POWER
    closeness = busy.clamp_min(GROUND).maximum(LETTERING * lettering)
    closeness = closeness * DARKS / (1 + (DARKS - 1) * 2 * blur(lightness, 8))
    closeness = (closeness + PRINT * target.inked) * care.sqrt()
    drawing = join(lightness, split(draft)[1])
    return Guides(photo, draft, drawing, closeness, care, busy, hold)
