"""Cross-attention: each place in the content draws on the style patches that are most like it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.vgg import CHANNELS
from .config import ScinConfig

CONTENT = CHANNELS[3]  # relu4_1 and relu5_1 are equally wide


class CrossAttention(nn.Module):
    def __init__(self, config: ScinConfig, beside: int = 0) -> None:
        """`beside` counts the style's channels that follow the Perception Encoder's."""
        super().__init__()
        self.query = nn.Linear(CONTENT, config.attention, bias=False)
        self.key = nn.Linear(config.perception + beside, config.attention, bias=False)
        self.value = nn.Linear(config.perception + beside, config.attention, bias=False)
        self.out = nn.Linear(config.attention, config.decoder[-1], bias=False)

    def keys_and_values(self, raw: Tensor, normalised: Tensor) -> tuple[Tensor, Tensor]:
        """Style rows [B, M, C] -> two of [B, M, D]."""
        return self.key(normalised), self.value(raw)

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, scale: float | None = None
    ) -> Tensor:
        """`self.query` of the normalised content [B, N, D] -> [B, N, decoder width]."""
        q, k, v = (x.expand(len(queries), -1, -1)[:, None] for x in (queries, keys, values))
        return self.out(F.scaled_dot_product_attention(q, k, v, scale=scale)[:, 0])


class CosineAttention(CrossAttention):
    """It also reads the style's relu4_1, and begins as the cosine of VGG features."""

    def __init__(self, config: ScinConfig) -> None:
        super().__init__(config, beside=CONTENT)
        self.log_sharpness = nn.Parameter(torch.tensor(2.7))
        with torch.no_grad():
            self.key.weight[:, -CONTENT:] = self.query.weight
            self.out.weight *= 4

    def keys_and_values(self, raw: Tensor, normalised: Tensor) -> tuple[Tensor, Tensor]:
        keys, values = super().keys_and_values(raw, normalised)
        return F.normalize(keys, dim=2) * self.log_sharpness.exp(), values

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, scale: float | None = 1.0
    ) -> Tensor:
        return super().forward(F.normalize(queries, dim=2), keys, values, scale)
