"""Skin is painted from the photo's own modelling, in one colour from brow to hands."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.dino import DinoFeatures
from ..imaging.colour.spaces import join, ramp, split
from ..imaging.filters import blur, guided_blur
from ..imaging.orientation import pixel_centres
from ..imaging.sizes import STROKE_SIDE, mean_side, resize, shrink, size_of

CELLS = 48  # the surest cells of the faces, which all else is compared with
HUE, TONE = 0.035, 0.3  # tolerances of colour
UNLIKE, ALIKE = 0.12, 0.28  # cosines of DINOv2 tokens
# In tolerances of colour: what the picture's side counts for, and a cell's meaning skin. Then how
# far from any other cell a pixel must be, to be no skin and to be all skin.
NEARBY, FAR, APART = 3, 20, (0.45, 0.9)
LIGHT, TINT = 0.5, 0.6  # how far skin moves to the draft's lightness, and to its chroma
MIN_CHROMA = 0.9  # of the photo's, so that a cool painting does not turn skin grey
MODELLING = 0.85, 1.15  # the least and the most that its contrast is multiplied by


def skin_mask(photo: Tensor, features: DinoFeatures) -> Tensor:
    """Find people's faces, and what is like them in colour and in meaning, as [1, 1, h, w]."""
    small, faces = shrink(photo, STROKE_SIDE / 4), features.faces
    human = F.max_pool2d(ramp(F.avg_pool2d(features.people, 3, 1, 1), 0.1, 0.3), 7, 1, 3)
    people = human * faces / faces.amax().clamp_min(0.5)
    middles = (people * F.avg_pool2d(people, 3, 1, 1)).flatten()
    sure, cells = middles.topk(min(CELLS, len(middles)))
    sure, tokens = ramp(sure, 0.4, 0.8), features.tokens[0].flatten(1).T
    meaning = (ramp(tokens @ tokens[cells].T, UNLIKE, ALIKE) * sure).amax(1).view_as(people)
    coarse = resize(small, size_of(people), "bilinear")
    distances = torch.cdist(_colour_traits(small), _colour_traits(coarse))
    alike = (-distances[:, cells].square() / 2).exp() * sure
    colour = alike.topk(min(3, len(cells))).values.mean(1)
    # The cells around a head mean skin too, so a pixel must be unlike the backdrop beside it.
    distances += NEARBY * torch.cdist(_places(small), _places(coarse)) + FAR * meaning.flatten()
    colour = colour * ramp(distances.amin(1), *APART)
    meaning, people = (resize(x, size_of(small), "bilinear") for x in (meaning, people))
    skin = meaning * ramp(colour, 0.1, 0.5).view_as(people)
    skin = torch.maximum(skin, ramp(blur(people, 2), 0.6, 0.9))  # with the eyes and the lips
    return guided_blur(skin, small.mean(1, keepdim=True), 1, 0.05).clamp(0, 1)


def _colour_traits(picture: Tensor) -> Tensor:
    colours = picture[0].flatten(1).T
    total = colours.sum(1, keepdim=True)
    return torch.cat([colours / (total + 0.1) / HUE, total / 3 / TONE], dim=1)


def _places(picture: Tensor) -> Tensor:
    return torch.view_as_real(pixel_centres(picture).flatten()) / mean_side(size_of(picture))


def relight_skin(photo: Tensor, draft: Tensor, skin: Tensor, drawn: float) -> Tensor:
    """Move all of `photo` towards the mean colour and the contrast that `draft` has on `skin`.

    As far as the style is `drawn`, it goes all the way: there, skin is the paper.
    """
    both = torch.cat([resize(x, size_of(skin), "bilinear") for x in (photo, draft)])
    weights = skin.square() / (skin.square().sum() + 1e-6)
    means = (weights * both).sum((2, 3), keepdim=True)
    spreads = (weights * (both - means).mean(1, keepdim=True).square()).sum((1, 2, 3)) + 1e-5
    gain = (spreads[1] / spreads[0]).sqrt().clamp(*MODELLING)
    lightness, chroma = (x.split(1) for x in split(means))
    tint = torch.lerp(chroma[0], chroma[1], TINT)
    tint = tint * (MIN_CHROMA * chroma[0].norm() / (tint.norm() + 1e-3)).clamp(1, 2)
    mean = join(torch.lerp(lightness[0], lightness[1], LIGHT), tint).lerp(means[1:], drawn)
    midtones = (6 * photo * (1 - photo)).clamp_(max=1)  # so that highlights do not burn out
    return (photo + midtones * ((gain - 1) * (photo - means[:1]) + mean - means[:1])).clamp_(0, 1)
