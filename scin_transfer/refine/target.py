"""A style at one size, as refinement measures a picture against it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...backbones.dino import Dino
from ...backbones.texture import Texture, blend_textures
from ...backbones.vgg import Vgg
from ...imaging.colour.transfer import boost_low_contrast, sample_pixels
from ...imaging.references import Style
from ...imaging.sizes import resize, size_of
from ...imaging.statistics import Moments, spread_sample, tokens
from ...runtime.devices import to_device
from ..losses import grain
from ..postprocess.semantic_colour import CELLS
from .patches import PatchBank, build_patch_bank

PATCH_LEVELS = (1, 2)  # relu2_1 and relu3_1; deeper patches would copy whole objects
MAX_ROWS = 3072
MOSTLY_FACE = 0.2  # a portrait with more has no other marks to offer
KINDS = 32  # the axes of meaning that a search goes by


class Target(NamedTuple):
    texture: Texture
    grain: Tensor
    pixels: Tensor
    pigments: PatchBank
    rows: Sequence[Tensor]  # for each of `PATCH_LEVELS`, its features, `steered`
    axes: Tensor | None  # [C, KINDS]: from a `Subject`'s meaning to kinds


def target_of(
    vgg: Vgg, dino: Dino | None, style: Style, index: int, side: int, sharp: bool, levels: int
) -> Target:
    device, weights = next(vgg.parameters()).device, [reference.weight for reference in style]
    samples = [reference.sample(index, side, sharp) for reference in style]
    samples = [boost_low_contrast(picture.to(device), visible) for picture, visible in samples]
    kinds: list[Tensor | None] = [None] * len(style)
    axes, searched = None, [sample.visible for sample in samples]
    if dino and not sharp:
        readable = (each.sample(index, max(side, 256 / each.scale)).picture for each in style)
        meanings, faces = zip(*(dino(picture, CELLS) for picture in readable), strict=True)
        searched = list(map(_faceless, searched, faces))
        every = torch.cat([tokens(each)[0] for each in meanings])
        axes = torch.linalg.eigh(every.T.cov()).eigenvectors[:, -KINDS:].to(device)
        kinds = [semantic_pca(meaning, axes) for meaning in meanings]
    textures, rows = [], []
    for (picture, visible), kind, where, weight in zip(
        samples, kinds, searched, weights, strict=True
    ):
        features = vgg(picture, levels, replicate_padding=True)
        textures.append([Moments.of(tokens(level, visible)) for level in features])
        most = 64 * math.ceil(weight * MAX_ROWS / 64)
        steering = kind, torch.ones_like(picture[:, :1])
        rows.append([steered(features[i], steering, where, most) for i in PATCH_LEVELS])
    grains = torch.cat([grain(*sample) for sample in samples])
    return Target(
        blend_textures(textures, weights),
        to_device(weights, grains) @ grains,
        sample_pixels(samples, weights),
        build_patch_bank(samples, weights),
        [torch.cat(level) for level in zip(*rows, strict=True)],
        axes,
    )


def _faceless(visible: Tensor | None, faces: Tensor) -> Tensor:
    """Where patches may come from. Those of a face would put its eyes in the sky."""
    elsewhere = 1 - F.max_pool2d(faces, 3, 1, 1) * (faces.mean() < MOSTLY_FACE)
    return (
        elsewhere + 1e-3
        if visible is None
        else visible * (resize(elsewhere, size_of(visible), "bilinear") + 1e-3)
    )


def semantic_pca(meaning: Tensor, axes: Tensor) -> Tensor:
    """[1, KINDS, h, w]: how each cell differs from its picture's average, as a unit vector."""
    kinds = torch.einsum("bchw,ck->bkhw", meaning.to(axes), axes)
    return F.normalize(kinds - kinds.mean((2, 3), keepdim=True), dim=1, eps=0.05)


def steered(
    features: Tensor,
    steering: Sequence[Tensor | None],
    visible: Tensor | None,
    most: int,
    phase: float = 0,
) -> Tensor:
    """Up to `most` rows of a VGG level, each followed by its place's values in `steering`."""
    given = (x.to(features.device) for x in steering if x is not None)
    maps = [features, *(F.interpolate(x, size_of(features)) for x in given)]
    return torch.cat(
        [spread_sample(tokens(x, visible), most, phase)[0].float() for x in maps], dim=1
    )
