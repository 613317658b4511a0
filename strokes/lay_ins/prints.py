"""Lay-ins of flat colour and keylines."""

import math

import torch
from torch import Tensor

from ...imaging.colour.spaces import ramp, split
from ...imaging.filters import blur, value_noise
from ...imaging.orientation import pixel_centres
from ...imaging.sizes import resize, size_of
from ...runtime.devices import to_device
from ...runtime.seeds import stream
from ..abstraction import line_strength, outlines, posterise
from ..maps import StrokeMaps
from .palette import INK, clean_planes, grey_if, heighten

OUTLINED = 0.012, 0.024  # the line strengths that give no ink, and full ink
DOT = 4.5  # the pitch of a halftone screen
MIXING = 0.003  # a pigment that is further than the nearest by this squared distance barely prints
PIGMENTS = torch.tensor(
    [
        (0.1, 0.1, 0.13),  # soot
        (0.13, 0.25, 0.42),  # Prussian blue
        (0.45, 0.6, 0.66),  # and thinned
        (0.3, 0.42, 0.32),  # green
        (0.6, 0.66, 0.48),  # and thinned
        (0.17, 0.2, 0.28),  # indigo
        (0.45, 0.35, 0.28),  # brown
        (0.78, 0.32, 0.22),  # vermilion
        (0.86, 0.7, 0.38),  # ochre
        (0.72, 0.66, 0.56),  # grey
        (0.93, 0.87, 0.73),  # the paper
    ]
)


def flat_shapes(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Posterise and outline, as in a cartoon. Plain areas get no steps."""
    colours = posterise(clean_planes(photo, maps), 0.85 * (1 - maps.flat), steepness=7)
    return colours.lerp(torch.full_like(colours, INK), ramp(line_strength(photo, 1.1), *OUTLINED))


def halftone(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Print flat shapes in loud inks, with a screen of dots on their lighter tones."""
    flat = flat_shapes(heighten(photo, maps), maps, seed)
    turned = pixel_centres(photo) * (1 + 1j) * (math.pi / DOT)
    screen = 0.5 - 1.6 * ramp(turned.real.cos() + turned.imag.cos(), 0.1, 0.9)
    room = flat * (1 - flat) * flat.mean(1, keepdim=True)
    return (flat + maps.texture * room * screen).clamp(0, 1)


def woodblock(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Print a few pigments inside fine keylines. The wood's grain shows in them."""
    planes, pigments = clean_planes(photo, maps), to_device(PIGMENTS, photo)[..., None, None]
    thinned = planes + 0.4 * planes * (1 - planes) * ramp(planes, 0.1, 0.4)
    shades, hues = split(thinned - pigments)
    distances = blur(shades.square() + 2 * hues.square().sum(1, keepdim=True), 0.7)
    colours = ((-distances / MIXING).softmax(0) * pigments).sum(0, keepdim=True).lerp(planes, 0.2)
    if maps.skin is not None:
        flesh = _flesh(planes, maps.skin)
        colours = colours.lerp(
            flesh.lerp(pigments[-1:], flesh.mean(1, keepdim=True) ** 3), maps.skin
        )
    wood = resize(value_noise(photo[..., ::16], 2, stream(seed, "wood")), size_of(photo))
    colours = colours + 0.035 * wood * maps.texture * colours * (1 - colours)
    colours = colours.lerp(pigments[:1], 0.9 * outlines(photo, maps.care))
    return grey_if(photo, colours.clamp(0, 1))


def _flesh(picture: Tensor, skin: Tensor) -> Tensor:
    """Flatten the shading of `skin`. Brows, beards and lips, which differ more, stay."""
    flesh = blur(skin * picture, 30) / (blur(skin, 30) + 1e-3)
    darker, redder = split(flesh - picture)
    features = ramp(darker, 0.1, 0.22).maximum(ramp(redder[:, 1:], 0.02, 0.05))
    return flesh.lerp(picture, 0.2 + 0.7 * features)
