"""Gradient descent on a picture."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ...imaging.colour.spaces import join, split
from ...imaging.colour.transfer import match_histogram
from ...imaging.filters import blur
from ...imaging.sizes import mean_side, scale_size, size_of, upsample
from ...pipeline.guides import restore_detail
from ...runtime.devices import to_device
from ..postprocess.luminance_target import LuminanceTarget
from .objective import LossTargets
from .patches import STRIDE, patch_vote

BANDS = (0.5, 0.8, 0.8, 0.6)  # each band's share of the step, from single pixels up by doubling
BAND_CHROMA = (0.3, 0.8, 1.2, 1.5)  # and of that, chroma's: fine chroma is coloured grain
EVERY = 4  # steps between projections, at an effort of 1. Each softens, so effort adds none
LIGHTNESS, CHROMA = 0.15, 0.6  # how far each goes to the painting's patches, which are soft
TONES = 0.7  # how far a projection goes to the style's histogram
KEPT = 3  # one over the least hold that a face has
FEATURES = 0.1  # how much of a face's detail each projection restores


def optimise_pyramid(
    start: Tensor,
    gradient: Callable[[Tensor], Tensor],
    project: Callable[[Tensor, int], Tensor],
    steps: int,
    rate: float,
) -> Iterator[Tensor]:
    """Run Adam on a Laplacian pyramid that is added to `start`, and yield each step's picture.

    `project` may change it then, and is told how many steps are left.
    """
    size = size_of(start)
    bands = [
        start.new_zeros(1, 3, *scale_size(size, 0.5**i)).requires_grad_() for i in range(len(BANDS))
    ]
    optimiser = torch.optim.Adam(bands, betas=(0.7, 0.95), eps=1e-12)

    @torch.enable_grad()
    def compose() -> Tensor:
        total = torch.zeros_like(bands[-1])
        for band, share, chroma in reversed(list(zip(bands, BANDS, BAND_CHROMA, strict=True))):
            total = upsample(total, size_of(band))
            total = total + band * (share * to_device([1, chroma, chroma], band)[:, None, None])
        return start + join(total[:, :1], total[:, 1:])

    picture = compose()
    for step in range(steps):
        optimiser.zero_grad()
        picture.backward(gradient(picture.detach()))
        optimiser.param_groups[0]["lr"] = rate * min(1, 1.5 * (1 - step / steps))
        optimiser.step()
        picture = compose()
        projected = project(picture.detach(), steps - step - 1)
        start = start + (projected - picture.detach())
        picture = compose()
        yield projected.clamp(0, 1)


@dataclass(frozen=True)
class Projection:
    """Every few steps, pulls a picture to the painting's patches and tones, and restores faces."""

    goal: LossTargets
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
        lightness, chroma = split(patch_vote(picture, goal.style.bank, shift, self.tile) - picture)
        picture = picture + (1 - hold) * join(
            bool(steps_left) * LIGHTNESS * lightness, CHROMA * chroma
        )
        if goal.photo is None:
            return picture
        if steps_left:
            picture = picture.lerp(
                match_style_histogram(picture, goal.area, goal.photo.drawing, hold), TONES
            )
        # A face keeps its hue and its broad light, or the style's rarer colours would gather on it.
        lost = self.start - picture
        broad = blur(lost, mean_side(goal.size) / 50)
        fine, kept = lost - broad, face_colour_weight(hold, goal.photo.drawing).maximum(hold)
        picture = picture + kept * broad + hold * (fine - split(fine)[0])
        return restore_detail(
            picture, goal.photo.drawing.over(goal.photo.picture, 1), FEATURES * hold
        )


def match_style_histogram(
    picture: Tensor, area: Tensor | None, drawing: LuminanceTarget, hold: Tensor
) -> Tensor:
    """Match the style's histogram, except where `hold` keeps the picture's own colours."""
    return match_histogram(picture, area, drawing.pixels).lerp_(
        picture, face_colour_weight(hold, drawing)
    )


def face_colour_weight(hold: Tensor, drawing: LuminanceTarget) -> Tensor:
    """Weigh how far each place keeps the draft's broad colour: faces do, except in flat inks."""
    return (KEPT * hold).clamp(max=1) * (1 - drawing.flat)
