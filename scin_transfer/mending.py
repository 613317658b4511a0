"""What refinement does between its steps, since a gradient alone leaves coloured grain."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.colour import join, split
from ..imaging.filters import blur
from ..imaging.likeness import held
from ..imaging.sizes import mean_side
from .drawing import Drawing
from .objective import Goal
from .patches import STRIDE, repainted
from .toning import ranked

EVERY = 4  # steps, at an effort of 1. Each mending softens, so more effort brings no more of them
LIGHTNESS, CHROMA = 0.15, 0.6  # how far each goes to the painting's patches, which are soft
TONES = 0.7
KEPT = 3  # one over the least hold that a face has
FEATURES = 0.1  # it adds up over the mendings


@dataclass(frozen=True)
class Mender:
    goal: Goal
    start: Tensor
    hold: Tensor  # [1, 1, H, W]
    every: int
    tile: int
    random: torch.Generator

    def __call__(self, picture: Tensor, steps_left: int) -> Tensor:
        if steps_left % self.every:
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
            picture = picture.lerp(in_tones_of(picture, goal.area, goal.photo.drawing, hold), TONES)
        # A face keeps its hue and its broad light, or the style's rarer colours would gather on it.
        lost = self.start - picture
        broad = blur(lost, mean_side(goal.size) / 50)
        fine, kept = lost - broad, keeping(hold, goal.photo.drawing).maximum(hold)
        picture = picture + kept * broad + hold * (fine - split(fine)[0])
        return held(picture, goal.photo.drawing.over(goal.photo.picture, 1), FEATURES * hold)


def in_tones_of(picture: Tensor, area: Tensor | None, drawing: Drawing, hold: Tensor) -> Tensor:
    """With the style's colours in their proportions, but with its own where it is held."""
    return ranked(picture, area, drawing.pixels).lerp_(picture, keeping(hold, drawing))


def keeping(hold: Tensor, drawing: Drawing) -> Tensor:
    """How far a place keeps the draft's broad colour. A face does, unless inks must lie flat."""
    return (KEPT * hold).clamp(max=1) * (1 - drawing.flat)
