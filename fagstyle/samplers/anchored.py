"""The default sampler. It reuses the noise under which DDPM reproduces the source exactly, so
only the guided difference evolves, and a small prior never has to redraw the photo."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.colour import join, split
from ...imaging.filters import blur, guided_blur
from ...imaging.sizes import Size, resize, size_of
from ..guidance import Objective, unit
from ..priors.base import Prior
from ..schedule import alpha_bar, sigma, spaced

FIRST_TIMESTEP, LAST_TIMESTEP = 489, 25
TUNED_STEPS = 25
STEP = 0.04
MOMENTUM = 0.6
EVEN=0.5
PRIME=0
POWER=.5
LIGHTNESS_BLUR, CHROMA_BLUR = 0.5, 2.5  # pixels
CHROMA_GAIN = 0.8
FINE_BELOW = 0.6  # the noise level from which a large picture is worked at its full size


def smooth(gradient: Tensor, picture: Tensor, colourfulness: float) -> Tensor:
    """CLIP's raw gradient is confetti: keep its drawing, and let colour vary only slowly."""
    lightness, chroma = split(gradient)
    chroma = guided_blur(chroma, split(picture)[0], CHROMA_BLUR, least_edge=0.08)
    smoothed = unit(join(blur(lightness, LIGHTNESS_BLUR), CHROMA_GAIN * colourfulness * chroma))
    power = blur(smoothed.square().mean(1, keepdim=True), 12)
    return unit(smoothed / (power + 0.1) ** (EVEN / 2))


def denoise(prior: Prior, noisy: Tensor, timestep: int, shift: list[int]) -> Tensor:
    """Denoise x0 + sigma * noise, moved by `shift` so that the prior's own grid leaves no mark."""
    (top, left), (height, width), room = shift, size_of(noisy), prior.side_multiple
    padded = F.pad(noisy, (left, room - left, top, room - top), mode="replicate")
    clean = prior.estimate(padded * alpha_bar(timestep) ** 0.5, timestep).clean
    return clean[..., top : top + height, left : left + width]


def sample(
    prior: Prior,
    source: Tensor,
    objective: Objective,
    strength: float,
    steps: int,
    random: torch.Generator,
    coarse_size: Size,
    colourfulness: float = 1.0,
) -> Iterator[Tensor]:
    """Yields `steps` pictures of the size of `source`. The noisy steps run at `coarse_size`."""
    falling = spaced(steps, LAST_TIMESTEP, FIRST_TIMESTEP)[::-1]
    if PRIME:
        source = denoise(prior, source, PRIME, [0, 0])
    coarse = resize(source, coarse_size)
    reference = objective.view(coarse)
    difference = momentum = torch.zeros_like(coarse)
    step_size = strength * STEP * (TUNED_STEPS / steps) ** 0.5

    for timestep, following in zip(falling, [*falling[1:], None], strict=True):
        level = sigma(timestep)
        anchor = source if level < FINE_BELOW else coarse
        difference, momentum = (resize(x, size_of(anchor)) for x in (difference, momentum))
        noisy = anchor + level * torch.randn(anchor.shape, generator=random).to(anchor)
        shift = torch.randint(prior.side_multiple, (2,), generator=random).tolist()
        unguided = denoise(prior, noisy, timestep, shift)
        with torch.set_grad_enabled(following is not None):
            change = denoise(prior, noisy + difference.requires_grad_(), timestep, shift) - unguided
        if following is not None:
            pull = objective.gradient(anchor + change, reference)
            (gradient,) = torch.autograd.grad(change, difference, pull)
            momentum = MOMENTUM * momentum + smooth(gradient, anchor + change, colourfulness).clamp(-4, 4)
            kept = (sigma(following) / level) ** 2
            difference = torch.lerp(change, difference, kept) - step_size * level**POWER * unit(momentum)
        yield source + resize(change.detach(), size_of(source))
