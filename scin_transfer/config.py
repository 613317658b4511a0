"""The architecture's two presets."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ScinConfig:
    decoder: Sequence[int]  # channels at full size, 1/2, 1/4 and 1/8
    perception: int
    attention: int
    transformer: int
    transformer_layers: int
    shortcuts: bool
    """Start from closed-form answers, so that little is left to learn:

    - the output is added to a linear colour transfer, and toned afterwards;
    - each decoder level also reads the content's VGG level, scaled to the style's deviations;
    - SCIN's gain includes the root of the style's VGG covariance;
    - attention is by cosine, and the style's relu4_1 stands beside the Perception Encoder;
    - VGG reads at 3/4 of the size, for speed;
    - the content is denoised and its VGG antialiased, for steady video.
    """
    pigments: int = 0
    """How many of the style's patches each pixel of the result attends to."""


PRESETS = {
    "starter": ScinConfig((16, 64, 128, 256), 64, 128, 64, 1, shortcuts=True, pigments=256),
    "paper": ScinConfig((64, 128, 256, 512), 512, 512, 512, 3, shortcuts=False),
}
HEAD_WIDTH = 32
