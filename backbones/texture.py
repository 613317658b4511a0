"""A style as VGG sees it: the means and covariances of its features."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..imaging.references import Style
from ..imaging.statistics import Moments, tokens
from ..runtime.devices import to_device
from .vgg import Vgg

Texture = Sequence[Moments]  # one for each level


def texture_of(vgg: Vgg, picture: Tensor, visible: Tensor | None, levels: int) -> Texture:
    picture = picture.to(next(vgg.parameters()).device)
    return [
        Moments.of(tokens(level, visible)) for level in vgg(picture, levels, replicate_padding=True)
    ]


def style_texture(vgg: Vgg, style: Style, index: int, side: float, levels: int) -> Texture:
    """Measure the texture of each reference, and blend them by weight."""
    textures = [texture_of(vgg, *each.sample(index, side), levels) for each in style]
    return blend_textures(textures, [each.weight for each in style])


def blend_textures(textures: Sequence[Texture], weights: Sequence[float]) -> Texture:
    """Pool the moments, as of one picture made of the textures in the shares of `weights`."""
    if len(textures) == 1:
        return textures[0]
    levels, shares = [], to_device(weights, textures[0][0].mean)[:, None, None]
    shares = shares / shares.sum(0)
    for parts in zip(*textures, strict=True):
        means = torch.stack([part.mean for part in parts])
        mean = (shares * means).sum(0)
        within = (shares[..., None] * torch.stack([part.covariance for part in parts])).sum(0)
        between = torch.einsum("nbi,nbj->bij", shares * (means - mean), means - mean)
        levels.append(Moments(mean, within + between))
    return levels


def texture_loss(result: Texture, style: Texture) -> Tensor:
    """Average the relative L1 errors of the means and covariances over the levels."""
    terms = [
        _relative(ours.mean, theirs.mean) + _relative(ours.covariance, theirs.covariance)
        for ours, theirs in zip(result, style, strict=True)
    ]
    return torch.stack(terms).mean()


def _relative(ours: Tensor, theirs: Tensor) -> Tensor:
    error, size = (x.abs().flatten(1).mean(1) for x in (ours - theirs, theirs))
    return (error / (size + 0.02)).mean()
