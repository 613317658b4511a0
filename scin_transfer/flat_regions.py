"""Smoothing and retexturing of flat regions, whose noise a network would amplify into rings."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import blur, joint_bilateral_upsample
from ..imaging.sizes import Size, resize, scale_size, size_of, with_mean_side
from ..imaging.tiles import Sample
from ..runtime.devices import to_device

PATCH = 48  # px; the side of a texture patch
STROKE_SIGMA = 6.0  # px; the high-pass that separates brushwork from a painting's shapes
CALM_SHARE = 0.25  # the share of the painting's patches, calmest first, that may be used
PATCH_COUNT = 256
GRID_CELL = 12  # px; the grid that a flat region's colour is sampled on


def texture_patches(samples: Sequence[Sample], weights: Sequence[float]) -> Tensor:
    """Cut high-passed patches [N, 3, PATCH, PATCH] from the calm parts of the paintings."""
    patches = []
    for calm, weight in zip(map(_cut_calm_patches, samples), weights, strict=True):
        count = math.ceil(PATCH_COUNT * weight)
        patches.append(calm[torch.linspace(0, len(calm) - 1, count).long()])
    return torch.cat(patches)


def _cut_calm_patches(sample: Sample) -> Tensor:
    small = resize(sample.picture, scale_size(size_of(sample.picture), 0.5), "bilinear")
    broad = blur(small, STROKE_SIGMA / 2)
    detail = sample.picture - resize(broad, size_of(sample.picture), "bilinear")
    # An edge or a figure shows as contrast that is broader than a stroke.
    contrast = (blur(small, 2) - blur(broad, 4)).square().mean(1, keepdim=True)
    energy = F.avg_pool2d(contrast, PATCH // 2, PATCH // 4)
    if sample.visible is not None:
        hidden = 1 - F.avg_pool2d(to_device(sample.visible, detail), PATCH, PATCH // 2)
        energy = energy + (hidden - hidden.min() > 0.01)
    patches = F.unfold(detail, PATCH, stride=PATCH // 2)[0].T.unflatten(1, (3, PATCH, PATCH))
    order = energy.flatten().argsort()
    share = CALM_SHARE * (1 if sample.visible is None else float(sample.visible.mean()))
    return patches[order[: max(1, round(share * len(order)))]]


def overlap_add(patches: Tensor, size: Size, random: torch.Generator) -> Tensor:
    """Fill [1, 3, *size] with random `patches` by overlap-add. A sine window keeps the contrast."""
    hop = PATCH // 2
    down, across = (math.ceil(length / hop) + 1 for length in size)
    chosen = to_device(torch.randint(len(patches), (down * across,), generator=random), patches)
    sine = to_device(torch.sin((torch.arange(PATCH) + 0.5) * torch.pi / PATCH), patches)
    windowed = (patches[chosen] * torch.outer(sine, sine)).flatten(1).T[None]
    whole = F.fold(windowed, ((down + 1) * hop, (across + 1) * hop), PATCH, stride=hop)
    return whole[..., hop : hop + size[0], hop : hop + size[1]]


def smooth_flat_regions(painted: Tensor, photo: Tensor, flat: Tensor) -> Tensor:
    """Reduce `painted` to a soft gradient on each of the photo's `flat` regions."""
    height, width = with_mean_side(size_of(photo), 20 * GRID_CELL, GRID_CELL)
    grid = height // GRID_CELL, width // GRID_CELL
    weights, broad = (resize(x, grid, "bilinear") for x in (flat, painted * flat))
    return joint_bilateral_upsample(broad / (weights + 1e-6), photo, 1, 0.05, weights**2)
