"""The default sampler. It reuses the noise under which DDPM reproduces the source exactly, so
only the guided difference evolves, and a small prior never has to redraw the photo."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from ...imaging.colour.spaces import join, split
from ...imaging.filters import blur, guided_blur
from ...imaging.sizes import pad_replicate, resize, size_of
from ...runtime.devices import to_device
from ..objective import Objective, unit
from ..priors.base import Prior
from ..schedule import alpha_bar, sigma, spaced
from ..tuning import TUNED

FIRST_TIMESTEP, LAST_TIMESTEP = 380, 20
STEP = 0.055
MOMENTUM = 0.7
LIGHTNESS_BLUR, CHROMA_BLUR, REGION_BLUR = 0.5, 2.5, 12  # pixels
SHAPELESS, SHAPE_BLUR = 0.6, 5  # a plain area is spared this share of the step, blurred so wide
CHROMA_GAIN = 0.8
FINE_BELOW = 0.6  # the noise level from which a large picture is worked at its full size
StepRule = Callable[[Tensor, Tensor, float], Tensor]
"""Computes a step from the gradient, the estimate and the noise level."""


def timesteps(steps: int, share: float = 1) -> list[int]:
    """Return the last `share` of a schedule of `steps`, in falling order."""
    return spaced(steps, LAST_TIMESTEP, FIRST_TIMESTEP)[: max(2, math.ceil(share * steps))][::-1]


def denoise(prior: Prior, noisy: Tensor, timestep: int, shift: list[int]) -> Tensor:
    """Denoise x0 + sigma * noise, moved by `shift` so that the prior's own grid leaves no mark."""
    (top, left), (height, width), room = shift, size_of(noisy), prior.side_multiple
    padded = pad_replicate(noisy, (left, room - left, top, room - top))
    clean = prior.estimate(padded * alpha_bar(timestep) ** 0.5, timestep).clean
    return clean[..., top : top + height, left : left + width]


def smooth(gradient: Tensor, picture: Tensor, colourfulness: float) -> Tensor:
    """Denoise CLIP's gradient: keep its lightness detail, and let colour vary only slowly."""
    lightness, chroma = split(gradient)
    chroma = guided_blur(chroma, split(picture)[0], CHROMA_BLUR, least_edge=0.08)
    smoothed = unit(join(blur(lightness, LIGHTNESS_BLUR), CHROMA_GAIN * colourfulness * chroma))
    power = blur(smoothed.square().mean(1, keepdim=True), REGION_BLUR)
    return unit(smoothed / (power + 0.05) ** 0.3).clamp(-4, 4)


class MomentumStep:
    """A `StepRule` that smooths the gradient, adds momentum and scales by a `strength` map."""

    def __init__(
        self, strength: Tensor, steps: int, colourfulness: float, plain: Tensor | None = None
    ) -> None:
        """Where `plain` is 1, it lays strokes and draws no shapes."""
        self.plain = torch.zeros_like(strength) if plain is None else plain
        self.size = strength * STEP * (TUNED.steps / steps) ** 0.5
        self.colourfulness, self.momentum = colourfulness, torch.zeros_like(strength)

    def __call__(self, gradient: Tensor, picture: Tensor, level: float) -> Tensor:
        size, momentum, plain = (
            resize(x, size_of(picture)) for x in (self.size, self.momentum, self.plain)
        )
        self.momentum = MOMENTUM * momentum + smooth(gradient, picture, self.colourfulness)
        direction = unit(self.momentum)
        return size * level**0.5 * (direction - SHAPELESS * plain * blur(direction, SHAPE_BLUR))


def sample(
    prior: Prior,
    source: Tensor,
    objective: Objective,
    falling: Sequence[int],
    step: StepRule,
    random: torch.Generator,
    head_start: Tensor | None = None,
) -> Iterator[Tensor]:
    """Yield a picture like `source` for each timestep. `head_start` is a change to begin with."""
    coarse = resize(source, objective.size)
    reference = objective.view(coarse)
    difference = torch.zeros_like(coarse) if head_start is None else head_start
    for timestep, following in zip(falling, [*falling[1:], None], strict=True):
        level = sigma(timestep)
        anchor = source if level < FINE_BELOW else coarse
        difference = resize(difference, size_of(anchor))
        noisy = anchor + level * to_device(torch.randn(anchor.shape, generator=random), anchor)
        shift = torch.randint(prior.side_multiple, (2,), generator=random).tolist()
        unguided = denoise(prior, noisy, timestep, shift)
        with torch.set_grad_enabled(following is not None):
            change = denoise(prior, noisy + difference.requires_grad_(), timestep, shift) - unguided
        if following is not None:
            pull = objective.gradient(anchor + change, reference)
            (gradient,) = torch.autograd.grad(change, difference, pull)
            mean = torch.lerp(change, difference, (sigma(following) / level) ** 2)
            difference = mean - step(gradient, anchor + change, level)
        yield source + resize(change.detach(), size_of(source))
