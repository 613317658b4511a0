"""The Perception Encoder (Eq. 12 to 14): fine and broad traits of a style, side by side."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...imaging.sizes import size_of
from ...imaging.statistics import tokens
from ...runtime.devices import contiguous_if_mps
from .config import HEAD_WIDTH
from .normalisation import as_map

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
        """Eq. 14."""
        normalised = self.norm(x.movedim(1, 3)).movedim(3, 1)
        peaks, edges, broad = map(contiguous_if_mps, normalised.split(self.shares, dim=1))
        parts = self.low_frequencies(broad), *self.high_frequencies(peaks, edges)
        return x + self.fuse(torch.cat(parts, dim=1))

    def high_frequencies(self, peaks: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 12."""
        return self.peaks(peaks), self.edges(edges)

    def low_frequencies(self, x: Tensor) -> Tensor:
        """Eq. 13."""
        rows = tokens(pooled := F.avg_pool2d(x, self.pooling))
        rows, _ = self.attention(rows, rows, rows, need_weights=False)
        return F.interpolate(as_map(rows, pooled), size_of(x))


class PerceptionEncoder(nn.Sequential):
    """[B, 3, H, W], with sides divisible by 16 -> [B, width, H/8, W/8]."""

    def __init__(self, width: int) -> None:
        super().__init__(
            nn.Conv2d(3, width, 4, stride=4),
            Mixer(width, pooling=4),
            nn.Conv2d(width, width, 2, stride=2),
            Mixer(width, pooling=2),
        )
