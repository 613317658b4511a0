"""The hyperparameters of a network. A checkpoint stores them with its weights."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ScinConfig:
    """Checkpoints of format 1 store no field that has a default, so the defaults must stay."""

    decoder: Sequence[int]  # channels at full size, 1/2, 1/4 and 1/8
    perception: int
    attention: int
    transformer: int
    transformer_layers: int
    shortcuts: bool  # whether it is a `StarterScin`
    pigments: int = 0  # how many of the style's patches each pixel of the result attends to
    typical: Sequence[float] = (0.4, 1.2, 2.4, 2.7, 1.5)  # VGG's feature magnitude, by level
    floor: float = 0.15  # the least deviation in a normalisation, which would else amplify noise

    # Only the starter reads these.
    levels: int = 5  # how many VGG levels it reads
    vgg_scale: float = 0.75  # pictures are scaled by this for VGG, for speed
    noise: float = 3 / 255  # the level at which the content is denoised, against flicker
    aliasing: float = 0.5  # px; the blur that antialiases the decoder's output
    broad: float = 6  # px; the high-pass that removes blotches from the decoder's output
    reach: float = 0.04  # pixel attention's temperature, as a share of the colour variance
    bands: Sequence[float] = (0.7, 1.7, 4.0)  # px; the blurs of a difference-of-Gaussians stack


PRESETS = {
    "starter": ScinConfig((16, 64, 128, 256), 64, 128, 64, 1, shortcuts=True, pigments=256),
    "paper": ScinConfig((64, 128, 256, 512), 512, 512, 512, 3, shortcuts=False),
}
HEAD_WIDTH = 32
