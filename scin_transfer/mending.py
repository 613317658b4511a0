"""What refinement does between its steps, since a gradient alone leaves coloured grain."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.colour import join, split
from ..imaging.filters import blur
from ..imaging.likeness import held
from ..imaging.sizes import mean_side
from .objective import Goal
from .patches import STRIDE, repainted
from .toning import ranked

EVERY = 4  # steps
LIGHTNESS, CHROMA = (
    0.15,
    0.6,
)  # how far each goes to the painting's patches, which are a little soft
TONES = 0.7
FEATURES = 0.1  # it adds up over the mendings


@dataclass(frozen=True)
class Mender:
    goal: Goal
    start: Tensor
    hold: Tensor  # [1, 1, H, W]
    tile: int
    random: torch.Generator

    def __call__(self, picture: Tensor, steps_left: int) -> Tensor:
        if steps_left % EVERY:
            return picture
        goal, hold = self.goal, self.hold
        shift = torch.randint(STRIDE, (2,), generator=self.random).tolist()
        lightness, chroma = split(
            repainted(picture, goal.style.pigments, shift, self.tile) - picture
        )
        picture = picture + (1 - hold) * join(
            bool(steps_left) * LIGHTNESS * lightness, CHROMA * chroma
        )
        if goal.photo is None:
            return picture
        if steps_left:
            picture = picture.lerp(in_tones_of(picture, goal.area, goal.style.pixels, hold), TONES)
        # A face keeps its hue and its broad light, or the style's rarer colours would gather on it.
        lightness, chroma = split(self.start - picture)
        picture = picture + hold * join(blur(lightness, mean_side(goal.size) / 50), chroma)
        return held(picture, goal.photo.drawing.over(goal.photo.picture, 1), FEATURES * hold)


def in_tones_of(picture: Tensor, area: Tensor | None, pixels: Tensor, hold: Tensor) -> Tensor:
    """With the colours of `pixels` in their proportions, but with its own hue where it is held."""
    lightness, chroma = split(ranked(picture, area, pixels) - picture)
    return picture + join(lightness, chroma * (1 - 2 * hold).clamp_min(0))
