"""The colours that several lay-ins start from."""

from torch import Tensor

from ...imaging.colour.spaces import fit_gamut, join, ramp, split
from ...imaging.filters import guided_blur
from ..abstraction import abstract
from ..maps import StrokeMaps

INK, PAPER = 0.06, 0.96


def clean_planes(photo: Tensor, maps: StrokeMaps) -> Tensor:
    care, smooth = maps.care, guided_blur(photo, photo.mean(1, keepdim=True), 3, 0.07)
    return abstract(photo.lerp(smooth, 1 / care), 1.3 / care[0, 0].sqrt())


def heighten(photo: Tensor, maps: StrokeMaps) -> Tensor:
    """Lighten the shadows and raise the chroma, that of pale colours most, and of skin least."""
    lightness, chroma = split(photo)
    chroma = guided_blur(chroma, lightness, 4, 0.05)
    gain = 1 + 0.2 / (chroma.square().sum(1, keepdim=True).sqrt() + 0.1)
    vivid = fit_gamut(join(lightness.relu() ** 0.8, gain * chroma))
    return photo.lerp(vivid, ramp(maps.texture, 0.25, 0.85))


def grey_if(photo: Tensor, painted: Tensor) -> Tensor:
    """Take the colour out of `painted`, if `photo` has none."""
    coloured = ramp(split(photo)[1].abs().mean(), 0, 0.01)
    return painted.mean(1, keepdim=True).lerp(painted, coloured)
