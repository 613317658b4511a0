"""What decides a network besides its weights. A checkpoint stores all of it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ScinConfig:
    """The defaults are those of files of format 1, which do not store them."""

    decoder: Sequence[int]  # channels at full size, 1/2, 1/4 and 1/8
    perception: int
    attention: int
    transformer: int
    transformer_layers: int
    shortcuts: bool  # whether it is a `StarterScin`
    pigments: int = 0  # how many of the style's patches each pixel of the result attends to
    typical: Sequence[float] = (0.4, 1.2, 2.4, 2.7, 1.5)  # the size of VGG's features, by level
    floor: float = 0.15  # features are about 1; a flat picture's noise must not be raised to that

    # Only the starter reads these.
    levels: int = 5  # of VGG that it reads; the shipped one does as well without relu5_1
    vgg_scale: float = 0.75  # VGG reads pictures this much smaller, for speed
    noise: float = 3 / 255  # taken out of the content, or it would flicker
    aliasing: float = 0.5  # px; the decoder's finest detail follows the pixel grid, and shimmers
    broad: float = 6  # px; what it draws broader than this is unsteady blotches of colour
    reach: float = 0.04  # a pixel's squared distance to its patch, in the style's colour variance
    bands: Sequence[float] = (0.7, 1.7, 4.0)  # px; the blurs that part a draft's detail


PRESETS = {
    "starter": ScinConfig((16, 64, 128, 256), 64, 128, 64, 1, shortcuts=True, pigments=256),
    "paper": ScinConfig((64, 128, 256, 512), 512, 512, 512, 3, shortcuts=False),
}
HEAD_WIDTH = 32
