"""Curved strokes are rasterised with a depth buffer, and clipped to edges (Litwinowicz 1997)."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.sizes import Size, size_of

CACHED, BATCH = 2**16, 2**21  # pixels that are worked on at once, on a CPU and on a GPU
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

    def select(self, chosen: Tensor | tuple[slice, None, None]) -> "Strokes":
        return Strokes(*(each[chosen] for each in self))

    def local(self, dx: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
        """Turn offsets from the centres into distances along and across the strokes."""
        cos, sin = self.tangents.real, self.tangents.imag
        along = dx * cos + dy * sin
        return along, (dy * cos - dx * sin).addcmul_(along * along, self.bends, value=-0.5)


class Grid(NamedTuple):
    """Places for strokes. Those of a sweep lie in cells of their own, and are drawn at once."""

    side: int
    corners: Tensor  # [N, 2]: x and y of each cell
    centres: Tensor  # [N], complex
    keys: Tensor  # [N]: depend only on the seed, and on a cell's place in the whole picture
    sweeps: int

    def chances(self, chosen: Tensor, count: int) -> Tensor:
        """Give each of the `chosen` places `count` random numbers of its own, in 0..1."""
        return _hash(self.keys[chosen], range(2, 2 + count))


def _hash(keys: Tensor, streams: range) -> Tensor:
    """Turn whole numbers [N] into uniform ones [streams, N], by multiplying and shifting."""
    bits = (
        keys + 0x3C6EF372 * torch.arange(streams.start, streams.stop, device=keys.device)[:, None]
    )
    for factor in (0x2C1B3C6D, 0x297A2D39, 0x2C1B3C6D):
        bits = bits % 2**32
        bits = (bits ^ (bits >> 15)) * factor
    return (bits % 2**32 >> 8) / 2**24


def cell_side(length: float) -> int:
    return math.ceil(2 * length / (1 - 2 * JITTER))


def jittered_grid(
    size: Size, origin: tuple[int, int], length: float, sweeps: int, seed: int, device: torch.device
) -> Grid:
    """Cover `size` several times with cells for strokes that reach `length` from their centres."""
    side, start = cell_side(length), torch.tensor(origin)
    cells = torch.cartesian_prod(*(torch.arange(-side, each, side) for each in size[::-1]))
    shifts = torch.arange(sweeps)[:, None] / torch.tensor([PLASTIC, PLASTIC**2])
    shifts = ((side * shifts).long() + torch.tensor([seed, seed >> 32]) % side - start) % side
    corners = (shifts[:, None] + cells).flatten(0, 1)
    keys = ((corners + start) * torch.tensor([0x1656_67B1, 0x27D4_EB2F])).sum(1) + seed % 2**32
    corners, keys = (x.to(device, non_blocking=True) for x in (corners, keys))
    within = 0.5 + JITTER * (2 * _hash(keys, range(2)) - 1)
    return Grid(side, corners, torch.complex(*(corners.T + side * within)), keys, sweeps)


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
        step = max(1, (CACHED if chosen.is_cpu else BATCH) // grid.side**2)
        corners = grid.corners[chosen]
        starts = self._row_starts(corners, grid.side)
        self.count += len(chosen)
        for first, last in pairwise(ends):
            for start in range(first, last, step):
                part = slice(start, min(start + step, last))
                self._rasterise(strokes.select((part, None, None)), corners[part], starts[:, part])

    def _row_starts(self, corners: Tensor, side: int) -> Tensor:
        """Find where each cell's rows begin in the flattened layers, as [C, N, side]."""
        _, channels, height, width = self.layers.shape
        left, top = (corners + self.margin).T[..., None]
        planes, down = (torch.arange(n, device=corners.device) for n in (channels, side))
        return (planes[:, None, None] * height + top + down) * width + left

    def _rasterise(self, strokes: Strokes, corners: Tensor, starts: Tensor) -> None:
        """Blend each stroke into its own cell. The arrays are [N, side, side]."""
        side = starts.shape[2]
        steps = torch.arange(0.5, side, device=corners.device)
        x, y = corners[:, :1, None] + steps, corners[:, 1:, None] + steps[:, None]
        along, across = strokes.local(x - strokes.centres.real, y - strokes.centres.imag)
        outline = along.div_(strokes.lengths).square_().square_()
        outline.addcmul_(across.div_(strokes.radii), across)
        opacity = outline.sub_(1).mul_(strokes.radii / -2).add_(0.5).clamp_(0, 1)

        rows = self.layers.view(-1).unfold(0, side, 1)  # copying whole rows is twice as fast
        under = rows.index_select(0, starts.flatten()).view(*starts.shape, side)
        colours = strokes.colours.movedim(3, 0)
        distance = under[4:].sub_(colours).abs_().sum(0)
        opacity *= distance.div_(-EDGE).add_(4).clamp_(0, 1)
        opacity *= (strokes.depths - under[3]).clamp_(0, 1)
        under[:3].lerp_(colours, opacity)
        under[3].lerp_(strokes.depths, opacity.round_())
        rows.index_copy_(0, starts[:4].flatten(), under[:4].flatten(0, 2))
