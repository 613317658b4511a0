"""How far a picture is from a style or a content. These serve training and refinement."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour.spaces import split
from ..imaging.filters import blur
from ..imaging.sizes import resize, size_of
from ..imaging.statistics import Moments, spread_sample, standardise, tokens
from ..runtime.devices import to_device

COLOURS = 1024
QUIET_CHANNEL = 0.3  # a VGG channel that varies less than this says little about the content


def content_loss(result: Tensor, content: Tensor, weights: Tensor | None = None) -> Tensor:
    """Compute Eq. 15's L_c at one VGG level, instance-normalised so as not to oppose the style."""
    ours, theirs = (standardise(tokens(x).float(), QUIET_CHANNEL) for x in (result, content))
    if weights is None:
        return F.mse_loss(ours, theirs)
    return (tokens(resize(weights, size_of(result), "bilinear")) * (ours - theirs).square()).mean()


def style_loss(result: Sequence[Moments], style: Sequence[Moments]) -> Tensor:
    """Compute Eq. 15's L_s of each pair [B]: means and deviations, summed over the levels."""
    terms = [
        ((ours.mean - theirs.mean).square() + (ours.deviation - theirs.deviation).square()).mean(1)
        for ours, theirs in zip(result, style, strict=True)
    ]
    return torch.stack(terms).sum(0)


def energy_loss(result: Sequence[Moments], style: Sequence[Moments]) -> Tensor:
    """Divide `style_loss` by the style's own variance. It keeps strokes from going faint."""
    strength = torch.stack([level.deviation.square().mean() for level in style]).sum()
    return (style_loss(result, style).mean() / strength + 1e-4).sqrt()


def grain(picture: Tensor, visible: Tensor | None = None) -> Tensor:
    """Measure lightness and chroma [B, 6] in the two finest bands, which VGG barely sees."""
    planes = torch.cat(split(picture), dim=1)
    soft = blur(planes, 0.7)
    bands = torch.cat([planes - soft, soft - blur(soft, 1.3)], dim=1)
    return tokens(bands, visible).abs().mean(1)


def grain_loss(result: Tensor, style: Tensor) -> Tensor:
    """Compare two results of `grain` by their log ratios."""
    return F.l1_loss((result + 2e-3).log(), (style + 2e-3).log())


def palette(picture: Tensor, visible: Tensor | None = None) -> Tensor:
    """Sample colours [B, N, 3], with chroma weighed as the eye weighs it."""
    lightness, chroma = split(picture)
    colours = tokens(torch.cat([lightness, 1.5 * chroma], dim=1), visible)
    return spread_sample(colours.repeat(1, math.ceil(COLOURS / colours.shape[1]), 1), COLOURS)


def colour_loss(result: Tensor, style: Tensor, random: torch.Generator) -> Tensor:
    """Compare two palettes by the sliced Wasserstein distance, which sets their proportions, and
    by that from each colour to the style's nearest, which removes rainbow fringes."""
    axes = to_device(F.normalize(torch.randn(8, 3, generator=random), dim=1), result)
    ours, theirs = ((axes @ colours.mT).sort(dim=2).values for colours in (result, style))
    nearest = torch.cdist(result.detach(), style).argmin(2, keepdim=True)
    return F.l1_loss(ours, theirs) + F.l1_loss(result, style.take_along_dim(nearest, dim=1))


def tone_loss(result: Tensor, content: Tensor) -> Tensor:
    """Light places should stay the lighter ones, or the subject sinks into its ground."""
    ours, theirs = (10 * F.avg_pool2d(split(x)[0], 8, ceil_mode=True) for x in (result, content))
    return content_loss(ours, theirs)
