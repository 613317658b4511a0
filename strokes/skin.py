"""Skin is painted from the photo's own modelling, in one colour from brow to hands."""

import torch
from torch import Tensor

from ..imaging.colour.spaces import join, split
from ..imaging.sizes import resize, size_of
from .brush import Brush

LIGHT, TINT = 0.5, 0.35  # how far skin moves to the draft's lightness, and to the painting's chroma
FLESH, HUE = 24, 4  # the painting's colours that skin is mixed from, and the weight of their chroma
MIN_CHROMA = 0.9  # of the photo's, so that a cool painting does not turn skin grey
MODELLING = 0.85, 1.15  # the least and the most that its contrast is multiplied by


def relight_skin(photo: Tensor, draft: Tensor, skin: Tensor, brush: Brush) -> Tensor:
    """Move all of `photo` towards the light that `draft` has on `skin`, and the brush's flesh tone.

    As far as the style is drawn with lines, skin takes the draft's colour: there, it is the paper.
    """
    both = torch.cat([resize(x, size_of(skin), "bilinear") for x in (photo, draft)])
    weights = skin.square() / (skin.square().sum() + 1e-6)
    means = (weights * both).sum((2, 3), keepdim=True)
    spreads = (weights * (both - means).mean(1, keepdim=True).square()).sum((1, 2, 3)) + 1e-5
    gain = (spreads[1] / spreads[0]).sqrt().clamp(*MODELLING)
    lightness, chroma = (x.split(1) for x in split(means))
    tint = torch.lerp(chroma[0], split(_nearest_flesh(means[:1], brush.colours))[1], TINT)
    tint = tint * (MIN_CHROMA * chroma[0].norm() / (tint.norm() + 1e-3)).clamp(1, 2)
    mean = join(torch.lerp(lightness[0], lightness[1], LIGHT), tint).lerp(means[1:], brush.lines)
    midtones = (6 * photo * (1 - photo)).clamp_(max=1)  # so that highlights do not burn out
    return (photo + midtones * ((gain - 1) * (photo - means[:1]) + mean - means[:1])).clamp_(0, 1)


def _nearest_flesh(skin: Tensor, colours: Tensor) -> Tensor:
    """Average those of a painting's `colours` [N, 3] that are nearest to `skin` [1, 3, 1, 1]."""
    lightness, chroma = split(colours[..., None, None] - skin)
    distances = (lightness.abs() + HUE * chroma.norm(dim=1, keepdim=True)).flatten()
    return colours[distances.topk(FLESH, largest=False).indices].mean(0).view_as(skin)
