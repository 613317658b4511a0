"""The Perception Encoder (Eq. 12 to 14): fine and broad traits of a style, side by side."""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from ..backbones.statistics import tokens
from ..imaging.sizes import size_of
from .config import HEAD_WIDTH

PATCH = 8  # px to a position of the result


class Mixer(nn.Module):
    def __init__(self, width: int, pooling: int) -> None:
        super().__init__()
        quarter, half = width // 4, width // 2
        self.shares, self.pooling = [quarter, quarter, half], pooling
        self.norm = nn.LayerNorm(width)
        self.peaks = nn.Sequential(nn.MaxPool2d(3, 1, 1), nn.Conv2d(quarter, quarter, 1))
        self.edges = nn.Sequential(
            nn.Conv2d(quarter, quarter, 1),
            nn.Conv2d(quarter, quarter, 3, padding=1, groups=quarter, padding_mode="replicate"),
        )
        self.attention = nn.MultiheadAttention(half, half // HEAD_WIDTH, batch_first=True)
        self.fuse = nn.Sequential(nn.GELU(), nn.Conv2d(width, width, 1))

    def forward(self, x: Tensor) -> Tensor:
        peaks, edges, broad = self.norm(x.movedim(1, 3)).movedim(3, 1).split(self.shares, dim=1)
        pooled = F.avg_pool2d(broad, self.pooling)
        rows = tokens(pooled)
        rows, _ = self.attention(rows, rows, rows, need_weights=False)
        pooled = rearrange(rows, "b (h w) c -> b c h w", h=pooled.shape[2])
        broad = F.interpolate(pooled, size_of(x))
        return x + self.fuse(torch.cat([broad, self.peaks(peaks), self.edges(edges)], dim=1))


class PerceptionEncoder(nn.Sequential):
    """[B, 3, H, W], with sides divisible by 16 -> [B, width, H/8, W/8]."""

    def __init__(self, width: int) -> None:
        super().__init__(
            nn.Conv2d(3, width, 4, stride=4),
            Mixer(width, pooling=4),
            nn.Conv2d(width, width, 2, stride=2),
            Mixer(width, pooling=2),
        )
