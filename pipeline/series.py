"""One mapping of tone and colour for many pictures. Alone, each is stretched to the whole style."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour.lut import LutFit, apply_lut, fit_lut
from ..imaging.colour.spaces import fit_gamut
from ..imaging.filters import blur, joint_bilateral_upsample
from ..imaging.sizes import resize, shrink, size_of, with_mean_side
from ..runtime.progress import Progress, part_of
from .frame import FrameInputs

FITTED_SIDE, APPLIED_SIDE = 64, 512
SHEET_SIDE, MAX_ON_SHEET = 512, 36
BROAD = 0.04, 0.15  # the reach and the tolerance of the wash that takes out what still differs


def fit_mappings(take: FrameInputs, painted: Tensor) -> list[LutFit]:
    """From the photo's broad colours to those of `painted`, in each region."""
    size = with_mean_side(size_of(painted), FITTED_SIDE)
    before, after, *areas = (
        resize(x, size, "bilinear")
        for x in (take.photo, painted, *(part * take.mask for part in take.parts[-1]))
    )
    return [fit_lut(before, after, area) for area in areas]


def apply_mappings(take: FrameInputs, fits: Sequence[LutFit]) -> Tensor:
    """The photo in the colours that `fits` give it."""
    return _by_region(take, take.photo, [fit.table for fit in fits])


def _by_region(take: FrameInputs, photo: Tensor, tables: Sequence[Tensor]) -> Tensor:
    if len(tables) == 1:
        return apply_lut(photo, tables[0])
    parts = torch.stack(
        [resize(part, size_of(photo), "bilinear") + 1e-6 for part in take.parts[-1]]
    )
    colours = torch.stack([apply_lut(photo, table) for table in tables])
    return (colours * parts).sum(0) / parts.sum(0)


def swap_mappings(take: FrameInputs, painted: Tensor, wanted: Sequence[LutFit]) -> Tensor:
    """`painted` with the `wanted` mappings in place of its own, for the colours that those know."""
    size, small = size_of(painted), shrink(take.photo, APPLIED_SIDE)
    pairs = zip(wanted, fit_mappings(take, painted), strict=True)
    shift = _by_region(take, blur(small, 1), [a.known * (a.table - b.table) for a, b in pairs])
    return fit_gamut(painted + resize(shift, size, "bilinear"))


def paint_series(
    takes: Mapping[int, FrameInputs], numbers: Sequence[int], progress: Progress
) -> Iterator[tuple[int, Tensor]]:
    """The mapping is that of a contact sheet of the whole set, painted as one picture."""
    sheet, count = _sheet(takes), len(numbers) + 1
    wanted = fit_mappings(sheet, sheet.painted(part_of(progress, 0, count)))
    for place, number in enumerate(numbers, 1):
        take = takes[number]
        painted = swap_mappings(take, take.painted(part_of(progress, place, count)), wanted)
        left = resize(
            apply_mappings(take, wanted) - painted, with_mean_side(size_of(painted), 48), "bilinear"
        )
        yield (
            number,
            take.finished(fit_gamut(painted + joint_bilateral_upsample(left, take.photo, *BROAD))),
        )


def _sheet(takes: Mapping[int, FrameInputs]) -> FrameInputs:
    numbers = list(takes)[:: math.ceil(len(takes) / MAX_ON_SHEET)]
    across = math.ceil(math.sqrt(len(numbers)))
    down = math.ceil(len(numbers) / across)
    cell = SHEET_SIDE // down, SHEET_SIDE // across

    def shrunk(take: FrameInputs) -> FrameInputs:
        take = FrameInputs.map_tensors([take], lambda x: resize(x, cell, "bilinear"))
        alpha = F.pad(take.picture, (0, 0, 0, 0, 0, 1), value=1)[:, 3:4]
        return replace(take, picture=take.picture[:, :3], mask=take.mask * alpha)

    def tiled(*cells: Tensor) -> Tensor:
        rows = torch.cat(cells * 2)[: down * across].unflatten(0, (down, across))
        return rows.permute(2, 0, 3, 1, 4).reshape(1, -1, down * cell[0], across * cell[1])

    sheet = FrameInputs.map_tensors([shrunk(takes[number]) for number in numbers], tiled)
    return replace(sheet, controls=replace(sheet.controls, seamless=False))
