"""Curved strokes are rasterised with a depth buffer, and clipped to edges (Litwinowicz 1997)."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.sizes import Size, size_of
from ..runtime.devices import to_device
from .orientation import BATCH

PLASTIC = 1.324718  # its powers shift the grids evenly against each other (Roberts 2018)
JITTER = 0.08  # of a stroke within its cell, as a share of the cell's side
EDGE = 0.11  # a stroke ends where the reference differs from its colour by this much


class Strokes(NamedTuple):
    centres: Tensor  # [N], complex
    tangents: Tensor  # [N], complex
    bends: Tensor  # [N]: curvatures, in radians a pixel
    lengths: Tensor  # [N], from the centre to an end
    radii: Tensor  # [N]
    colours: Tensor  # [N, 3]
    sites: Tensor  # [N]: which of the brush's sites each is cut from
    depths: Tensor  # [N]: whole numbers; a stroke covers those of a lower one

    def select(self, chosen: Tensor | slice) -> "Strokes":
        return Strokes(*(each[chosen] for each in self))

    def local(self, dx: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
        """Turn offsets [..., N] from the centres into distances along and across the strokes."""
        cos, sin = self.tangents.real, self.tangents.imag
        along = dx * cos + dy * sin
        return along, (dy * cos - dx * sin).addcmul_(along * along, self.bends, value=-0.5)


class Grid(NamedTuple):
    """Places for strokes. Those of a sweep lie in cells of their own, and are drawn at once."""

    side: int
    corners: Tensor  # [N, 2]: x and y of each cell
    centres: Tensor  # [N], complex
    sweeps: int


def cell_side(length: float) -> int:
    return math.ceil(2 * length / (1 - 2 * JITTER))


def jittered_grid(
    size: Size, length: float, sweeps: int, random: torch.Generator, like: Tensor
) -> Grid:
    """Cover `size` several times with cells for strokes that reach `length` from their centres."""
    side = cell_side(length)
    cells = torch.cartesian_prod(*(torch.arange(-side, each, side) for each in size[::-1]))
    shifts = torch.arange(sweeps)[:, None] / torch.tensor([PLASTIC, PLASTIC**2])
    shifts = (side * (shifts + torch.rand(2, generator=random)).frac()).long()
    corners = (shifts[:, None] + cells).flatten(0, 1)
    within = 0.5 + JITTER * (2 * torch.rand(corners.shape, generator=random) - 1)
    centres = torch.complex(*to_device(corners + side * within, like).T)
    return Grid(side, to_device(corners, like), centres, sweeps)


class Canvas:
    """Holds each pixel's colour, the depth of its topmost stroke, and the reference image."""

    def __init__(self, ground: Tensor, reference: Tensor, length: float) -> None:
        self.size, self.margin = size_of(ground), 2 * cell_side(length)
        layers = torch.cat([ground, torch.zeros_like(ground[:, :1]), reference], dim=1)
        self.layers = F.pad(layers, [self.margin] * 4, "replicate").contiguous()
        self.count = 0  # of the strokes so far

    @property
    def _inside(self) -> Tensor:
        return self.layers[..., self.margin : -self.margin, self.margin : -self.margin]

    @property
    def colours(self) -> Tensor:
        return self._inside[:, :3]

    @property
    def depths(self) -> Tensor:
        return self._inside[0, 3]

    @property
    def reference(self) -> Tensor:
        return self._inside[:, 4:]

    def draw(self, strokes: Strokes, grid: Grid, chosen: Tensor) -> None:
        """Draw `strokes`, which lie at the `chosen` places of `grid`."""
        firsts = torch.arange(grid.sweeps + 1, device=chosen.device) * len(grid.centres)
        ends = torch.searchsorted(chosen * grid.sweeps, firsts).tolist()
        step, corners = max(1, BATCH // grid.side**2), grid.corners[chosen]
        self.count += len(chosen)
        for first, last in pairwise(ends):
            for start in range(first, last, step):
                part = slice(start, min(start + step, last))
                self._rasterise(strokes.select(part), corners[part], grid.side)

    def _rasterise(self, strokes: Strokes, corners: Tensor, side: int) -> None:
        """Blend each stroke into its own cell. The arrays are [side, side, N]."""
        steps = torch.arange(side, device=corners.device)
        x, y = corners[:, 0] + steps[None, :, None], corners[:, 1] + steps[:, None, None]
        along, across = strokes.local(
            x + 0.5 - strokes.centres.real, y + 0.5 - strokes.centres.imag
        )
        outline = (along / strokes.lengths).square_().square_() + (across / strokes.radii).square_()
        opacity = (0.5 + (1 - outline) * (strokes.radii / 2)).clamp_(0, 1)

        flat = self.layers.view(7, -1)
        pixels = ((y + self.margin) * self.layers.shape[3] + (x + self.margin)).flatten()
        under = flat.gather(1, pixels.expand(7, -1)).view(7, *opacity.shape)
        colours = strokes.colours.T[:, None, None]
        distance = (under[4:] - colours).abs_().sum(0)
        opacity *= (4 - distance / EDGE).clamp_(0, 1) * (under[3] < strokes.depths)
        under[:3].lerp_(colours, opacity)
        under[3] = torch.where(opacity > 0.5, strokes.depths, under[3])
        flat.scatter_(1, pixels.expand(4, -1), under[:4].flatten(1))
