"""A small network that draws a photo in an artist's manner (after Texler et al. 2020).

It is told which colours to use, so that the flats and lines it learns carry over to other colours.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.filters import blur
from ..runtime.devices import conv_layout, mixed_precision, to_device

WIDTH, DILATIONS = 32, (1, 2, 4, 1)
REACH = 1 + sum(DILATIONS)  # px that it looks around, and that its result lacks on each side
CYCLES = 2, 3.5, 5, 8  # of the waves of lightness, from which it builds the steps between flats


def guides_of(photo: Tensor, recalled: Tensor, familiar: Tensor) -> Tensor:
    """Stack what the network reads: the photo, its colours to be, its detail, and a map."""
    lightness = photo.mean(1, keepdim=True)
    return torch.cat([photo, recalled, 0.5 + 3 * (lightness - blur(lightness, 3)), familiar], 1)


class Manner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(8 + 2 * len(CYCLES), WIDTH, 3)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(WIDTH, WIDTH, 3, dilation=x), nn.SiLU(), nn.Conv2d(WIDTH, WIDTH, 1)
            )
            for x in DILATIONS
        )
        self.last = nn.Sequential(nn.SiLU(), nn.Conv2d(WIDTH, 3, 1))

    def forward(self, guides: Tensor) -> Tensor:
        soft = guides[:, :3].mean(1, keepdim=True) - (guides[:, 6:7] - 0.5) / 6
        phases = 2 * math.pi * soft * to_device(CYCLES, soft)[:, None, None]
        inputs = torch.cat([8 * guides - 4, phases.sin() / 2, phases.cos() / 2], dim=1)
        with mixed_precision(guides.device):
            x = self.first(conv_layout(inputs))
            for block, dilation in zip(self.blocks, DILATIONS, strict=True):
                x = F.pad(x, [-dilation] * 4) + block(x)
            x = self.last(x)
        return x.float() / 2 + 0.5
