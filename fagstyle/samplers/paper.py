"""The paper's sampler: DDIM inversion to the middle of the schedule, then guided DDPM."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from ...runtime.devices import to_device
from ..objective import Objective
from ..priors.base import Estimate, Prior
from ..schedule import CLEAN, alpha_bar, noised, spaced


class Posterior(NamedTuple):
    mean: Tensor
    log_variance: Tensor


def timesteps(steps: int) -> list[int]:
    """Return the cleaner half of the schedule respaced to twice `steps`, rising."""
    return spaced(2 * steps)[:steps]


def inversion_step(prior: Prior, noisy: Tensor, timestep: int, later: int) -> Tensor:
    """Eq. 2 without noise: DDIM's step, taken towards more noise."""
    clean, signal = prior.estimate(noisy, timestep).clean, alpha_bar(timestep)
    return noised(clean, (noisy - math.sqrt(signal) * clean) / math.sqrt(1 - signal), later)


def posterior(estimate: Estimate, noisy: Tensor, timestep: int, earlier: int) -> Posterior:
    """Eq. 2 and 4: DDPM's distribution of x at `earlier`, given x at `timestep`."""
    now, before = alpha_bar(timestep), alpha_bar(earlier)
    beta = 1 - now / before
    from_clean, from_noisy = math.sqrt(before) * beta, math.sqrt(1 - beta) * (1 - before)
    mean = (from_clean * estimate.clean + from_noisy * noisy) / (1 - now)
    least = math.log(beta if earlier == CLEAN else beta * (1 - before) / (1 - now))
    place = torch.zeros_like(mean) if estimate.variance is None else estimate.variance
    return Posterior(mean, least + place * (math.log(beta) - least))


def guided_mean(step: Posterior, gradient: Tensor) -> Tensor:
    """Eq. 5, in the form that Table IV's weights suit."""
    return step.mean - step.log_variance.exp() * gradient


def sample(
    prior: Prior,
    source: Tensor,
    objective: Objective,
    rising: Sequence[int],
    strength: Tensor | float,
    random: torch.Generator,
) -> Iterator[Tensor]:
    """Yield the source at each step of its inversion, then each estimate."""
    x = source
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
        step = posterior(estimate, x, timestep, earlier)
        x = guided_mean(step, strength * gradient)
        if earlier == CLEAN:
            yield x
        else:
            x = x + (step.log_variance / 2).exp() * noise
            yield estimate.clean.detach()
