"""What the samplers and losses need from a diffusion model."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor, nn


class Estimate(NamedTuple):
    clean: Tensor  # the predicted x0, unclipped
    variance: Tensor | None = None  # 0 is the posterior's variance, 1 the forward step's


class Prior(nn.Module, ABC):
    """An unconditional denoiser of RGB pictures in -1..1, on the schedule in `schedule.py`."""

    side_multiple: int  # both sides of an input must divide by this
    working_side: int  # the mean side that it works best at
    bytes_per_pixel: int  # what a guided step keeps for its backward pass
    default_mode: str  # the sampler that mode `auto` picks

    @abstractmethod
    def estimate(self, noisy: Tensor, timestep: int) -> Estimate:
        """Denoise x_t = sqrt(alpha_bar) * x0 + sqrt(1 - alpha_bar) * noise."""

    @abstractmethod
    def features(self, picture: Tensor) -> list[Tensor]:
        """Return the encoder's activations for a clean picture, fine to coarse."""
