"""Orientation fields from the structure tensor. Places and directions are complex numbers."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .filters import blur
from .sizes import Size, size_of


def pixel_centres(picture: Tensor) -> Tensor:
    """Return the centres [H, W] of the pixels of `picture`, as x + iy."""
    y, x = (torch.arange(length, device=picture.device) + 0.5 for length in size_of(picture))
    return torch.complex(*torch.meshgrid(x, y, indexing="xy"))


def sample(picture: Tensor, places: Tensor, size: Size, mode: str = "bilinear") -> Tensor:
    """Read [1, C, h, w], stretched to `size`, at `places` [...]. The result is [C, ...]."""
    planes = torch.stack([places.real * (2 / size[1]), places.imag * (2 / size[0])]).sub_(1)
    grid = planes.view(2, 1, 1, places.numel()).movedim(0, 3)  # interleaving them takes longer
    found = F.grid_sample(picture, grid, mode, "reflection", align_corners=False)
    return found.view(picture.shape[1], *places.shape)


def structure_tensor(picture: Tensor) -> Tensor:
    """Return [1, 3, H, W]: the edges' direction as a vector of twice its angle, and their energy.

    Unlike directions, these can be blurred and added.
    """
    soft = F.pad(blur(picture.mean(1, keepdim=True), 0.7), [1] * 4, "replicate")
    dx = (soft[..., 1:-1, 2:] - soft[..., 1:-1, :-2]) / 2
    dy = (soft[..., 2:, 1:-1] - soft[..., :-2, 1:-1]) / 2
    return torch.cat([dy * dy - dx * dx, -2 * dx * dy, dx * dx + dy * dy], dim=1)


def flow_of(picture: Tensor, sigma: float) -> Tensor:
    """Return the structure tensor over a width of `sigma`, with faint edges as strong as any."""
    tensor = blur(structure_tensor(picture), sigma)
    return tensor / (tensor[:, 2:] + 1e-6)


def coherence(tensor: Tensor) -> Tensor:
    """Measure from 0 to 1 how parallel the edges of a blurred structure `tensor` are."""
    return torch.hypot(tensor[:, :1], tensor[:, 1:2]) / (tensor[:, 2:] + 1e-7)


def tangents(tensor: Tensor, places: Tensor, size: Size) -> Tensor:
    """Return the unit directions along the edges at `places`."""
    x, y = sample(tensor[:, :2], places, size)
    angle = torch.atan2(y, x) / 2
    return torch.complex(angle.cos(), angle.sin())


def curvatures(tensor: Tensor, places: Tensor, reach: Tensor, size: Size) -> Tensor:
    """Measure in radians how far the field turns over each vector of `reach`, from `places`."""
    turn = tangents(tensor, places + reach, size) / tangents(tensor, places - reach, size)
    return (turn * turn).imag / 4
