"""The default sampler. It reuses the noise under which DDPM reproduces the source exactly, so
only the guided difference evolves, and a small prior never has to redraw the photo."""

from collections.abc import Iterator
from typing import NamedTuple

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

FIRST_TIMESTEP, LAST_TIMESTEP = 380, 20
SIMPLIFYING_TIMESTEP = 50
TUNED_STEPS = 25
STEP = 0.04
MOMENTUM = 0.7
LIGHTNESS_BLUR, CHROMA_BLUR, REGION_BLUR = 0.5, 2.5, 12  # pixels
CHROMA_GAIN = 0.8
# A good prior wipes strokes off plain surfaces. Given more noise than it is told of, it sees
# texture everywhere and keeps them. The last steps are honest, so that no grain stays.
EXTRA_NOISE, HONEST_BELOW = 1.14, 0.2
FINE_BELOW = 0.6  # the noise level from which a large picture is worked at its full size


class Plan(NamedTuple):
    steps: int  # in the whole schedule
    taken: int  # how many of the last are run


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


def sample(
    prior: Prior,
    source: Tensor,
    objective: Objective,
    strength: Tensor,
    plan: Plan,
    random: torch.Generator,
    colourfulness: float = 1.0,
    head_start: Tensor | None = None,
) -> Iterator[Tensor]:
    """Yields a picture like `source` for each step. Noisy steps run at the objective's size.

    `strength` [1, 1, H, W] scales the step at each place. `head_start` is a change to begin with.
    """
    falling = spaced(plan.steps, LAST_TIMESTEP, FIRST_TIMESTEP)[: plan.taken][::-1]
    coarse = resize(source, objective.size)
    reference = objective.view(coarse)
    momentum = torch.zeros_like(coarse)
    difference = momentum if head_start is None else head_start
    step_size = strength * STEP * (TUNED_STEPS / plan.steps) ** 0.5

    for timestep, following in zip(falling, [*falling[1:], None], strict=True):
        level = sigma(timestep)
        anchor = source if level < FINE_BELOW else coarse
        difference, momentum = (resize(x, size_of(anchor)) for x in (difference, momentum))
        noise = level * to_device(torch.randn(anchor.shape, generator=random), anchor)
        noisy = anchor + noise * (1 if level < HONEST_BELOW else EXTRA_NOISE)
        shift = torch.randint(prior.side_multiple, (2,), generator=random).tolist()
        unguided = denoise(prior, noisy, timestep, shift)
        with torch.set_grad_enabled(following is not None):
            change = denoise(prior, noisy + difference.requires_grad_(), timestep, shift) - unguided
        if following is not None:
            pull = objective.gradient(anchor + change, reference)
            (gradient,) = torch.autograd.grad(change, difference, pull)
            momentum = MOMENTUM * momentum + smooth(gradient, anchor + change, colourfulness)
            mean = torch.lerp(change, difference, (sigma(following) / level) ** 2)
            step = resize(step_size, size_of(anchor)) * level**0.5
            difference = mean - step * evened(momentum, change)
        yield source + resize(change.detach(), size_of(source))
