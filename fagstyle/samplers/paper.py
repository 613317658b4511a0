"""The paper's sampler: DDIM inversion to the middle of the schedule, then guided DDPM."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from ...runtime.devices import to_device
from ..objective import Objective
from ..priors.base import Estimate, Prior
from ..schedule import CLEAN, alpha_bar, spaced


class Posterior(NamedTuple):
    mean: Tensor
    log_variance: Tensor


def timesteps(steps: int) -> list[int]:
    """The cleaner half of the schedule respaced to twice `steps`, rising."""
    return spaced(2 * steps)[:steps]


def noised(clean: Tensor, noise: Tensor, timestep: int) -> Tensor:
    return math.sqrt(alpha_bar(timestep)) * clean + math.sqrt(1 - alpha_bar(timestep)) * noise


def inversion_step(prior: Prior, noisy: Tensor, timestep: int, later: int) -> Tensor:
    """DDIM's step, taken towards more noise."""
    clean, signal = prior.estimate(noisy, timestep).clean, alpha_bar(timestep)
    return noised(clean, (noisy - math.sqrt(signal) * clean) / math.sqrt(1 - signal), later)


def posterior(estimate: Estimate, noisy: Tensor, timestep: int, earlier: int) -> Posterior:
    """DDPM's distribution of x at `earlier`, given x at `timestep`."""
    now, before = alpha_bar(timestep), alpha_bar(earlier)
    beta = 1 - now / before
    from_clean, from_noisy = math.sqrt(before) * beta, math.sqrt(1 - beta) * (1 - before)
    mean = (from_clean * estimate.clean + from_noisy * noisy) / (1 - now)
    least = math.log(beta if earlier == CLEAN else beta * (1 - before) / (1 - now))
    place = torch.zeros_like(mean) if estimate.variance is None else estimate.variance
    return Posterior(mean, least + place * (math.log(beta) - least))


def sample(
    prior: Prior,
    source: Tensor,
    objective: Objective,
    strength: float,
    steps: int,
    random: torch.Generator,
) -> Iterator[Tensor]:
    """Yields `2 * steps - 1` pictures: the source while it is inverted, then the estimates."""
    rising, x = timesteps(steps), source
    for timestep, later in pairwise(rising):
        x = inversion_step(prior, x, timestep, later)
        yield source

    for timestep, earlier in pairwise([*reversed(rising), CLEAN]):
        share = math.sqrt(1 - alpha_bar(timestep))
        source_noise, noise = (
            to_device(torch.randn(x.shape, generator=random), x) for _ in range(2)
        )
        reference = torch.lerp(noised(source, source_noise, timestep), source, share)
        with torch.enable_grad():
            estimate = prior.estimate(x.requires_grad_(), timestep)
            seen = torch.lerp(x, estimate.clean, share)
        pull = objective.gradient(seen, objective.view(reference))
        (gradient,) = torch.autograd.grad(seen, x, pull)
        mean, log_variance = posterior(estimate, x, timestep, earlier)
        x = mean - strength * log_variance.exp() * gradient
        if earlier == CLEAN:
            yield x
        else:
            x = x + (log_variance / 2).exp() * noise
            yield estimate.clean.detach()
