"""Colour lookup tables [3, blue, green, red], and smooth ones fitted to a pair of pictures."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

KNOTS = 17
SMOOTH = 0.07  # the distance between colours over which a fitted table varies
FEW = 0.002  # a share of a picture's pixels; a colour with less is barely known


def apply_lut(picture: Tensor, table: Tensor) -> Tensor:
    """RGB [1, 3, H, W] through `table`, trilinearly."""
    grid = 2 * picture.movedim(1, 3)[:, None] - 1
    return F.grid_sample(table[None], grid, "bilinear", "border", align_corners=True)[:, :, 0]


def identity_lut(knots: int = KNOTS) -> Tensor:
    """The table that changes nothing."""
    return torch.stack(torch.meshgrid(*[torch.linspace(0, 1, knots)] * 3, indexing="ij")).flip(0)


class LutFit(NamedTuple):
    table: Tensor
    known: Tensor  # [1, N, N, N]: 0 for colours that the picture lacked, and so were guessed


def fit_lut(before: Tensor, after: Tensor, weights: Tensor | float = 1.0) -> LutFit:
    """The table that takes small CPU picture `before` nearest to `after`."""
    weights = (weights * torch.ones_like(before[:, :1]) + 1e-6).flatten()
    weights, colours = weights / weights.sum(), before[0].flatten(1)
    table, knots = identity_lut(), torch.linspace(0, 1, KNOTS)
    for width in (8 * SMOOTH, 3 * SMOOTH, SMOOTH, SMOOTH):  # each fits what the wider left over
        red, green, blue = (-(((colours[..., None] - knots) / width) ** 2) / 2).exp()
        left = F.pad((after - apply_lut(before, table))[0].flatten(1), (0, 0, 0, 1), value=1)
        sums = torch.einsum(
            "cnb,ngr->cbgr", (left * weights)[..., None] * blue, green[..., None] * red[:, None]
        )
        table = table + sums[:3] / (sums[3:] + FEW / 10)
    return LutFit(table, sums[3:] / (sums[3:] + FEW))
