"""The statistics and patches of a style at one size, which refinement compares with."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...backbones.texture import Texture, blend_textures
from ...backbones.vgg import Vgg
from ...imaging.colour.transfer import boost_low_contrast, quantiles, sample_pixels
from ...imaging.references import Style
from ...imaging.statistics import Moments, tokens
from ...imaging.tiles import Sample
from ...runtime.devices import device_of
from ..luminance_target import HATCHING_TEST, posterisation
from .patches import PatchBank, build_patch_bank

SHADING = 0.7  # how far the middle tones go to the photo's; the darkest and lightest stay
FAINT = 0.02  # a photo of less contrast is not stretched to the painting's


class Target(NamedTuple):
    texture: Texture
    pixels: Tensor
    bank: PatchBank
    inked: Tensor  # 1 for a print in a few flat inks
    printed: Tensor  # and also for one with fine hatching

    def shaded_like(self, photo: Tensor, area: Tensor | None) -> "Target":
        """Spread a painting's tones partly as those of `photo` are. A print keeps its own.

        A dark land under a light sky has few tones between, and would posterise any photo.
        """
        pixels, inked, printed = (x.to(photo) for x in (self.pixels, self.inked, self.printed))
        tones, order = pixels.mean(0).sort()
        own = quantiles(sample_pixels([Sample(photo, area)], [1]).mean(0)[None], len(tones))[0]
        own = (own - own.mean()) * tones.std() / (own.std() + FAINT) + tones.mean()
        middle = torch.linspace(0, torch.pi, len(tones), device=tones.device).sin().relu().sqrt()
        shift = SHADING * middle * (1 - printed) * (own.clamp(tones[0], tones[-1]) - tones)
        return Target(self.texture, pixels[:, order] + shift, self.bank, inked, printed)


def target_of(vgg: Vgg, style: Style, index: int, side: int, levels: int) -> Target:
    device, weights = device_of(vgg), [reference.weight for reference in style]
    samples = [reference.sample(index, side) for reference in style]
    samples = [boost_low_contrast(picture.to(device), visible) for picture, visible in samples]
    textures = [
        [Moments.of(tokens(level, visible)) for level in mark_features(vgg, picture, levels)]
        for picture, visible in samples
    ]
    texture, pixels = blend_textures(textures, weights), sample_pixels(samples, weights)
    inked, printed = posterisation(pixels), posterisation(pixels, HATCHING_TEST)
    return Target(texture, pixels, build_patch_bank(samples, weights), inked, printed)


def mark_features(vgg: Vgg, picture: Tensor, levels: int) -> list[Tensor]:
    """Leave out relu1_1, which describes colours, and is the largest."""
    return vgg(picture, levels)[1:]
