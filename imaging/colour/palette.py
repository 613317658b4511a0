"""A palette of a picture's own colours, and the nearest of them for each pixel."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ...runtime.errors import InputError
from ..tiles import Sample, in_strips
from .transfer import sample_pixels

SAMPLES, ROUNDS = 65_536, 20
NEAR = 0.07  # how far from a cluster's centre a more usual colour is looked for
DEEPEST, PALEST = 0.25, 0.6  # the shares of their clusters that make the darkest and the lightest


def palette_of(pictures: Sequence[Tensor], weights: Sequence[float], count: int) -> Tensor:
    """Choose `count` different colours [N, 3] of the pictures by k-means, from dark to light."""
    samples = [Sample(x[:, :3], x[:, 3:] if x.shape[1] == 4 else None) for x in pictures]
    pixels = sample_pixels(samples, weights, SAMPLES).T
    pixels = pixels[pixels.sum(1).argsort(stable=True)]
    colours, counts = pixels.unique(dim=0, return_counts=True)
    if len(colours) < count:
        raise InputError(f"{count} inks need as many colours, and the style has {len(colours)}")
    centres = pixels.mean(0, keepdim=True)
    while len(centres) < count:  # split the cluster that errs most, along its principal axis
        distances, owners = torch.cdist(pixels, centres).min(1)
        worst = torch.bincount(owners, distances.square()).argmax()
        variances, axes = torch.linalg.eigh(pixels[owners == worst].T.cov(correction=0))
        step = variances[-1].relu().sqrt() * axes[:, -1]
        centres = torch.cat([centres, centres[worst, None] + step])
        centres[worst] -= step
        for _ in range(ROUNDS):
            members = F.one_hot(torch.cdist(pixels, centres).argmin(1), len(centres)).float()
            centres = (members.T @ pixels + centres) / (members.sum(0)[:, None] + 1)
    # A cluster's mean lies between ink and paper, as the edges of lines do.
    centres = centres[centres.sum(1).argsort()]
    owners = torch.cdist(pixels, centres).argmin(1)
    dark, light = pixels[owners == owners.min()], pixels[owners == owners.max()]
    centres[0] = dark[: 1 + int(DEEPEST * len(dark))].mean(0)
    centres[-1] = light[-1 - int(PALEST * len(light)) :].mean(0)
    bins = (colours * 15).round().long() @ torch.tensor([256, 16, 1])
    usual = (torch.bincount(bins, counts)[bins] * counts**0.25).log()
    costs, chosen = (torch.cdist(centres, colours) / NEAR).square() / 2 - usual, list[int]()
    for row in costs:
        row[chosen] = torch.inf
        chosen.append(int(row.argmin()))
    return colours[chosen][colours[chosen].sum(1).argsort()]


def nearest_colours(picture: Tensor, palette: Tensor, count: int = 1) -> Tensor:
    """Find for each pixel the indices [H, W, count] of the nearest colours of `palette`."""
    nearness = picture[0].movedim(0, 2) @ palette.T - palette.square().sum(1) / 2
    return nearness.topk(count).indices


def quantise(picture: Tensor, palette: Tensor) -> Tensor:
    return in_strips(lambda x: palette[nearest_colours(x, palette)].permute(2, 3, 0, 1), picture)
