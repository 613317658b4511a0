"""A series shares one colour LUT. Alone, each picture is stretched to the style's whole range."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour.lut import KNOTS, LutFit, apply_lut, fit_lut
from ..imaging.colour.spaces import fit_gamut
from ..imaging.filters import blur, joint_bilateral_upsample
from ..imaging.sizes import resize, shrink, size_of, with_mean_side
from ..runtime.errors import InputError
from ..runtime.progress import Progress
from .frame import FrameInputs

FITTED_SIDE, APPLIED_SIDE = 64, 512
SHEET_SIDE, MAX_ON_SHEET = 512, 36
RESIDUAL_SIDE, RESIDUAL_SIGMAS = 48, (0.04, 0.15)  # the latter in place and in colour


def fit_mappings(inputs: FrameInputs, painted: Tensor) -> list[LutFit]:
    """Fit a LUT for each region, from the photo's broad colours to those of `painted`."""
    size = with_mean_side(size_of(painted), FITTED_SIDE)
    before, after, *areas = (
        resize(x, size, "bilinear").cpu()
        for x in (inputs.photo, painted, *(part * inputs.mask for part in inputs.parts[-1]))
    )
    return [fit_lut(before, after, area) for area in areas]


def apply_mappings(inputs: FrameInputs, fits: Sequence[LutFit]) -> Tensor:
    """Take the photo through each region's LUT."""
    return _by_region(inputs, inputs.photo, [fit.table for fit in fits])


def _by_region(inputs: FrameInputs, photo: Tensor, tables: Sequence[Tensor]) -> Tensor:
    if len(tables) == 1:
        return apply_lut(photo, tables[0])
    parts = torch.stack(
        [resize(part, size_of(photo), "bilinear") + 1e-6 for part in inputs.parts[-1]]
    )
    colours = torch.stack([apply_lut(photo, table) for table in tables])
    return (colours * parts).sum(0) / parts.sum(0)


def swap_mappings(inputs: FrameInputs, painted: Tensor, wanted: Sequence[LutFit]) -> Tensor:
    """Replace the LUTs that `painted` implies by those `wanted`, for the colours they know."""
    size, small = size_of(painted), shrink(inputs.photo, APPLIED_SIDE)
    pairs = zip(wanted, fit_mappings(inputs, painted), strict=True)
    shift = _by_region(inputs, blur(small, 1), [a.known * (a.table - b.table) for a, b in pairs])
    return fit_gamut(painted + resize(shift, size, "bilinear"))


def series_mapping(frames: Mapping[int, FrameInputs], progress: Progress) -> Tensor | None:
    """Fit each region's LUT to a contact sheet of the whole set, painted as one picture.

    The LUTs are packed into one plane of floats, which looks and records store. None means that
    the frames need no mapping.
    """
    first = frames[min(number for number in frames if number >= 0)]
    if first.controls.frames != "series" or first.pointwise:
        return None
    if first.mapping is not None or len(frames) == 1:
        return first.mapping
    fits = fit_mappings(sheet := _sheet(frames), sheet.paint(progress))
    return torch.cat([torch.cat(fit) for fit in fits]).view(-1, KNOTS**2)


def match_series(inputs: FrameInputs, painted: Tensor, mapping: Tensor) -> Tensor:
    """Give `painted` the series' `mapping` in place of its own, and remove what still differs."""
    shape = len(inputs.parts[-1]), 4, KNOTS, KNOTS, KNOTS
    if mapping.numel() != math.prod(shape):
        raise InputError("the series' mapping is for other regions: set frames to series anew")
    wanted = [LutFit(*packed.split(3)) for packed in mapping.view(shape)]
    painted = swap_mappings(inputs, painted, wanted)
    size = with_mean_side(size_of(painted), RESIDUAL_SIDE)
    residual = resize(apply_mappings(inputs, wanted) - painted, size, "bilinear")
    return fit_gamut(painted + joint_bilateral_upsample(residual, inputs.photo, *RESIDUAL_SIGMAS))


def _sheet(frames: Mapping[int, FrameInputs]) -> FrameInputs:
    numbers = list(frames)[:: math.ceil(len(frames) / MAX_ON_SHEET)]
    across = math.ceil(math.sqrt(len(numbers)))
    down = math.ceil(len(numbers) / across)
    cell = SHEET_SIDE // down, SHEET_SIDE // across

    def shrunk(inputs: FrameInputs) -> FrameInputs:
        inputs = FrameInputs.map_tensors([inputs], lambda x: resize(x, cell, "bilinear"))
        alpha = F.pad(inputs.picture, (0, 0, 0, 0, 0, 1), value=1)[:, 3:4]
        return replace(inputs, picture=inputs.picture[:, :3], mask=inputs.mask * alpha)

    def tiled(*cells: Tensor) -> Tensor:
        rows = torch.cat(cells * 2)[: down * across].unflatten(0, (down, across))
        return rows.permute(2, 0, 3, 1, 4).reshape(1, -1, down * cell[0], across * cell[1])

    sheet = FrameInputs.map_tensors([shrunk(frames[number]) for number in numbers], tiled)
    return replace(sheet, controls=replace(sheet.controls, seamless=False))
