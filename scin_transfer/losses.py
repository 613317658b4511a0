"""How far a picture is from a style or a content. Training and refinement share these."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.statistics import Moments, standardised, tokens
from ..imaging.colour import split
from ..imaging.filters import blur

QUIET_CHANNEL = 0.3  # a VGG channel that varies less than this says little about the content


def content_loss(result: Tensor, content: Tensor) -> Tensor:
    """Eq. 15 at one VGG level, instance-normalised so that it does not oppose the style."""
    ours, theirs = (standardised(tokens(x).float(), QUIET_CHANNEL) for x in (result, content))
    return F.mse_loss(ours, theirs)


def style_distances(result: Sequence[Moments], style: Sequence[Moments]) -> Tensor:
    """The paper's style loss of each pair [B]: means and deviations, summed over the levels."""
    terms = [
        ((ours.mean - theirs.mean).square() + (ours.deviation - theirs.deviation).square()).mean(1)
        for ours, theirs in zip(result, style, strict=True)
    ]
    return torch.stack(terms).sum(0)


def texture_loss(result: Sequence[Moments], style: Sequence[Moments]) -> Tensor:
    """Means and covariances, each against its target's size. A stroke is features in company."""
    terms = [
        _relative(ours.mean, theirs.mean) + _relative(ours.covariance, theirs.covariance)
        for ours, theirs in zip(result, style, strict=True)
    ]
    return torch.stack(terms).mean()


def _relative(ours: Tensor, theirs: Tensor) -> Tensor:
    error, size = (x.abs().flatten(1).mean(1) for x in (ours - theirs, theirs))
    return (error / (size + 0.02)).mean()


def grain(picture: Tensor, visible: Tensor | None = None) -> Tensor:
    """The strength [B, 6] of lightness and chroma in the two finest bands, which VGG barely sees."""
    planes = torch.cat(split(picture), dim=1)
    soft = blur(planes, 0.7)
    bands = torch.cat([planes - soft, soft - blur(soft, 1.3)], dim=1)
    return tokens(bands, visible).abs().mean(1)


def grain_loss(result: Tensor, style: Tensor) -> Tensor:
    """Between two `grain`s, as ratios."""
    return F.l1_loss((result + 2e-3).log(), (style + 2e-3).log())


def colour_loss(result: Tensor, style: Tensor, random: torch.Generator) -> Tensor:
    """The sliced Wasserstein distance between equally many colours [B, N, 3]."""
    axes = F.normalize(torch.randn(8, 3, generator=random), dim=1).to(result)
    ours, theirs = ((axes @ pixels.mT).sort(dim=2).values for pixels in (result, style))
    return F.l1_loss(ours, theirs)
