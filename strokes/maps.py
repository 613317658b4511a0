"""Maps of a photo that say how finely each place is painted."""

from typing import NamedTuple

from torch import Tensor

from ..imaging.colour.spaces import ramp
from ..imaging.controls import DEFAULT_LIKENESS
from ..imaging.filters import blur, dilate, guided_blur
from ..imaging.sizes import resize, size_of
from ..pipeline.guides import flat_mask, preserve_weight
from ..pipeline.stages import Frame

CARE_RANGE = 8  # the ratio of the errors that are let pass at a likeness of 0 and of 1
# The share of the marks that shows on a backdrop, on skin, and at full likeness.
FLAT_TEXTURE, SKIN_TEXTURE, KEPT_TEXTURE = 0.85, 0.55, 0.3
SKIN_EDGE = 0.2, 0.8  # the chances between which a mask rises
INKED, CALM = (0.02, 0.045), 0.01  # the contrast of thin lines, and the most of a plain ground
GROUND = 0.2, 0.45  # the share of plain ground around them


class StrokeMaps(NamedTuple):
    care: Tensor  # a `Painter`'s two maps
    texture: Tensor
    lettering: Tensor  # where the photo's own lines are kept
    flat: Tensor  # backdrops and clear skies
    skin: Tensor | None  # these two if there is a person, and faces are kept
    hair: Tensor | None


def stroke_maps(frame: Frame, photo: Tensor) -> StrokeMaps:
    """Make the maps from the frame's likeness, and from its `photo` at the first scale."""
    size, segments = size_of(frame.likeness), frame.features and frame.features.segments
    lettering = dilate(resize(_find_thin_lines(photo), size, "bilinear"), 1)
    if segments:
        lettering = lettering.maximum(ramp(resize(segments.lettering, size), 0.15, 0.6))
    lettering = lettering * ramp(frame.likeness, DEFAULT_LIKENESS / 2, DEFAULT_LIKENESS)
    likeness = frame.likeness + lettering * (1 - frame.likeness)
    texture = 1 - (1 - KEPT_TEXTURE) * preserve_weight(likeness, likeness)
    flat = flat_mask(photo)
    texture = texture.minimum(1 - (1 - FLAT_TEXTURE) * resize(flat, size, "bilinear"))
    skin = hair = None
    if segments and frame.controls.faces and segments.skin.max() > SKIN_EDGE[0]:
        small = resize(photo, size, "bilinear")
        skin, hair = _snap(segments.skin, small), _snap(segments.hair, small, 4)
        texture = texture.minimum(1 - (1 - SKIN_TEXTURE) * skin)
    care = CARE_RANGE ** (likeness - DEFAULT_LIKENESS)
    return StrokeMaps(care, texture, lettering, flat, skin, hair)


def _snap(mask: Tensor, photo: Tensor, reach: float = 1.5) -> Tensor:
    """Enlarge a soft `mask`, and move its edges onto the photo's."""
    mask = resize(mask, size_of(photo), "bilinear")
    return ramp(guided_blur(mask, photo.mean(1, keepdim=True), reach, 0.05), *SKIN_EDGE)


def _find_thin_lines(photo: Tensor) -> Tensor:
    """Find wires and small print, which unlike leaves or fur are thin lines on a plain ground."""
    lightness = photo.mean(1, keepdim=True)
    detail = lightness - blur(lightness, 1.5)
    slope = (blur(lightness, 1.5) - blur(lightness, 3)).abs()  # which a plain edge has more of
    thin = ramp(blur(detail.square() - 2 * slope.square(), 3).relu().sqrt(), *INKED)
    return thin * ramp(blur((blur(detail.abs(), 0.7) < CALM).float(), 10), *GROUND)
