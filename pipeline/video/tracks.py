"""Where in a key each place of a later frame lies, so that its paint is resampled only once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import blur, value_noise
from ...imaging.sizes import Size, resize, size_of
from ...runtime.seeds import stream
from .flow import optical_flow, places, warp

MISMATCH = 0.045  # the difference from which a place is taken to show something else
LOST = 0.09  # and from which it takes its paint from elsewhere in the key
STRAIN, JUMP = 0.3, 1.2  # px a pixel: offsets that vary by more would smear, or else are a seam
CELL, STRIDE = 10, 4  # px, of the pieces that are taken from elsewhere, and of the search
NEAR = 0.002  # the difference that a piece may have more, for each pixel that it is nearer


class Track(NamedTuple):
    offsets: Tensor  # [1, 2, h, w]
    match: Tensor  # [1, 1, h, w]: 1 where the key looks the same there
    own: Tensor  # 1 where it is the same thing, and not a stand-in


def follow(key: Tensor, frames: Iterable[Tensor]) -> Iterator[Track]:
    """Channels after RGB do not steer the motion, but must agree for a place to match."""
    offsets, own, before = torch.zeros_like(key[:, :2]), torch.ones_like(key[:, :1]), key
    for now in frames:
        flow = optical_flow(before[:, :3], now[:, :3])
        offsets, own = warp(torch.cat([offsets, own], 1), flow, mode="nearest").split([2, 1], 1)
        offsets = offsets + flow
        error = _error(key, now, offsets)
        if (error > LOST).any():
            others = _patch_search(key, now, error > LOST)
            theirs = _error(key, now, others)
            better = blur(((error > LOST) & (theirs < 0.7 * error)).float(), 1.5) > 0.4
            offsets, error = others.where(better, offsets), theirs.where(better, error)
            own = own * ~better
        match = (-((F.max_pool2d(error, 5, 1, 2) / MISMATCH) ** 4)).exp()
        match = torch.minimum(match, blur(match, 2))
        yield Track(offsets, match, blur(own, 1.5))
        before = torch.lerp(now, warp(key, offsets), match * own)  # so that errors do not add up


def _error(key: Tensor, now: Tensor, offsets: Tensor) -> Tensor:
    padded = F.pad(offsets, (0, 1, 0, 1), "replicate")
    slopes = torch.cat([padded[..., 1:, :-1] - offsets, padded[..., :-1, 1:] - offsets], 1).abs()
    strain = blur(slopes.where(slopes < JUMP, 0).amax(1, keepdim=True), 2)
    half = torch.tensor(size_of(now)[::-1]) / 2
    beyond = ((places(offsets) - half).abs() - half).amax(3).clamp_min(0)
    unlike = blur(warp(key, offsets, mode="bilinear") - now, 1).abs().amax(1, keepdim=True)
    return unlike + 0.03 * beyond + 0.4 * (strain - STRAIN).clamp_min(0)


def _patch_search(key: Tensor, now: Tensor, wanted: Tensor) -> Tensor:
    """For the cells that are `wanted`, offsets to the nearby piece of `key` that is most alike."""
    chosen = F.max_pool2d(F.max_pool2d(wanted.float(), CELL, ceil_mode=True), 3, 1, 1)[0, 0] > 0
    ours, theirs = _descriptors(now, CELL)[chosen], _descriptors(key, STRIDE).flatten(0, 1)
    lengths = theirs.square().sum(1) / 2
    nearest = torch.cat([(part @ theirs.T - lengths).argmax(1) for part in ours.split(64)])
    cells = torch.zeros(*chosen.shape, 2)
    cells[chosen] = ((theirs[nearest] - ours)[:, -2:] / NEAR).round()
    offsets = F.interpolate(cells.permute(2, 0, 1)[None], scale_factor=CELL)
    height, width = size_of(now)
    ragged = torch.cat([value_noise(now, CELL / 2, stream(axis, "cells")) for axis in range(2)], 1)
    return warp(offsets[..., :height, :width], CELL / 5 * ragged, mode="nearest")


def _descriptors(guide: Tensor, stride: int) -> Tensor:
    """[h, w, D]: the colours around the middle of each cell, and last its place."""
    (height, width), half = size_of(guide), stride // 2
    y, x = ((torch.arange(0, n, stride) + half).clamp(max=n - 1) for n in (height, width))
    soft, around = blur(guide, 1.5)[0].permute(1, 2, 0), (-CELL // 2, 0, CELL // 2)
    colours = [
        soft[(y + dy).clamp(0, height - 1)][:, (x + dx).clamp(0, width - 1)] - 0.5
        for dy in around
        for dx in around
    ]
    return torch.cat([*colours, NEAR * torch.stack(torch.meshgrid(x, y, indexing="xy"), 2)], dim=2)


def enlarged(offsets: Tensor, size: Size) -> Tensor:
    """To a frame's full size: smoothly, but not across a seam."""
    if size == size_of(offsets):
        return offsets
    smooth, stepped = (
        resize(offsets, size, "bilinear"),
        F.interpolate(offsets, size, mode="nearest-exact"),
    )
    seam = (smooth - stepped).abs().amax(1, keepdim=True) > JUMP / 2
    gains = torch.tensor([size[1] / offsets.shape[3], size[0] / offsets.shape[2]])
    return stepped.where(seam, smooth) * gains[:, None, None]
