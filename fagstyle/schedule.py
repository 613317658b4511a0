"""The linear noise schedule that every prior shares: betas 1e-4 to 0.02 over 1000 timesteps."""

import math

import numpy as np
from torch import Tensor

TIMESTEPS = 1000
_ALPHA_BARS = np.cumprod(1 - np.linspace(1e-4, 0.02, TIMESTEPS))
CLEAN = -1  # the timestep before the first, where there is no noise


def alpha_bar(timestep: int) -> float:
    """Return the share of the variance that is still signal."""
    return 1.0 if timestep == CLEAN else float(_ALPHA_BARS[timestep])


def sigma(timestep: int) -> float:
    """Return the ratio of the noise's deviation to the signal's."""
    return math.sqrt(1 / alpha_bar(timestep) - 1)


def noised(clean: Tensor, noise: Tensor, timestep: int) -> Tensor:
    """Eq. 1: diffuse a clean picture forward to `timestep`."""
    return math.sqrt(alpha_bar(timestep)) * clean + math.sqrt(1 - alpha_bar(timestep)) * noise


def clean_estimate(noisy: Tensor, noise: Tensor, timestep: int) -> Tensor:
    """Eq. 3: estimate the clean picture from the predicted noise."""
    return noisy / math.sqrt(alpha_bar(timestep)) - sigma(timestep) * noise


def spaced(count: int, first: int = 0, last: int = TIMESTEPS - 1) -> list[int]:
    """List `count` evenly spaced timesteps, rising, that end on `last`."""
    return [round(t) for t in np.linspace(last, first, count)][::-1]
