"""The default sampler. It reuses the noise under which DDPM reproduces the source exactly, so
only the guided difference evolves, and a small prior never has to redraw the photo."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.colour.spaces import join, split
from ...imaging.filters import blur, guided_blur
from ...imaging.sizes import pad_replicate, size_of
from ...runtime.devices import to_device
from ..objective import Objective, unit
from ..priors.base import Prior
from ..schedule import alpha_bar, sigma, spaced

FIRST_TIMESTEP, LAST_TIMESTEP = 380, 20
STEP = 0.24  # divided by the root of their number, so that more steps give as much style
MOMENTUM = 0.7
LIGHTNESS_BLUR, CHROMA_BLUR, REGION_BLUR = 0.5, 2.5, 12  # pixels
MARK_BLUR = 1.5  # what a blur so wide removes is a mark, and what it leaves is a shape
CHROMA_GAIN = 0.8
Denoise = Callable[[Tensor], Tensor]  # from a difference to the clean estimate
StepRule = Callable[[Tensor, Tensor, float], Tensor]
"""Computes a step from the gradient, the estimate and the noise level."""


def timesteps(steps: int, share: float = 1) -> list[int]:
    """Return the last `share` of a schedule of `steps`, in falling order."""
    return spaced(steps, LAST_TIMESTEP, FIRST_TIMESTEP)[: max(2, math.ceil(share * steps))][::-1]


def denoiser(prior: Prior, source: Tensor, timestep: int, random: torch.Generator) -> Denoise:
    """Draw a noisy `source`, on a wider canvas so that the prior's grid falls anew each time.

    The margin does not repeat the noise or the difference, whose gradient would pile up there.
    """
    (height, width), room = size_of(source), prior.side_multiple
    noise = sigma(timestep) * torch.randn(source.shape, generator=random)
    top, left = torch.randint(room, (2,), generator=random).tolist()
    margins = left, room - left, top, room - top
    canvas = pad_replicate(source, margins) + to_device(F.pad(noise, margins, "circular"), source)

    def denoise(difference: Tensor) -> Tensor:
        noisy = (canvas + F.pad(difference, margins)) * alpha_bar(timestep) ** 0.5
        return prior.estimate(noisy, timestep).clean[..., top : top + height, left : left + width]

    return denoise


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
        self, strength: Tensor, steps: int, colourfulness: float, shapes: Tensor, marks: float
    ) -> None:
        """Where the map `shapes` is 0, it lays only a share of the finest `marks`."""
        self.size = strength * STEP / steps**0.5
        self.colourfulness, self.momentum = colourfulness, torch.zeros_like(strength)
        self.shapes, self.marks = shapes, marks

    def __call__(self, gradient: Tensor, picture: Tensor, level: float) -> Tensor:
        self.momentum = MOMENTUM * self.momentum + smooth(gradient, picture, self.colourfulness)
        direction = unit(self.momentum)
        marks = self.marks * (direction - blur(direction, MARK_BLUR))
        return self.size * level**0.5 * marks.lerp(direction, self.shapes)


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
    reference = objective.view(source)
    difference = torch.zeros_like(source) if head_start is None else head_start
    for timestep, following in zip(falling, [*falling[1:], None], strict=True):
        denoise, level = denoiser(prior, source, timestep, random), sigma(timestep)
        unguided = denoise(torch.zeros_like(source))
        with torch.set_grad_enabled(following is not None):
            change = denoise(difference.requires_grad_()) - unguided
        if following is not None:
            pull = objective.gradient(source + change, reference)
            (gradient,) = torch.autograd.grad(change, difference, pull)
            mean = torch.lerp(change, difference, (sigma(following) / level) ** 2)
            difference = mean - step(gradient, source + change, level)
        yield source + change.detach()
