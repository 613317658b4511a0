"""The default sampler. It reuses the noise under which DDPM reproduces the source exactly, so
only the guided difference evolves, and a small prior never has to redraw the photo."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.colour import join, split
from ...imaging.filters import blur, guided_blur
from ...imaging.sizes import resize, size_of
from ...runtime.devices import to_device
from ..objective import Objective, unit
from ..priors.base import Prior
from ..schedule import alpha_bar, sigma, spaced
from ..tuning import TUNED

FIRST_TIMESTEP, LAST_TIMESTEP = 380, 20
SIMPLIFYING_TIMESTEP = 50
STEP = 0.04
MOMENTUM = 0.7
LIGHTNESS_BLUR, CHROMA_BLUR, REGION_BLUR = 0.5, 2.5, 12  # pixels
CHROMA_GAIN = 0.8
# A good prior wipes strokes off plain surfaces. Given more noise than it is told of, it sees
# texture everywhere and keeps them. The last steps are honest, so that no grain stays.
EXTRA_NOISE, HONEST_BELOW = 1.14, 0.2
FINE_BELOW = 0.6  # the noise level from which a large picture is worked at its full size
StepRule = Callable[[Tensor, Tensor, Tensor, float], Tensor]
"""From the gradient, the estimate, its change from the source and the noise level, to a step."""


def timesteps(steps: int, share: float = 1) -> list[int]:
    """The last `share` of a schedule of `steps`, falling."""
    return spaced(steps, LAST_TIMESTEP, FIRST_TIMESTEP)[: max(2, math.ceil(share * steps))][::-1]


def denoise(prior: Prior, noisy: Tensor, timestep: int, shift: list[int]) -> Tensor:
    """Denoise x0 + sigma * noise, moved by `shift` so that the prior's own grid leaves no mark."""
    (top, left), (height, width), room = shift, size_of(noisy), prior.side_multiple
    padded = F.pad(noisy, (left, room - left, top, room - top), mode="replicate")
    clean = prior.estimate(padded * alpha_bar(timestep) ** 0.5, timestep).clean
    return clean[..., top : top + height, left : left + width]


def simplify(prior: Prior, source: Tensor, amount: float) -> Tensor:
    """Take out the finest detail, which would show through the strokes and give a photo away."""
    timestep = round(amount * SIMPLIFYING_TIMESTEP)
    return torch.lerp(source, denoise(prior, source, timestep, [0, 0]), min(1, 4 * amount))


def local_power(x: Tensor) -> Tensor:
    """The mean square around each pixel, where the whole picture's is 1."""
    return blur(unit(x).square().mean(1, keepdim=True), REGION_BLUR)


def smooth(gradient: Tensor, picture: Tensor, colourfulness: float) -> Tensor:
    """CLIP's raw gradient is confetti: keep its drawing, and let colour vary only slowly."""
    lightness, chroma = split(gradient)
    chroma = guided_blur(chroma, split(picture)[0], CHROMA_BLUR, least_edge=0.08)
    smoothed = unit(join(blur(lightness, LIGHTNESS_BLUR), CHROMA_GAIN * colourfulness * chroma))
    return unit(smoothed / (local_power(smoothed) + 0.05) ** 0.3).clamp(-4, 4)


def evened(direction: Tensor, change: Tensor) -> Tensor:
    """Press hardest where least has changed, or faces and edges would take all of the style."""
    return unit(direction / (local_power(change) + 0.4).sqrt())


class Stroke:
    """The `StepRule`: smoothed, with momentum, and scaled by `strength` [1, 1, H, W]."""

    def __init__(self, strength: Tensor, steps: int, colourfulness: float) -> None:
        self.size = strength * STEP * (TUNED.steps / steps) ** 0.5
        self.colourfulness, self.momentum = colourfulness, torch.zeros_like(strength)

    def __call__(self, gradient: Tensor, picture: Tensor, change: Tensor, level: float) -> Tensor:
        size, momentum = (resize(x, size_of(picture)) for x in (self.size, self.momentum))
        self.momentum = MOMENTUM * momentum + smooth(gradient, picture, self.colourfulness)
        return size * level**0.5 * evened(self.momentum, change)


def sample(
    prior: Prior,
    source: Tensor,
    objective: Objective,
    falling: Sequence[int],
    step: StepRule,
    random: torch.Generator,
    head_start: Tensor | None = None,
) -> Iterator[Tensor]:
    """Yields a picture like `source` for each timestep. `head_start` is a change to begin with."""
    coarse = resize(source, objective.size)
    reference = objective.view(coarse)
    difference = torch.zeros_like(coarse) if head_start is None else head_start
    for timestep, following in zip(falling, [*falling[1:], None], strict=True):
        level = sigma(timestep)
        anchor = source if level < FINE_BELOW else coarse
        difference = resize(difference, size_of(anchor))
        noise = level * to_device(torch.randn(anchor.shape, generator=random), anchor)
        noisy = anchor + noise * (1 if level < HONEST_BELOW else EXTRA_NOISE)
        shift = torch.randint(prior.side_multiple, (2,), generator=random).tolist()
        unguided = denoise(prior, noisy, timestep, shift)
        with torch.set_grad_enabled(following is not None):
            change = denoise(prior, noisy + difference.requires_grad_(), timestep, shift) - unguided
        if following is not None:
            pull = objective.gradient(anchor + change, reference)
            (gradient,) = torch.autograd.grad(change, difference, pull)
            mean = torch.lerp(change, difference, (sigma(following) / level) ** 2)
            difference = mean - step(gradient, anchor + change, change, level)
        yield source + resize(change.detach(), size_of(source))
