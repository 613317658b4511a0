"""Lay-ins that are put together from pieces of stone or glass."""

from torch import Tensor

from ...imaging.colour.spaces import ramp
from ...imaging.filters import blur
from ...runtime.seeds import stream
from ..abstraction import abstract
from ..maps import StrokeMaps
from .palette import heighten
from .prints import flat_shapes
from .tessellation import tessellate

TILE, PANE = 9, 44  # pitches


def tiles(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Lay a mosaic. Eyes and lips, which are smaller than a tile, show through."""
    reference = abstract(photo, rounds=1)
    colours, shades, margins = tessellate(reference, TILE, 0.13, stream(seed, "tiles"))
    laid = colours + shades * (0.07 * colours + 0.02)
    laid = laid.lerp(reference, ramp(maps.care, 1, 1.7).clamp(max=0.7))
    return laid.lerp(0.5 * laid + 0.06, 0.8 * (1 - ramp(margins, 0.3, 1.8))).clamp(0, 1)


def panes(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Cut flat shapes into pieces of glass, with lead between them. A face is one piece."""
    vivid, cut = heighten(photo, maps), 1 - ramp(maps.care, 1, 1.3)
    colours, shades, margins = tessellate(blur(vivid, 1.5), PANE, 0.24, stream(seed, "panes"))
    glass = flat_shapes(vivid, maps, seed).lerp(colours, 0.3 * cut) * (1 + 0.1 * cut * shades)
    return (glass * (1 - 0.9 * cut * (1 - ramp(margins, 1.5, 3.5)))).clamp(0, 1)
