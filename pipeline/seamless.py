"""Seamless textures: pad circularly, paint, and cross-fade the margins back in."""

import torch
from torch import Tensor

from ..imaging.filters import cross_fade
from ..imaging.sizes import Size, size_of

RESTORED = 0.85  # of the contrast. With all, two sets of hard strokes look busier than either


def _margin(length: int) -> int:
    return min(length // 2, max(24, length // 12))


def pad_circular(picture: Tensor) -> Tensor:
    for axis, length in enumerate(size_of(picture), 2):
        places = torch.arange(-_margin(length), length + _margin(length))
        picture = picture.index_select(axis, places % length)
    return picture


def fold_margins(painted: Tensor, size: Size) -> Tensor:
    """Crop to `size`, cross-fading what was painted twice. The wrap lies in the fade's middle."""
    for length in size:
        half = _margin(length) // 2  # the outer half is left out: networks draw edges differently
        painted = painted.mT.narrow(3, _margin(length) - half, length + 2 * half)
        if half:
            share = (torch.arange(2 * half) + 0.5) / (2 * half)
            ends = painted[..., length:], painted[..., : 2 * half]
            both = torch.lerp(*ends, share).lerp(cross_fade(*ends, share), RESTORED)
            middle = painted[..., 2 * half : length]
            painted = torch.cat([both[..., half:], middle, both[..., :half]], dim=3)
    return painted
