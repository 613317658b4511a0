"""A lay-in is a photo simplified in the manner of a medium, before any detail is painted.

Each takes a photo at its first scale, maps of that size and a seed. Lengths are in its pixels.
"""

from collections.abc import Callable

from torch import Tensor

from ...imaging.filters import blur
from ...imaging.sizes import resize, size_of
from ..maps import StrokeMaps
from . import drawings, paints, pieces, prints

LEAST_CARE = 0.7
FAINT = 0.06  # the contrast of lettering that a lay-in would lose
LAY_INS: dict[str, Callable[[Tensor, StrokeMaps, int], Tensor]] = {
    "flat": prints.flat_shapes,
    "halftone": prints.halftone,
    "woodblock": prints.woodblock,
    "strokes": paints.broad_strokes,
    "dabs": paints.dabs,
    "washes": paints.washes,
    "tiles": pieces.tiles,
    "panes": pieces.panes,
    "lines": drawings.lines_on_paper,
    "smudges": drawings.smudges,
    "relief": drawings.relief,
}


def lay_in(name: str, photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Apply one of `LAY_INS`, or "none". Faint lettering is darkened, so that it gets drawn."""
    if name == "none":
        return photo
    maps = StrokeMaps._make(x if x is None else resize(x, size_of(photo), "bilinear") for x in maps)
    darker = (blur(photo, 6) - photo).mean(1, keepdim=True).clamp(0, FAINT)
    photo = (photo - 3 * maps.lettering * darker).relu()
    return LAY_INS[name](photo, maps._replace(care=maps.care.clamp_min(LEAST_CARE)), seed)
