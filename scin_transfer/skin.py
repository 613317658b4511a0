"""Skin takes the painting's colours that are nearest to its own, whatever its rank among the tones.

By rank, a face above a dark suit is the picture's light, and would take the colour of the sky.
"""

import torch
from torch import Tensor

from ..backbones.statistics import spread_sample, tokens
from ..imaging.colour import join, split
from ..imaging.sizes import resize, size_of
from ..imaging.washes import wash
from .normalisation import as_map

COLOURS, NEAREST = 1024, 32  # so a colour must cover some of the painting to serve
WARMTH = 3  # how much chroma counts in the search, beside lightness
LIGHT, HUE = 0.7, 0.85  # how far each goes
WASH = 0.04, 0.08  # its reach, as a share of the side, and its tolerance of colour


def with_skin_of(painted: Tensor, photo: Tensor, faces: Tensor, pixels: Tensor) -> Tensor:
    """`faces` is a grid of cells, and `pixels` [3, N] are the style's."""
    ours, own = (resize(x, size_of(faces), "bilinear") for x in (painted, photo))
    colours = spread_sample(pixels.T[None], COLOURS)
    distances = torch.cdist(_traits(tokens(own)), _traits(colours))[0]
    nearest = colours[0, distances.topk(NEAREST, largest=False).indices].mean(1)
    lightness, chroma = split(as_map(nearest[None], own) - ours)
    return painted + wash(faces * join(LIGHT * lightness, HUE * chroma), photo, *WASH)


def _traits(colours: Tensor) -> Tensor:
    return torch.lerp(colours.mean(2, keepdim=True), colours, WARMTH)
