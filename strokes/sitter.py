"""A sitter's skin has the photo's modelling and one colour from brow to hands. Hair stays dark."""

from functools import partial

import torch
from torch import Tensor

from ..imaging.colour.spaces import join, ramp, split
from ..imaging.colour.transfer import colour_range
from ..imaging.filters import guided_blur
from ..imaging.sizes import resize, size_of
from .abstraction import line_strength
from .brush import Brush

LIGHT, TINT = 0.5, 0.35  # how far skin moves to the draft's lightness, and to the painting's chroma
FLESH, HUE = 24, 4  # the painting's colours that skin is mixed from, and the weight of their chroma
MIN_CHROMA = 0.9  # of the photo's, so that a cool painting does not turn skin grey
MODELLING = 0.85, 1.15  # the least and the most that its contrast is multiplied by
DARK_HAIR = 0.5, 0.3  # the photo's lightness at which hair is left alone, and at which it is dark
STRANDS = 120  # how much a strand that is lighter or darker than its neighbours decides on ink
HAIR_CHROMA = 0.6  # the share of the draft's colour that dark hair loses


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


def darken_hair(draft: Tensor, photo: Tensor, hair: Tensor, brush: Brush) -> Tensor:
    """Take dark `hair` down to the draft's darks. On a darker ground, a network makes it light.

    As far as the style is drawn with lines, its darker strands are inked instead.
    """
    (lightness, chroma), (wanted, own) = split(draft), split(photo)
    ink, paper = colour_range(draft)
    smooth = partial(guided_blur, guide=wanted, sigma=3, least_edge=0.1)
    darker = smooth(split(ink.lerp(paper, wanted))[0] - lightness).clamp(max=0)
    dark = hair * ramp(smooth(wanted), *DARK_HAIR)
    painted = draft + dark * join(darker, HAIR_CHROMA * smooth(own - chroma))
    if not brush.lines:
        return painted
    inked = ramp(dark * (1 + STRANDS * line_strength(photo, 0.8)), 0.4, 0.55)
    return painted.lerp(draft.lerp(draft.minimum(ink), inked), brush.lines)


def _nearest_flesh(skin: Tensor, colours: Tensor) -> Tensor:
    """Average those of a painting's `colours` [N, 3] that are nearest to `skin` [1, 3, 1, 1]."""
    lightness, chroma = split(colours[..., None, None] - skin)
    distances = (lightness.abs() + HUE * chroma.norm(dim=1, keepdim=True)).flatten()
    return colours[distances.topk(FLESH, largest=False).indices].mean(0).view_as(skin)
