"""Colour lookup tables [3, blue, green, red], and smooth ones fitted to a pair of pictures."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...runtime.devices import to_device

KNOTS = 17
BANDWIDTH = 0.07  # in RGB, of the narrowest Gaussian kernel of a fit
MIN_SUPPORT = 0.002  # a colour with a smaller share of a picture's pixels is barely known


def apply_lut(picture: Tensor, table: Tensor) -> Tensor:
    """Look up RGB [1, 3, H, W] in `table`, with trilinear interpolation."""
    grid = 2 * picture.movedim(1, 3)[:, None] - 1
    return F.grid_sample(
        to_device(table, picture)[None], grid, "bilinear", "border", align_corners=True
    )[:, :, 0]


def identity_lut(knots: int = KNOTS) -> Tensor:
    return torch.stack(torch.meshgrid(*[torch.linspace(0, 1, knots)] * 3, indexing="ij")).flip(0)


class LutFit(NamedTuple):
    table: Tensor
    known: Tensor  # [1, N, N, N]: 0 for colours that the picture lacked, and so were guessed


def fit_lut(before: Tensor, after: Tensor, weights: Tensor | float = 1.0) -> LutFit:
    """Fit a table from `before` to `after`, small CPU pictures, by Gaussian kernel regression."""
    weights = (weights * torch.ones_like(before[:, :1]) + 1e-6).flatten()
    weights, colours = weights / weights.sum(), before[0].flatten(1)
    table, knots = identity_lut(), torch.linspace(0, 1, KNOTS)
    for width in (8 * BANDWIDTH, 3 * BANDWIDTH, BANDWIDTH, BANDWIDTH):
        red, green, blue = (-(((colours[..., None] - knots) / width) ** 2) / 2).exp()
        residual = F.pad((after - apply_lut(before, table))[0].flatten(1), (0, 0, 0, 1), value=1)
        green_red = green[..., None] * red[:, None]
        sums = torch.einsum("cnb,ngr->cbgr", (residual * weights)[..., None] * blue, green_red)
        table = table + sums[:3] / (sums[3:] + MIN_SUPPORT / 10)
    return LutFit(table, sums[3:] / (sums[3:] + MIN_SUPPORT))
