"""Optical flow by pyramidal Lucas-Kanade, with PatchMatch-like propagation from neighbours."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import blur
from ...imaging.sizes import Size, mean_side, resize, scale_size, size_of
from ...runtime.devices import to_device

MIN_SIDE, MAX_SIDE = 6, 256  # of the pyramid
WINDOW_SIGMA = 2.0
REGULARISER = 1e-5  # added to the structure tensor: a squared gradient that noise could make
HALF_CONFIDENCE = 1e-4  # the corner response at which a pixel's flow counts half
NEIGHBOURS, MARGIN = (8, 3), 0.002  # px to the neighbours, and how much better their flow must fit
SMOOTH_SIGMA, GLOBAL_WEIGHT = 1.5, 0.003  # the blur of the flow, and the weight of its mean
JITTER, STEADY_SIGMA = 0.15, 6.0  # px: the flow's noise, and the blur that removes it
STEPS = 2


def optical_flow(before: Tensor, now: Tensor) -> Tensor:
    """Estimate the offsets (x, y) from each pixel of `now` [1, C, H, W] to its place `before`."""
    size = size_of(now)
    pyramid = [torch.cat([before.mean(1, keepdim=True), now.mean(1, keepdim=True)], dim=1)]
    while min(size_of(pyramid[-1])) >= 2 * MIN_SIDE:
        pyramid.append(resize(pyramid[-1], scale_size(size_of(pyramid[-1]), 0.5), "bilinear"))
    flow = torch.zeros_like(pyramid[-1])
    for pair in reversed(pyramid):
        if mean_side(size_of(pair)) <= MAX_SIDE:
            before, now = blur(pair, 0.6).split(1, dim=1)
            flow = _refine(before, now, _resize_flow(flow, size_of(pair)))
    return _resize_flow(_steady(flow), size)


def _steady(flow: Tensor) -> Tensor:
    """Even out the slight differences that noise makes in a flow: they would shake the strokes."""
    detail = flow - blur(flow, STEADY_SIGMA)
    return flow - detail * (-blur(detail.square().sum(1, keepdim=True), 2) / JITTER**2).exp()


def _refine(before: Tensor, now: Tensor, flow: Tensor) -> Tensor:
    for distance in NEIGHBOURS:
        flow = _propagate(before, now, flow, distance)
    gradients = torch.gradient(F.pad(now, [1] * 4, mode="replicate"), dim=(2, 3))
    dy, dx = (gradient[..., 1:-1, 1:-1] for gradient in gradients)
    xx, xy, yy = blur(torch.cat([dx * dx, dx * dy, dy * dy], dim=1), WINDOW_SIGMA).split(1, dim=1)
    confidence = (xx * yy - xy**2).clamp_min(0) / (xx + yy + REGULARISER)
    confidence = confidence / (confidence + HALF_CONFIDENCE)
    xx, yy = xx + REGULARISER, yy + REGULARISER
    with_alpha = torch.cat([before, torch.ones_like(now)], dim=1)
    for _ in range(STEPS):
        moved, inside = warp(with_alpha, flow, "zeros").split(1, dim=1)
        error = (now - moved) * (inside - 1).abs().lt(1e-3)
        x, y = blur(torch.cat([dx, dy], dim=1) * error, WINDOW_SIGMA).split(1, dim=1)
        step = torch.cat([yy * x - xy * y, xx * y - xy * x], dim=1) / (xx * yy - xy**2)
        flow = _smooth(flow + step.clamp(-1, 1), confidence)
    return flow


def _propagate(before: Tensor, now: Tensor, flow: Tensor, distance: int) -> Tensor:
    """Take a neighbour's flow where it fits better, as it does at the edge of a moving object."""
    (height, width), padded = size_of(flow), F.pad(flow, [distance] * 4, mode="replicate")
    corners = [(distance * y, distance * x) for y, x in ((1, 1), (0, 1), (2, 1), (1, 0), (1, 2))]
    flows = torch.cat([padded[..., y : y + height, x : x + width] for y, x in corners])
    moved = warp(before.expand(len(flows), -1, -1, -1), flows, mode="bilinear")
    errors = blur((moved - now).abs().transpose(0, 1), WINDOW_SIGMA)
    errors[:, 0] -= MARGIN
    return flows.take_along_dim(errors.min(1, keepdim=True).indices, 0)


def _smooth(flow: Tensor, confidence: Tensor) -> Tensor:
    """Smooth the flow by normalised convolution, which fills in flat regions."""
    both = torch.cat([flow * confidence, confidence], dim=1)
    both = blur(both, SMOOTH_SIGMA) + GLOBAL_WEIGHT * both.mean((2, 3), keepdim=True)
    return both[:, :2] / (both[:, 2:] + 1e-12)


def _resize_flow(flow: Tensor, size: Size) -> Tensor:
    gains = to_device([size[1] / flow.shape[3], size[0] / flow.shape[2]], flow)
    return resize(flow, size, "bilinear") * gains[:, None, None]


def warp(picture: Tensor, flow: Tensor, outside: str = "border", mode: str = "bicubic") -> Tensor:
    return F.grid_sample(picture, to_grid(flow), mode, outside, align_corners=False)


def to_grid(flow: Tensor, unit: Size | None = None) -> Tensor:
    """Make a sampling grid of `flow`, which counts its own pixels or those of a size `unit`."""
    centres, gains = _identity(size_of(flow), unit or size_of(flow), flow.device)
    return torch.addcmul(centres, flow, gains).movedim(1, 3)


@lru_cache(24)
def _identity(size: Size, unit: Size, device: torch.device) -> tuple[Tensor, Tensor]:
    y, x = ((2 * torch.arange(length, device=device) + 1) / length - 1 for length in size)
    gains = torch.tensor([2 / unit[1], 2 / unit[0]], device=device)
    return torch.stack(torch.meshgrid(x, y, indexing="xy")), gains[:, None, None]
