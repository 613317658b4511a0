"""Lay-ins that are made with a brush."""

import torch
from torch import Tensor

from ...imaging.filters import blur, value_noise
from ...imaging.orientation import pixel_centres, sample
from ...imaging.sizes import size_of
from ...runtime.seeds import stream
from ..abstraction import abstract, posterise
from ..brush import Brush, plain_brush
from ..maps import StrokeMaps
from ..painterly import Painter, contrast_of
from .palette import clean_planes, grey_if

LOOSE = 0.55  # of the care that strokes from a painting take
GRANULATION = {2: 0.07, 12: 0.07, 50: 0.14}  # how far pigment varies, in patches of each width


def broad_strokes(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    return _paint(photo, maps, plain_brush(11, 2.2, bristles=0.025, scatter=0.055), seed)


def dabs(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    return _paint(photo, maps, plain_brush(3, 1.2, bristles=0, scatter=0.16), seed)


def washes(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Thin the paint, and let its pigment settle unevenly and at edges (Bousseau et al. 2006)."""
    random, layers = stream(seed, "washes"), posterise(clean_planes(photo, maps), 0.6, steepness=12)
    wobble = torch.complex(*(value_noise(photo, 7, random) for _ in "xy")) / maps.care**2
    layers = sample(layers, pixel_centres(photo) + 0.8 * wobble[0, 0], size_of(photo))[None]
    paint = 0.07 + 0.93 * layers.relu() ** 0.95
    rims = 16 * (paint - blur(paint, 1.2)).abs().mean(1, keepdim=True)
    grain = sum(x * value_noise(photo, width, random) for width, x in GRANULATION.items())
    density = rims.clamp(max=0.6) + grain * maps.texture
    return (paint - density * paint * (1 - paint) * (0.5 + paint)).clamp(0, 1)


def _paint(photo: Tensor, maps: StrokeMaps, brush: Brush, seed: int) -> Tensor:
    reference = abstract(photo, 1 / maps.care[0, 0], 1)
    painter = Painter(brush.near(photo), 1, photo, LOOSE * maps.care, maps.texture, seed)
    return grey_if(photo, painter.paint(reference, contrast_of(reference)).clamp_(0, 1))
