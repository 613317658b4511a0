"""Running an enlarging network in overlapping tiles, with the memory of one tile."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from .sizes import size_of


def spans(length: int, tile: int, overlap: int) -> list[slice]:
    """The fewest equal spans of at most `tile` that cover `length` and overlap by `overlap`."""
    count = max(1, math.ceil((length - overlap) / (tile - overlap)))
    side = math.ceil((length + (count - 1) * overlap) / count)
    starts = (i * (length - side) // max(1, count - 1) for i in range(count))
    return [slice(start, start + side) for start in starts]


def in_tiles(network: Callable[[Tensor], Tensor], x: Tensor, tile: int, overlap: int) -> Tensor:
    """`network(x)`, blended from tiles. The backward pass runs each tile again in turn."""
    height, width = size_of(x)
    if max(height, width) <= tile:
        return network(x)
    total = weights = x.new_zeros(())
    for rows in spans(height, tile, overlap):
        for columns in spans(width, tile, overlap):
            part = checkpoint(network, x[..., rows, columns], use_reentrant=False)
            scale = part.shape[-1] // (columns.stop - columns.start)
            weight = torch.outer(*(_tent(length) for length in size_of(part))).to(part)
            margins = (columns.start, width - columns.stop, rows.start, height - rows.stop)
            padding = [scale * margin for margin in margins]
            total, weights = total + F.pad(part * weight, padding), weights + F.pad(weight, padding)
    return total / weights


def _tent(length: int) -> Tensor:
    steps = torch.arange(length) + 0.5
    return torch.minimum(steps, length - steps)
