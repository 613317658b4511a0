"""Cross-fading paint. A plain mean of two sets of strokes has less contrast than either."""

import torch
from torch import Tensor

from .filters import blur
from .scales import STROKE_SIDE
from .sizes import mean_side, size_of

STROKE, AREA = 2.0, 8.0  # px: the blur that removes strokes, and that over which they are measured
MOST_GAIN = 1.45  # two unrelated pictures need √2


def cross_faded(first: Tensor, second: Tensor, share: Tensor, renew: bool = False) -> Tensor:
    """`share` of `second`, with the contrast that the strokes of both have.

    If `renew`, with that of `first`, so that paint which is handed on does not wear away.
    """
    unit = max(1, mean_side(size_of(first)) / STROKE_SIDE)
    ours, theirs = (x - blur(x, STROKE * unit) for x in (first, second))
    mixed = torch.lerp(ours, theirs, share)
    ours, theirs, found = (x.square().mean(1, keepdim=True) for x in (ours, theirs, mixed))
    wanted = ours if renew else torch.lerp(ours, theirs, share)
    gain = ((blur(wanted, AREA * unit) + 1e-7) / (blur(found, AREA * unit) + 1e-7)).sqrt()
    return (torch.lerp(first, second, share) + (gain.clamp(1, MOST_GAIN) - 1) * mixed).clamp(0, 1)
