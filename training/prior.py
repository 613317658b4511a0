"""Training the built-in prior: denoising score matching with EDM's weighting."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import torch
from einops import rearrange
from torch import Tensor

from ..backbones.checkpoints import Checkpoint
from ..fagstyle.priors.builtin import KIND, BuiltinConfig, BuiltinPrior, output_scale
from ..runtime.devices import mixed_precision
from ..runtime.errors import InputError
from ..runtime.seeds import borrowed_global_stream, stream
from ..settings.training import Recipe
from .loop import Objective

SIGMA_RANGE = (0.04, 5.0)  # a little more than the samplers visit


class PriorObjective(Objective):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        with borrowed_global_stream(recipe.seed, "initial weights"):
            self.prior = BuiltinPrior(BuiltinConfig())
        if recipe.crop % self.prior.side_multiple:
            raise InputError(f"crop must divide by {self.prior.side_multiple}, not {recipe.crop}")

    def losses(self, batch: Tensor, random: torch.Generator) -> dict[str, Tensor]:
        clean = batch * 2 - 1
        # One level from each stratum of log sigma steadies the gradient of a small batch.
        strata = (torch.arange(len(clean)) + torch.rand(len(clean), generator=random)) / len(clean)
        low, high = map(math.log, SIGMA_RANGE)
        sigma = (low + strata * (high - low)).exp().to(clean)
        noise = torch.randn(clean.shape, generator=random).to(clean)
        with mixed_precision(batch.device):
            denoised = self.prior(clean + sigma.view(-1, 1, 1, 1) * noise, sigma)
        return {"denoising": ((denoised - clean) / output_scale(sigma)).square().mean()}

    def sample_sheet(self, batch: Tensor) -> Tensor:
        """Draw clean, noisy and denoised crops in three rows. The noise rises to the right."""
        clean = batch * 2 - 1
        sigma = torch.logspace(-1, 0.3, len(clean)).to(clean)
        noise = torch.randn(clean.shape, generator=stream(0, "sample sheet")).to(clean)
        noisy = clean + sigma.view(-1, 1, 1, 1) * noise
        rows = torch.stack([clean, noisy, self.prior(noisy, sigma)])
        return rearrange(rows, "row b c h w -> 1 c (row h) (b w)") / 2 + 0.5

    def checkpoint(self, summary: Mapping[str, Any]) -> Checkpoint:
        return Checkpoint(KIND, asdict(self.prior.config), self.prior.state_dict(), summary)
