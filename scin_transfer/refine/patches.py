"""Nearest patches of the painting: they have its own colours, where descent leaves grain."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

from ...imaging.colour.spaces import split
from ...imaging.sizes import size_of
from ...imaging.statistics import nearest, spread_sample, tokens
from ...imaging.tiles import Sample, boxes, stitch
from ...runtime.devices import on_cpu_if_mps, to_device

SIDE, STRIDE, SIGMA = 8, 4, 2.0  # px, of a patch of pixels and of the weight of its votes
MAX_PIXEL_PATCHES, AXES = 8192, 23
TONE, HUE = 0.4, 0.6  # how much a patch's mean and its chroma count in the search, beside its marks


class PatchBank(NamedTuple):
    """Patches of a painting's pixels, ready to be searched."""

    pixels: Tensor  # [M, 3, SIDE²]
    axes: Tensor  # [3 SIDE², AXES]: the principal ones of their `_descriptors`
    keys: Tensor  # [M, AXES + 1]


def _patches(picture: Tensor, stride: int) -> Tensor:
    """[1, 3, H, W] -> [1, 3 SIDE², h, w]."""
    squares = picture.unfold(2, SIDE, stride).unfold(3, SIDE, stride)
    return rearrange(squares, "b c h w y x -> b (c y x) h w")


def _descriptors(patches: Tensor) -> Tensor:
    lightness, chroma = split(patches[..., None])
    planes = torch.cat([lightness, HUE * chroma], dim=1)[..., 0]
    return (planes - (1 - TONE) * planes.mean(2, keepdim=True)).flatten(1)


def build_patch_bank(samples: Sequence[Sample], weights: Sequence[float]) -> PatchBank:
    parts = []
    for (picture, visible), weight in zip(samples, weights, strict=True):
        stride = 1 + 2 * (math.prod(size_of(picture)) > 200**2)
        rows = tokens(_patches(picture, stride), visible)
        count = 64 * max(1, min(round(weight * MAX_PIXEL_PATCHES), rows.shape[1]) // 64)
        parts.append(spread_sample(rows, count)[0].unflatten(1, (3, -1)))
    traits = _descriptors(pixels := torch.cat(parts))
    axes = torch.linalg.eigh((traits.T @ traits).cpu()).eigenvectors[:, -AXES:].to(traits)
    keys = traits @ axes
    return PatchBank(
        pixels, axes, torch.cat([keys, -keys.square().sum(1, keepdim=True) / 2], dim=1)
    )


def patch_vote(picture: Tensor, bank: PatchBank, shift: Sequence[int], tile: int) -> Tensor:
    """Rebuild `picture` from its nearest patches of the painting, by weighted voting.

    `shift` moves the grid of patches, by up to `STRIDE`.
    """
    pixels, axes, keys = bank
    bell = (-((torch.arange(SIDE) - (SIDE - 1) / 2) ** 2) / (2 * SIGMA**2)).softmax(0)
    bell = to_device(torch.outer(bell, bell).flatten(), pixels)

    def part(piece: Tensor) -> Tensor:
        (height, width), (top, left) = size_of(piece), (SIDE // 2 + each for each in shift)
        padded = F.pad(piece.to(pixels), (left, SIDE, top, SIDE), "replicate")
        own = tokens(_patches(padded, STRIDE))[0].unflatten(1, (3, -1))
        found = pixels[nearest(F.pad(_descriptors(own) @ axes, (0, 1), value=1), keys)]
        votes = F.pad(found, (0, 0, 0, 1), value=1) * bell
        votes = on_cpu_if_mps(
            lambda x: F.fold(x, size_of(padded), SIDE, stride=STRIDE), votes.flatten(1).T[None]
        )
        votes = votes[..., top : top + height, left : left + width]
        return (votes[:, :3] / votes[:, 3:]).to(piece)

    tiles = boxes(size_of(picture), tile, SIDE)
    return stitch(tiles, (part(picture[box]) for box in tiles))
