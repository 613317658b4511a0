"""Cross-attention: each place in the content draws on the style patches that are most like it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..backbones.vgg import CHANNELS
from .config import ScinConfig

CONTENT = CHANNELS[3]  # relu4_1 and relu5_1 are equally wide


class CrossAttention(nn.Module):
    def __init__(self, config: ScinConfig) -> None:
        super().__init__()
        style = config.perception + CONTENT * config.shortcuts
        self.query = nn.Linear(CONTENT, config.attention, bias=False)
        self.key = nn.Linear(style, config.attention, bias=False)
        self.value = nn.Linear(style, config.attention, bias=False)
        self.out = nn.Linear(config.attention, config.decoder[-1], bias=False)
        self.log_sharpness = nn.Parameter(torch.tensor(2.7)) if config.shortcuts else None
        if config.shortcuts:
            with torch.no_grad():  # it begins as the cosine of VGG features
                self.key.weight[:, -CONTENT:] = self.query.weight
                self.out.weight *= 4

    def keys_and_values(self, raw: Tensor, normalised: Tensor) -> tuple[Tensor, Tensor]:
        """Style rows [B, M, C] -> keys and values [B, M, D]."""
        keys = self.key(normalised)
        if self.log_sharpness is not None:
            keys = F.normalize(keys, dim=2) * self.log_sharpness.exp()
        return keys, self.value(raw)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """`self.query` of the normalised content [B, N, D] -> [B, N, decoder width]."""
        scale = None
        if self.log_sharpness is not None:
            queries, scale = F.normalize(queries, dim=2), 1.0
        q, k, v = (x.expand(len(queries), -1, -1)[:, None] for x in (queries, keys, values))
        return self.out(F.scaled_dot_product_attention(q, k, v, scale=scale)[:, 0])
