"""A texture that tiles is painted with some of its neighbours, which are then folded back in."""

import torch
from torch import Tensor

from .blending import cross_faded
from .sizes import Size, size_of

MARGIN = 16  # each is this part of the side
SPREAD = 1 + 2 / MARGIN


def wrapped(picture: Tensor) -> Tensor:
    for axis, length in enumerate(size_of(picture), 2):
        places = torch.arange(-(length // MARGIN), length + length // MARGIN)
        picture = picture.index_select(axis, places % length)
    return picture


def unwrapped(painted: Tensor, size: Size) -> Tensor:
    """What was painted twice is cross-faded, so the wrap lies in the middle of that fade."""
    for length in size:
        painted, margin = painted.mT, length // MARGIN
        if margin:
            share = (torch.arange(2 * margin) + 0.5) / (2 * margin)
            both = cross_faded(painted[..., length:], painted[..., : 2 * margin], share)
            middle = painted[..., 2 * margin : length]
            painted = torch.cat([both[..., margin:], middle, both[..., :margin]], dim=3)
    return painted
