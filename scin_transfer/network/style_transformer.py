"""The transformer that reads a style at four scales, for SCIN's gamma and beta (Eq. 4 to 7)."""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...imaging.statistics import spread_sample, tokens
from .config import HEAD_WIDTH

PATCH = 8
MAX_TOKENS = 1024


class StyleTransformer(nn.Module):
    def __init__(
        self, width: int, layers: int, outputs: Sequence[int], hints: Sequence[int]
    ) -> None:
        """For each level, `outputs` counts its gains, and `hints` its head's further inputs."""
        super().__init__()
        self.embed = nn.Conv2d(3, width, PATCH, stride=PATCH)
        # No position is encoded: a style is a set of patches, of any number.
        # With torch.relu for F.relu, a layer skips its fused path, which ignores a CPU's autocast.
        shape = width, width // HEAD_WIDTH, 4 * width
        layer = partial(nn.TransformerEncoderLayer, *shape, 0, torch.relu, batch_first=True)
        self.encoder = nn.Sequential(*(layer() for _ in range(layers)))
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width + extra, 2 * width), nn.ReLU(), nn.Linear(2 * width, 2 * channels)
            )
            for channels, extra in zip(outputs, hints, strict=True)
        )

    def forward(
        self, style: Tensor, visible: Tensor | None, hints: Sequence[Sequence[Tensor]]
    ) -> list[Sequence[Tensor]]:
        """Predict gamma - 1 and beta [B, channels] for each decoder level from [B, 3, H, W]."""
        levels = []
        for level, (head, extra) in enumerate(zip(self.heads, hints, strict=True)):
            patches = tokens(self.embed(F.avg_pool2d(style, 2**level)), visible)
            summary = self.encoder(spread_sample(patches, MAX_TOKENS)).mean(1)
            levels.append(head(torch.cat([summary, *extra], dim=1)).float().chunk(2, dim=1))
        return levels
