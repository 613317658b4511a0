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
    products = [(x * y).mean(1) for x, y in ((ours, ours), (theirs, theirs), (ours, theirs))]
    a, b, both = blur(torch.stack(products, 1) + 1e-7, AREA * unit).split(1, dim=1)
    found = (1 - share) ** 2 * a + share**2 * b + 2 * share * (1 - share) * both
    gain = ((a if renew else torch.lerp(a, b, share)) / found.clamp_min(1e-9)).sqrt()
    lost = (gain.clamp(1, MOST_GAIN) - 1) * torch.lerp(ours, theirs, share)
    return (torch.lerp(first, second, share) + lost).clamp(0, 1)
