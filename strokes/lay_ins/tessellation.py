"""Squarish Voronoi cells that turn along a picture's edges, and stop at them (Hausner 2001)."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...imaging.filters import blur, value_noise
from ...imaging.orientation import pixel_centres, sample, structure_tensor, tangents
from ...imaging.sizes import size_of
from ...runtime.devices import to_device

EDGE = 2.8  # the distance, in pitches, that a difference in colour from black to white counts for
LEVEL = 2e-5, 0, 0  # a faint structure tensor, which lays cells in rows where there is no edge


class Cells(NamedTuple):
    """Maps of the picture's size."""

    colours: Tensor  # of each pixel's cell
    shades: Tensor  # a random number of unit deviation for each cell
    margins: Tensor  # px; how much nearer a pixel's own cell is than the next


def tessellate(picture: Tensor, pitch: int, jitter: float, random: torch.Generator) -> Cells:
    """Cut `picture` into cells `pitch` pixels apart, whose centres stray by `jitter` of that."""
    size, places = size_of(picture), pixel_centres(picture)
    grid = picture.new_zeros(1, 1, *(length // pitch + 3 for length in size))
    x, y, shades = (value_noise(grid, 1, random)[0, 0] for _ in range(3))
    centres = pitch * (pixel_centres(grid) - (1 + 1j) + jitter * torch.complex(x, y))
    flow = blur(structure_tensor(picture), 4) + to_device(LEVEL, picture)[:, None, None]
    along, colours = tangents(flow, centres, size), sample(blur(picture, 1), centres, size)

    steps = torch.arange(9, device=picture.device)[:, None, None]  # to the nine nearest cells
    rows = (places.imag / pitch).long() + steps // 3
    columns = (places.real / pitch).long() + steps % 3
    offsets = (places - centres[rows, columns]) * along[rows, columns].conj()
    unlike = (colours[:, rows, columns] - blur(picture, 0.7)[0, :, None]).abs().mean(0)
    costs = (offsets.real**4 + offsets.imag**4) ** 0.25 + EDGE * pitch * unlike
    costs, nearest = costs.topk(2, 0, largest=False)
    row, column = (each.gather(0, nearest[:1])[0] for each in (rows, columns))
    margins = costs.diff(dim=0)[None]
    return Cells(colours[None, :, row, column], shades[None, None, row, column], margins)
