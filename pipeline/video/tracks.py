"""Long-range tracking: each frame's offsets to a keyframe, whose paint is then resampled once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import blur, dilate, value_noise
from ...imaging.sizes import resize, size_of
from ...imaging.statistics import nearest
from ...runtime.seeds import stream
from .flow import optical_flow, to_grid, warp

TRACKED_SIDE = 384  # px
MISMATCH = 0.045  # the photometric error from which a pixel shows something else
LOST = 0.09  # the error from which a patch search replaces its track
MAX_STRAIN, SEAM = 0.3, 1.2  # px a pixel: steeper offsets smear, and the steepest are a seam
CELL, STRIDE = 10, 4  # px; the size of the searched patches, and the search's step
DISTANCE_COST = 0.002  # what each pixel of distance adds to a patch's error


class Track(NamedTuple):
    offsets: Tensor  # [1, 2, h, w]
    match: Tensor  # [1, 1, h, w]: 1 where the keyframe looks the same at the offset
    own: Tensor  # 1 where the flow tracked it, and 0 where the patch search filled it in


def follow(key: Tensor, frames: Iterable[Tensor]) -> Iterator[Track]:
    """Chain the optical flow from `key` through `frames`. Channels after RGB only judge a match."""
    offsets, own = torch.zeros_like(key[:, :2]), torch.ones_like(key[:, :1])
    before = grey = key[:, :3].mean(1, keepdim=True)
    bank = _describe(key, STRIDE).flatten(0, 1)
    for now in frames:
        flow = optical_flow(before, seen := now[:, :3].mean(1, keepdim=True))
        offsets, own = warp(torch.cat([offsets, own], 1), flow, mode="nearest").split([2, 1], 1)
        offsets = offsets + flow
        error = _measure_error(key, now, offsets)
        if (error > LOST).any():
            searched = _patch_search(bank, now, error > LOST)
            new_error = _measure_error(key, now, searched)
            better = blur(((error > LOST) & (new_error < 0.7 * error)).float(), 1.5) > 0.4
            offsets, error = searched.where(better, offsets), new_error.where(better, error)
            own = own * ~better
        match = (-((dilate(error, 2) / MISMATCH) ** 4)).exp()
        match = torch.minimum(match, blur(match, 2))
        yield Track(offsets, match, blur(own, 1.5))
        before = torch.lerp(seen, warp(grey, offsets), match * own)  # so that errors do not add up


def _measure_error(key: Tensor, now: Tensor, offsets: Tensor) -> Tensor:
    padded = F.pad(offsets, (0, 1, 0, 1), "replicate")
    slopes = torch.cat([padded[..., 1:, :-1] - offsets, padded[..., :-1, 1:] - offsets], 1).abs()
    strain = blur(slopes.where(slopes < SEAM, 0).amax(1, keepdim=True), 2)
    grid, (height, width) = to_grid(offsets), size_of(now)
    beyond = torch.maximum((grid[..., 0].abs() - 1) * width, (grid[..., 1].abs() - 1) * height)
    moved = F.grid_sample(key, grid, "bilinear", "border", align_corners=False)
    difference = blur(moved - now, 1).abs().amax(1, keepdim=True)
    return difference + 0.015 * beyond.relu() + 0.4 * (strain - MAX_STRAIN).clamp_min(0)


def _patch_search(bank: Tensor, now: Tensor, lost: Tensor) -> Tensor:
    """Find offsets from the `lost` cells of `now` to their nearest neighbours in a `bank`."""
    chosen = F.max_pool2d(F.max_pool2d(lost.float(), CELL, ceil_mode=True), 3, 1, 1)[0, 0] > 0
    queries, lengths = _describe(now, CELL)[chosen], bank.square().sum(1) / 2
    keys = torch.cat([bank, -lengths[:, None]], dim=1)
    found = nearest(F.pad(queries, (0, 1), value=1), keys)
    cells = now.new_zeros(*chosen.shape, 2)
    cells[chosen] = ((bank[found] - queries)[:, -2:] / DISTANCE_COST).round()
    offsets = F.interpolate(cells.permute(2, 0, 1)[None], scale_factor=CELL)
    height, width = size_of(now)
    jitter = torch.cat([value_noise(now, CELL / 2, stream(axis, "cells")) for axis in range(2)], 1)
    return warp(offsets[..., :height, :width], CELL / 5 * jitter, mode="nearest")


def _describe(guide: Tensor, stride: int) -> Tensor:
    """Describe each cell [h, w, D] by nine colours around its centre, and then its position."""
    (height, width), half = size_of(guide), stride // 2
    y, x = (
        (torch.arange(0, n, stride, device=guide.device) + half).clamp(max=n - 1)
        for n in (height, width)
    )
    soft, around = blur(guide, 1.5)[0].permute(1, 2, 0), (-CELL // 2, 0, CELL // 2)
    colours = [
        soft[(y + dy).clamp(0, height - 1)][:, (x + dx).clamp(0, width - 1)] - 0.5
        for dy in around
        for dx in around
    ]
    positions = torch.stack(torch.meshgrid(x, y, indexing="xy"), 2)
    return torch.cat([*colours, DISTANCE_COST * positions], dim=2)


def warp_along(track: Track, picture: Tensor, mode: str = "bicubic") -> Tensor:
    """Warp a `picture` of any size. Offsets are enlarged bilinearly, but step across a seam."""
    size, offsets = size_of(picture), track.offsets
    if size != size_of(offsets):
        smooth = resize(offsets, size, "bilinear")
        step = F.interpolate(offsets, size, mode="nearest-exact").sub_(smooth)
        offsets = smooth.addcmul_(step, torch.maximum(*step[0].abs()) > SEAM / 2)
    return F.grid_sample(picture, to_grid(offsets, size_of(track.offsets)), mode, "border", False)
