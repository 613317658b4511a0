"""The statistics and patches of a style at one size, which refinement compares with."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...backbones.texture import Texture, blend_textures
from ...backbones.vgg import Vgg
from ...imaging.colour.transfer import boost_low_contrast, sample_pixels
from ...imaging.filters import blur
from ...imaging.references import Style
from ...imaging.sizes import STROKE_SIDE, resize, shrink, size_of
from ...imaging.statistics import Moments, tokens
from ...runtime.devices import device_of
from .patches import PatchBank, build_patch_bank

BUSY = 0.35  # the share of a picture that counts as its objects and outlines


class Target(NamedTuple):
    textures: Sequence[Texture]  # of each of the `strata`
    pixels: Tensor
    bank: PatchBank


def target_of(vgg: Vgg, style: Style, index: int, side: int) -> Target:
    device, weights = device_of(vgg), [reference.weight for reference in style]
    samples = [reference.sample(index, side) for reference in style]
    samples = [boost_low_contrast(picture.to(device), visible) for picture, visible in samples]
    textures = []
    for picture, visible in samples:
        features = mark_features(vgg, picture)
        textures.append([moments(features, x) for x in strata(picture, visible)])
    blended = [blend_textures(stratum, weights) for stratum in zip(*textures, strict=True)]
    return Target(blended, sample_pixels(samples, weights), build_patch_bank(samples, weights))


def mark_features(vgg: Vgg, picture: Tensor) -> list[Tensor]:
    """Extract relu2_1 to relu4_1. The level before describes colours, and the next one objects."""
    return vgg(picture, 4, replicate_padding=True)[1:]


def strata(picture: Tensor, area: Tensor | None) -> list[Tensor]:
    """Divide `area` into its calmer and its busier places, as two maps on the CPU.

    Each is compared with its like in the painting. With one set of statistics for all, the
    painting's objects would grow wherever the photo has room for them.
    """
    small = shrink(picture, STROKE_SIDE / 4)
    energy = blur((small - blur(small, 2)).square().mean(1, keepdim=True), 1.5)
    energy = shrink(energy, STROKE_SIDE / 9).cpu()
    busy = (energy > tokens(energy, area).quantile(1 - BUSY)).float()
    area = torch.ones(()) if area is None else resize(area.cpu(), size_of(busy), "bilinear")
    return [area * (x + 1e-3) for x in (1 - busy, busy)]


def moments(features: Sequence[Tensor], area: Tensor) -> Texture:
    return [Moments.of(tokens(level, area)) for level in features]
