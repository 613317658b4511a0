"""The prior that ships with the pack: a small convolutional denoiser of paintings and photos.

It has no attention and no normalisation over the picture, so it behaves alike at every size.
Inputs and outputs are preconditioned as in Karras et al. 2022 (EDM).
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...imaging.sizes import size_of, upsample
from ...runtime.devices import contiguous_if_mps, conv_layout, mixed_precision
from .. import schedule
from .base import Estimate, Prior

KIND = "prior"
DATA_DEVIATION = 0.5
FEATURE_SIGMA = 0.1  # the noise level announced to the encoder when it describes a clean picture


@dataclass(frozen=True)
class BuiltinConfig:
    widths: tuple[int, ...] = (48, 96, 160)  # at 1/2, 1/4 and 1/8 of the picture
    embedding: int = 64


class Block(nn.Module):
    """Two convolutions and a residual, scaled and shifted by the noise level."""

    def __init__(self, width: int, embedding: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.modulation = nn.Linear(embedding, 2 * width)
        self.second = nn.Conv2d(width, width, 3, padding=1)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor, level: Tensor) -> Tensor:
        scale, shift = self.modulation(level)[..., None, None].chunk(2, dim=1)
        return x + self.second(F.silu(torch.addcmul(shift, self.first(F.silu(x)), 1 + scale)))


class BuiltinPrior(Prior):
    working_side = 512
    bytes_per_pixel = 1500
    default_mode = "anchored"

    def __init__(self, config: BuiltinConfig) -> None:
        super().__init__()
        self.config = config
        widths, embedding = config.widths, config.embedding
        self.side_multiple = 2 ** len(widths)
        self.embed = nn.Sequential(
            nn.Linear(16, embedding), nn.SiLU(), nn.Linear(embedding, embedding), nn.SiLU()
        )
        self.down = nn.ModuleList(
            [nn.Conv2d(3, widths[0], 4, stride=2, padding=1)]
            + [nn.Conv2d(fine, coarse, 2, stride=2) for fine, coarse in pairwise(widths)]
        )
        self.encoder = nn.ModuleList(Block(width, embedding) for width in widths)
        self.decoder = nn.ModuleList(Block(width, embedding) for width in widths)
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.head = nn.Conv2d(widths[0], 3 * 4, 3, padding=1)
        nn.init.zeros_(self.head.weight)

    def forward(self, noisy: Tensor, sigma: Tensor) -> Tensor:
        """Denoise x0 + sigma * noise. noisy [B, 3, H, W], sigma [B]."""
        skips, level = self._encode(noisy, sigma)
        h = self.decoder[-1](skips[-1], level)
        for i in reversed(range(len(self.up))):
            h = upsample(self.up[i](h), size_of(skips[i]))
            h = self.decoder[i](h + skips[i], level)
        residual = F.pixel_shuffle(self.head(h), 2)
        skip = (DATA_DEVIATION**2 / (sigma**2 + DATA_DEVIATION**2)).view(-1, 1, 1, 1)
        return skip * noisy + output_scale(sigma) * residual

    def _encode(self, noisy: Tensor, sigma: Tensor) -> tuple[list[Tensor], Tensor]:
        phases = sigma.log()[:, None] * torch.linspace(0.25, 2, 8, device=sigma.device)
        level = self.embed(torch.cat([phases.sin(), phases.cos()], dim=1))
        h = conv_layout(noisy * (sigma**2 + DATA_DEVIATION**2).rsqrt().view(-1, 1, 1, 1))
        skips = []
        for down, block in zip(self.down, self.encoder, strict=True):
            h = contiguous_if_mps(block(down(h), level))
            skips.append(h)
        return skips, level

    def estimate(self, noisy: Tensor, timestep: int) -> Estimate:
        sigma = noisy.new_full((len(noisy),), schedule.sigma(timestep))
        with mixed_precision(noisy.device):
            return Estimate(self(noisy / math.sqrt(schedule.alpha_bar(timestep)), sigma))

    def features(self, picture: Tensor) -> list[Tensor]:
        with mixed_precision(picture.device):
            levels, _ = self._encode(picture, picture.new_full((len(picture),), FEATURE_SIGMA))
        return [level.float() for level in levels]


def output_scale(sigma: Tensor) -> Tensor:
    """Return EDM's c_out, the size of the error to predict. [B] -> [B, 1, 1, 1]."""
    return (sigma * DATA_DEVIATION * (sigma**2 + DATA_DEVIATION**2).rsqrt()).view(-1, 1, 1, 1)
