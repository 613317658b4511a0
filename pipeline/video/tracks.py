"""Long-range tracking: each frame's offsets to a keyframe, whose paint is then resampled once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import blur, value_noise
from ...imaging.sizes import Size, resize, size_of
from ...runtime.seeds import stream
from .flow import optical_flow, sample_positions, warp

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
    offsets, own, before = torch.zeros_like(key[:, :2]), torch.ones_like(key[:, :1]), key
    for now in frames:
        flow = optical_flow(before[:, :3], now[:, :3])
        offsets, own = warp(torch.cat([offsets, own], 1), flow, mode="nearest").split([2, 1], 1)
        offsets = offsets + flow
        error = _measure_error(key, now, offsets)
        if (error > LOST).any():
            searched = _patch_search(key, now, error > LOST)
            new_error = _measure_error(key, now, searched)
            better = blur(((error > LOST) & (new_error < 0.7 * error)).float(), 1.5) > 0.4
            offsets, error = searched.where(better, offsets), new_error.where(better, error)
            own = own * ~better
        match = (-((F.max_pool2d(error, 5, 1, 2) / MISMATCH) ** 4)).exp()
        match = torch.minimum(match, blur(match, 2))
        yield Track(offsets, match, blur(own, 1.5))
        before = torch.lerp(now, warp(key, offsets), match * own)  # so that errors do not add up


def _measure_error(key: Tensor, now: Tensor, offsets: Tensor) -> Tensor:
    padded = F.pad(offsets, (0, 1, 0, 1), "replicate")
    slopes = torch.cat([padded[..., 1:, :-1] - offsets, padded[..., :-1, 1:] - offsets], 1).abs()
    strain = blur(slopes.where(slopes < SEAM, 0).amax(1, keepdim=True), 2)
    half = torch.tensor(size_of(now)[::-1]) / 2
    beyond = ((sample_positions(offsets) - half).abs() - half).amax(3).clamp_min(0)
    difference = blur(warp(key, offsets, mode="bilinear") - now, 1).abs().amax(1, keepdim=True)
    return difference + 0.03 * beyond + 0.4 * (strain - MAX_STRAIN).clamp_min(0)


def _patch_search(key: Tensor, now: Tensor, lost: Tensor) -> Tensor:
    """Find offsets from the `lost` cells of `now` to their nearest neighbours in `key`."""
    chosen = F.max_pool2d(F.max_pool2d(lost.float(), CELL, ceil_mode=True), 3, 1, 1)[0, 0] > 0
    queries, bank = _describe(now, CELL)[chosen], _describe(key, STRIDE).flatten(0, 1)
    lengths = bank.square().sum(1) / 2
    nearest = torch.cat([(part @ bank.T - lengths).argmax(1) for part in queries.split(64)])
    cells = torch.zeros(*chosen.shape, 2)
    cells[chosen] = ((bank[nearest] - queries)[:, -2:] / DISTANCE_COST).round()
    offsets = F.interpolate(cells.permute(2, 0, 1)[None], scale_factor=CELL)
    height, width = size_of(now)
    jitter = torch.cat([value_noise(now, CELL / 2, stream(axis, "cells")) for axis in range(2)], 1)
    return warp(offsets[..., :height, :width], CELL / 5 * jitter, mode="nearest")


def _describe(guide: Tensor, stride: int) -> Tensor:
    """Describe each cell [h, w, D] by nine colours around its centre, and then its position."""
    (height, width), half = size_of(guide), stride // 2
    y, x = ((torch.arange(0, n, stride) + half).clamp(max=n - 1) for n in (height, width))
    soft, around = blur(guide, 1.5)[0].permute(1, 2, 0), (-CELL // 2, 0, CELL // 2)
    colours = [
        soft[(y + dy).clamp(0, height - 1)][:, (x + dx).clamp(0, width - 1)] - 0.5
        for dy in around
        for dx in around
    ]
    positions = torch.stack(torch.meshgrid(x, y, indexing="xy"), 2)
    return torch.cat([*colours, DISTANCE_COST * positions], dim=2)


def upsample_offsets(offsets: Tensor, size: Size) -> Tensor:
    """Upsample `offsets` bilinearly, but by nearest neighbour across a seam."""
    if size == size_of(offsets):
        return offsets
    smooth = resize(offsets, size, "bilinear")
    stepped = F.interpolate(offsets, size, mode="nearest-exact")
    seam = (smooth - stepped).abs().amax(1, keepdim=True) > SEAM / 2
    gains = torch.tensor([size[1] / offsets.shape[3], size[0] / offsets.shape[2]])
    return stepped.where(seam, smooth) * gains[:, None, None]
