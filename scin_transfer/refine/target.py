"""The statistics and patches of a style at one size, which refinement's losses compare with."""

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
from ...runtime.devices import device_of, to_device
from ..losses import grain
from ..postprocess.semantic_colour import CELLS
from .patches import PatchBank, build_patch_bank

PATCH_LEVELS = (1, 2)  # relu2_1 and relu3_1; deeper patches would copy whole objects
MAX_ROWS = 3072
MAX_FACE_SHARE = 0.2  # a portrait that is more face than this has no other patches to offer
PCA_WIDTH = 32  # the principal components of DINOv2's tokens that guide the patch search


class Target(NamedTuple):
    texture: Texture
    grain: Tensor
    pixels: Tensor
    bank: PatchBank
    rows: Sequence[Tensor]  # for each of `PATCH_LEVELS`, what `guided_rows` samples
    axes: Tensor | None  # [C, PCA_WIDTH]: the principal axes of the style's DINOv2 tokens


def target_of(
    vgg: Vgg, dino: Dino | None, style: Style, index: int, side: int, sharp: bool, levels: int
) -> Target:
    device, weights = device_of(vgg), [reference.weight for reference in style]
    samples = [reference.sample(index, side, sharp) for reference in style]
    samples = [boost_low_contrast(picture.to(device), visible) for picture, visible in samples]
    pcas: list[Tensor | None] = [None] * len(style)
    axes, areas = None, [sample.visible for sample in samples]
    if dino and not sharp:
        pictures = (each.sample(index, max(side, 256 / each.scale)).picture for each in style)
        semantics, faces, _ = zip(*(dino(picture, CELLS) for picture in pictures), strict=True)
        areas = list(map(_exclude_faces, areas, faces))
        pooled = torch.cat([tokens(each)[0] for each in semantics])
        axes = torch.linalg.eigh(pooled.T.cov()).eigenvectors[:, -PCA_WIDTH:].to(device)
        pcas = [semantic_pca(each, axes) for each in semantics]
    textures, rows = [], []
    for (picture, visible), pca, area, weight in zip(samples, pcas, areas, weights, strict=True):
        features = vgg(picture, levels, replicate_padding=True)
        textures.append([Moments.of(tokens(level, visible)) for level in features])
        most = 64 * math.ceil(weight * MAX_ROWS / 64)
        guides = pca, torch.ones_like(picture[:, :1])
        rows.append([guided_rows(features[i], guides, area, most) for i in PATCH_LEVELS])
    grains = torch.cat([grain(*sample) for sample in samples])
    return Target(
        blend_textures(textures, weights),
        to_device(weights, grains) @ grains,
        sample_pixels(samples, weights),
        build_patch_bank(samples, weights),
        [torch.cat(level) for level in zip(*rows, strict=True)],
        axes,
    )


def _exclude_faces(visible: Tensor | None, faces: Tensor) -> Tensor:
    """Return the area that patches may come from. A face's patches would put eyes in the sky."""
    area = 1 - F.max_pool2d(faces, 3, 1, 1) * (faces.mean() < MAX_FACE_SHARE)
    if visible is None:
        return area + 1e-3
    return visible * (resize(area, size_of(visible), "bilinear") + 1e-3)


def semantic_pca(features: Tensor, axes: Tensor) -> Tensor:
    """Project DINOv2 `features` on `axes`, centre them and normalise: [1, PCA_WIDTH, h, w]."""
    projected = torch.einsum("bchw,ck->bkhw", features.to(axes), axes)
    return F.normalize(projected - projected.mean((2, 3), keepdim=True), dim=1, eps=0.05)


def guided_rows(
    level: Tensor, guides: Sequence[Tensor | None], area: Tensor | None, most: int, phase: float = 0
) -> Tensor:
    """Sample up to `most` rows of a VGG level, and append to each its place's guide channels."""
    given = (x.to(level.device) for x in guides if x is not None)
    maps = [level, *(F.interpolate(x, size_of(level)) for x in given)]
    return torch.cat([spread_sample(tokens(x, area), most, phase)[0].float() for x in maps], dim=1)
