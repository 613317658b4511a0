"""Following a picture from one video frame to the next."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .filters import blur
from .sizes import mean_side, resize, scaled, size_of

MOST_SIDE, LEAST_SIDE = 512, 12  # of the pyramid that motion is found on
WINDOW = 3.0
FAINT = 2e-5  # a squared slope that noise could make
MISMATCH = 0.035  # the difference from which a place is taken to show something else


class Carried(NamedTuple):
    picture: Tensor  # the last result, moved to where things are now
    trust: Tensor  # [1, 1, H, W]: 0 where something new has come into view


def carry(result: Tensor, before: Tensor, now: Tensor) -> Carried:
    """Move `result` as frame `before` moved to become `now`.

    Channels after RGB do not steer the motion, but must agree for a place to be trusted.
    """
    size = scaled(size_of(now), min(1, MOST_SIDE / mean_side(size_of(now))))
    before, now = resize(before, size, "bilinear"), resize(now, size, "bilinear")
    flow = optical_flow(before[:, :3].mean(1, keepdim=True), now[:, :3].mean(1, keepdim=True))
    error = blur(warp(before, flow) - now, 1.0).abs().amax(1, keepdim=True)
    inside = warp(torch.ones_like(error), flow, "zeros").clamp(0, 1)
    trust = inside * (-((F.max_pool2d(error, 5, 1, 2) / MISMATCH) ** 4)).exp()
    full = size_of(result)
    moved = warp(result, _resized(flow, full)).clamp(0, 1)
    return Carried(moved, resize(torch.minimum(trust, blur(trust, 2.0)), full, "bilinear"))


def optical_flow(before: Tensor, now: Tensor) -> Tensor:
    """Where each pixel of `now` [1, 1, H, W] was, as offsets (x, y): pyramidal Lucas-Kanade."""
    size = size_of(now)
    if min(size) < 2 * LEAST_SIDE:
        flow = now.new_zeros(1, 2, *size)
    else:
        halves = (resize(frame, scaled(size, 0.5), "bilinear") for frame in (before, now))
        flow = _resized(optical_flow(*halves), size)
    before, now = blur(before, 0.8), blur(now, 0.8)
    dy, dx = (slope[..., 1:-1, 1:-1] for slope in torch.gradient(_framed(now), dim=(2, 3)))
    xx, xy, yy = blur(torch.cat([dx * dx, dx * dy, dy * dy], dim=1), WINDOW).split(1, dim=1)
    sureness = (xx * yy - xy**2).clamp_min(0) / (xx + yy + FAINT)
    xx, yy = xx + FAINT, yy + FAINT
    for _ in range(3):
        error = (now - warp(before, flow)) * warp(torch.ones_like(now), flow, "zeros").round()
        x, y = blur(torch.cat([dx, dy], dim=1) * error, WINDOW).split(1, dim=1)
        step = torch.cat([yy * x - xy * y, xx * y - xy * x], dim=1) / (xx * yy - xy**2)
        flow = _spread(flow + step.clamp(-1, 1), sureness)
    return flow


def _framed(picture: Tensor) -> Tensor:
    return F.pad(picture, [1] * 4, mode="replicate")


def _spread(flow: Tensor, sureness: Tensor) -> Tensor:
    """Plain places show no motion, so they take their neighbours', or the whole picture's."""
    overall = (flow * sureness).sum((2, 3), keepdim=True) / (sureness.sum() + 1e-12)
    return (blur(flow * sureness, WINDOW) + FAINT * overall) / (blur(sureness, WINDOW) + FAINT)


def _resized(flow: Tensor, size: tuple[int, int]) -> Tensor:
    gains = flow.new_tensor([size[1] / flow.shape[3], size[0] / flow.shape[2]])
    return resize(flow, size, "bilinear") * gains[:, None, None]


def warp(picture: Tensor, flow: Tensor, outside: str = "border") -> Tensor:
    height, width = size_of(picture)
    x = (torch.arange(width, device=flow.device) + 0.5 + flow[:, 0]) / width
    y = (torch.arange(height, device=flow.device)[:, None] + 0.5 + flow[:, 1]) / height
    grid = 2 * torch.stack([x, y], dim=3) - 1
    return F.grid_sample(picture, grid, "bicubic", outside, align_corners=False)
