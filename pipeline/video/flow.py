"""Optical flow: pyramidal Lucas-Kanade, in which each place may also adopt a neighbour's motion."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import blur
from ...imaging.sizes import Size, mean_side, resize, scale_size, size_of

MIN_SIDE, MAX_SIDE = 6, 256  # of the pyramid
WINDOW = 2.0
FAINT = 1e-5  # a squared slope that noise could make
SURE = 1e-4  # and one that shows the motion well
NEIGHBOURS, MARGIN = (8, 3), 0.002  # px away, and how much better their motion has to fit
SPREAD, OVERALL = 1.5, 0.003  # the blur of the motion, and the weight of the whole picture's
STEPS = 3


def optical_flow(before: Tensor, now: Tensor) -> Tensor:
    """Where each pixel of `now` [1, C, H, W] was in `before`, as offsets (x, y)."""
    size = size_of(now)
    pyramid = [torch.cat([before.mean(1, keepdim=True), now.mean(1, keepdim=True)], dim=1)]
    while min(size_of(pyramid[-1])) >= 2 * MIN_SIDE:
        pyramid.append(resize(pyramid[-1], scale_size(size_of(pyramid[-1]), 0.5), "bilinear"))
    flow = torch.zeros_like(pyramid[-1])
    for pair in reversed(pyramid):
        if mean_side(size_of(pair)) <= MAX_SIDE:
            before, now = blur(pair, 0.6).split(1, dim=1)
            flow = _improved(before, now, _resized(flow, size_of(pair)))
    return _resized(flow, size)


def _improved(before: Tensor, now: Tensor, flow: Tensor) -> Tensor:
    for distance in NEIGHBOURS:
        flow = _propagate(before, now, flow, distance)
    slopes = torch.gradient(F.pad(now, [1] * 4, mode="replicate"), dim=(2, 3))
    dy, dx = (slope[..., 1:-1, 1:-1] for slope in slopes)
    xx, xy, yy = blur(torch.cat([dx * dx, dx * dy, dy * dy], dim=1), WINDOW).split(1, dim=1)
    confidence = (xx * yy - xy**2).clamp_min(0) / (xx + yy + FAINT)
    confidence = confidence / (confidence + SURE)
    xx, yy = xx + FAINT, yy + FAINT
    for _ in range(STEPS):
        moved, inside = warp(torch.cat([before, torch.ones_like(now)], 1), flow, "zeros").split(
            1, 1
        )
        error = (now - moved) * (inside - 1).abs().lt(1e-3)
        x, y = blur(torch.cat([dx, dy], dim=1) * error, WINDOW).split(1, dim=1)
        step = torch.cat([yy * x - xy * y, xx * y - xy * x], dim=1) / (xx * yy - xy**2)
        flow = _spread(flow + step.clamp(-1, 1), confidence)
    return flow


def _propagate(before: Tensor, now: Tensor, flow: Tensor, distance: int) -> Tensor:
    """At the edge of a moving thing, the coarser level has mixed two motions."""
    (height, width), padded = size_of(flow), F.pad(flow, [distance] * 4, mode="replicate")
    corners = [(distance * y, distance * x) for y, x in ((1, 1), (0, 1), (2, 1), (1, 0), (1, 2))]
    flows = torch.cat([padded[..., y : y + height, x : x + width] for y, x in corners])
    moved = warp(before.expand(len(flows), -1, -1, -1), flows, mode="bilinear")
    errors = blur((moved - now).abs().transpose(0, 1), WINDOW)
    errors[:, 0] -= MARGIN
    return flows.take_along_dim(errors.min(1, keepdim=True).indices, 0)


def _spread(flow: Tensor, confidence: Tensor) -> Tensor:
    """Plain places show no motion, so they take their neighbours', or the whole picture's."""
    both = torch.cat([flow * confidence, confidence], dim=1)
    both = blur(both, SPREAD) + OVERALL * both.mean((2, 3), keepdim=True)
    return both[:, :2] / (both[:, 2:] + 1e-12)


def _resized(flow: Tensor, size: Size) -> Tensor:
    gains = flow.new_tensor([size[1] / flow.shape[3], size[0] / flow.shape[2]])
    return resize(flow, size, "bilinear") * gains[:, None, None]


def warp(picture: Tensor, flow: Tensor, outside: str = "border", mode: str = "bicubic") -> Tensor:
    grid = 2 * places(flow) / torch.tensor(size_of(flow)[::-1]) - 1
    return F.grid_sample(picture, grid, mode, outside, align_corners=False)


def places(flow: Tensor) -> Tensor:
    """[B, H, W, 2]: where `flow` takes each pixel's centre."""
    x, y = (torch.arange(length) + 0.5 for length in size_of(flow)[::-1])
    return torch.stack([x + flow[:, 0], y[:, None] + flow[:, 1]], dim=3)
