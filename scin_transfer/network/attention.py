"""Cross-attention: each place in the content draws on the style patches that are most like it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.vgg import CHANNELS
from .config import ScinConfig

CONTENT_WIDTH = CHANNELS[3]  # relu4_1 and relu5_1 are equally wide


class CrossAttention(nn.Module):
    scale: float | None = None  # of the logits; None is the usual one over the root of the width

    def __init__(self, config: ScinConfig, extra: int = 0) -> None:
        """`extra` counts the style's channels besides those of the Perception Encoder."""
        super().__init__()
        self.query = nn.Linear(CONTENT_WIDTH, config.attention, bias=False)
        self.key = nn.Linear(config.perception + extra, config.attention, bias=False)
        self.value = nn.Linear(config.perception + extra, config.attention, bias=False)
        self.out = nn.Linear(config.attention, config.decoder[-1], bias=False)

    def keys_and_values(self, raw: Tensor, normalised: Tensor) -> tuple[Tensor, Tensor]:
        """Project the style's tokens [B, M, C] to keys and values, each [B, M, D]."""
        return self.key(normalised), self.value(raw)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Attend with `queries` [B, N, D], already projected, and return [B, N, decoder width]."""
        q, k, v = (x.expand(len(queries), -1, -1)[:, None] for x in (queries, keys, values))
        return self.out(F.scaled_dot_product_attention(q, k, v, scale=self.scale)[:, 0])


class CosineAttention(CrossAttention):
    """Cosine attention that also reads the style's relu4_1, and at first matches by that alone."""

    scale = 1.0

    def __init__(self, config: ScinConfig) -> None:
        super().__init__(config, extra=CONTENT_WIDTH)
        self.log_sharpness = nn.Parameter(torch.tensor(2.7))
        with torch.no_grad():
            self.key.weight[:, -CONTENT_WIDTH:] = self.query.weight
            self.out.weight *= 4

    def keys_and_values(self, raw: Tensor, normalised: Tensor) -> tuple[Tensor, Tensor]:
        keys, values = super().keys_and_values(raw, normalised)
        return F.normalize(keys, dim=2) * self.log_sharpness.exp(), values

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return super().forward(F.normalize(queries, dim=2), keys, values)
