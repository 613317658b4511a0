"""Sliding window crop: which squares of the picture CLIP looks at, and cutting them out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice, product

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.sizes import Size, resize, scale_size, size_of
from ..runtime.devices import on_cpu_if_mps, to_device
from ..runtime.gradients import apply_linear
from ..runtime.settings import Checked, same_as
from ..settings.words import MAX_ACROSS, MAX_PER_STEP, Terms


@dataclass(frozen=True)
class Surface(Checked):
    """How to sample the geodesic surface through the windows' features, by Dirichlet weights."""

    samples: int = same_as(Terms, "samples")
    concentration: float = same_as(Terms, "concentration")


@dataclass(frozen=True)
class Windows(Checked):
    """Squares that overlap their neighbours by half."""

    across: int = same_as(Terms, "across", default=7)
    per_step: int = same_as(Terms, "per_step", default=14)
    sliding: bool = True  # else as many squares, placed anew at random
    surface: Surface | None = None

    def enlarged(self, factor: float) -> "Windows":
        """CLIP draws at the scale of its windows. Smaller ones are more, so a step takes more."""
        across = min(max(round((self.across + 1) / factor) - 1, 1), MAX_ACROSS)
        per_step = min(round(self.per_step / min(factor, 1)), MAX_PER_STEP)
        return replace(self, across=across, per_step=per_step)

    def thinned(self, share: float) -> "Windows":
        return replace(self, per_step=max(1, round(min(share, 1) * self.per_step)))

    def side(self, size: Size) -> float:
        # A strip beyond 2:1 gets the windows of a 2:1 picture of its area, or there would be more
        # of them than a run can visit.
        short = max(min(size), math.sqrt(size[0] * size[1] / 2))
        return min(2 * short / (self.across + 1), float(min(size)))

    def grid(self, size: Size) -> Tensor:
        """Eq. 10: squares that cover every pixel, as rows of (centre x, centre y, side)."""
        side = self.side(size)
        ys, xs = (
            torch.linspace(side / 2, length - side / 2, math.ceil(2 * length / side - 1 - 1e-6))
            for length in size
        )
        return torch.cartesian_prod(ys, xs, torch.tensor([side]))[:, [1, 0, 2]]

    def layout(self, size: Size, random: torch.Generator) -> Tensor:
        """Lay out the grid, or as many squares at random."""
        squares = self.grid(size)
        if not self.sliding:
            room = torch.tensor(size[::-1]) - squares[:, 2:]
            squares[:, :2] = squares[:, 2:] / 2 + room * torch.rand(room.shape, generator=random)
        return squares

    def steps(self, size: Size, random: torch.Generator) -> Iterator[Tensor]:
        """Yield the squares of each step. Every one is visited before any is visited again."""
        layouts = (self.layout(size, random) for _ in count())
        cycle = (
            row for rows in layouts for row in rows[torch.randperm(len(rows), generator=random)]
        )
        at_once = min(self.per_step, len(self.grid(size)))
        while True:
            yield torch.stack(list(islice(cycle, at_once)))


@dataclass(frozen=True)
class Warp:
    """A random distortion of each window, so that no pattern is tied to CLIP's patch grid."""

    degrees: float
    shift: float  # as a share of the side
    perspective: float  # how far a corner may move inwards, as a share of half the side

    def corners(self, number: int, random: torch.Generator) -> Tensor:
        """Where the corners of each view lie in its window, which spans -1..1. [N, 2, 2, 2]."""
        square = torch.tensor([[[-1.0, -1], [1, -1]], [[-1, 1], [1, 1]]])
        inward = self.perspective * (torch.rand(number, 2, 2, 2, generator=random) - 0.5)
        draws = torch.rand(number, 3, generator=random) * 2 - 1
        angle = math.radians(self.degrees) * draws[:, 0]
        turn = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], 1).view(
            -1, 1, 2, 2
        )
        return (square * (1 + inward)) @ turn + 2 * self.shift * draws[:, None, None, 1:]


STRAIGHT = Warp(0, 0, 0)


def cut(
    picture: Tensor,
    squares: Tensor,
    side: int,
    corners: Tensor | None = None,
    laid_out_for: Size | None = None,
) -> Tensor:
    """Cut equal `squares` [N, 3] of picture [1, C, H, W] as [N, C, side, side], differentiably.

    The squares may have been laid out for the same picture at another size.
    """
    if corners is None:
        corners = STRAIGHT.corners(len(squares), torch.Generator())
    size = laid_out_for or size_of(picture)
    pixels = squares[:, None, None, :2] + corners * squares[:, None, None, 2:] / 2
    places = to_device(2 * pixels / torch.tensor(size[::-1]) - 1, picture)
    along = to_device((torch.arange(side) + 0.5) / side, picture)
    blend = torch.stack([1 - along, along], dim=1)
    grid = torch.einsum("yi,xj,nijc->nyxc", blend, blend, places)
    enough = scale_size(size, side / float(squares[0, 2]))
    if enough[1] < 0.8 * picture.shape[-1]:  # sampling alone would alias
        picture = resize(picture, enough)
    # One tall grid over one picture: the backward pass then holds one gradient and not N.
    grid = grid.flatten(0, 1)[None]
    sample = partial(F.grid_sample, padding_mode="reflection", align_corners=False)
    adjoint = partial(_splat, grid, size_of(picture))
    views = apply_linear(lambda x: on_cpu_if_mps(sample, x, grid), adjoint, picture)
    return views[0].unflatten(1, (len(squares), side)).transpose(0, 1)


def _splat(grid: Tensor, size: Size, gradient: Tensor) -> Tensor:
    """Transpose bilinear sampling with reflection. On CUDA, `index_put_` sums in sorted order."""
    lengths, rows = to_device(size[::-1], grid), gradient[0].flatten(1).T
    places = ((grid.flatten(0, 2) + 1) * lengths - 1) / 2
    total = rows.new_zeros(*size, rows.shape[1])
    for offset in product((0, 1), repeat=2):
        corners = places.floor() + to_device(offset, grid)
        weights = (1 - (places - corners).abs()).prod(1, keepdim=True)
        x, y = torch.minimum(corners % (2 * lengths), (-1 - corners) % (2 * lengths)).long().T
        total.index_put_((y, x), weights * rows, accumulate=True)
    return total.movedim(2, 0)[None]
