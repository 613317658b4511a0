"""Cross-attention at full size: each pixel of a draft attends to style patches of a like colour.

Means and covariances blend a painting's colours into ones that it never uses, and spread one
texture over all of them. Patches keep its colours apart, each with its own brushwork.
"""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...imaging.filters import blur
from ...imaging.statistics import spread_sample, standardise, tokens
from ..network.code import Memory
from ..network.config import ScinConfig
from ..network.normalisation import Statistics, as_map

LEARNED_WIDTH = 12  # makes keys and values both 16 wide, as fused attention needs
MIN_VARIANCE = 0.002
SINKHORN_STEPS, SINKHORN_PIXELS = 2, 16_384


class PixelAttention(nn.Module):
    """Untrained, it matches by colour alone. It learns to use the Perception Encoder as well."""

    def __init__(self, config: ScinConfig) -> None:
        super().__init__()
        self.config, decoder, perception = config, config.decoder[0], config.perception
        self.query = nn.Linear(decoder, LEARNED_WIDTH)
        self.key = nn.Linear(perception, LEARNED_WIDTH, bias=False)
        self.value = nn.Linear(perception, 1 + LEARNED_WIDTH)
        self.marks = nn.Linear(decoder, LEARNED_WIDTH - 2 * len(config.bands))
        self.out = nn.Linear(LEARNED_WIDTH, 3, bias=False)
        nn.init.zeros_(self.key.weight)
        nn.init.zeros_(self.value.weight)
        nn.init.zeros_(self.value.bias)
        nn.init.ones_(self.out.weight[:, : 2 * len(config.bands)])

    def keys_and_values(self, pixels: Tensor, perceived: Tensor) -> tuple[Tensor, Tensor]:
        """Make keys and values of patches' pixels [B, M, 3, P] and their features [B, M, C]."""
        # A mean would blend colours, so one pixel stands for a patch. Its place varies by patch.
        which = torch.arange(pixels.shape[1], device=pixels.device) * 27 % pixels.shape[3]
        colours = pixels.take_along_dim(which[None, :, None, None], dim=3)[..., 0]
        centred = colours - 0.5
        variance = colours.var(1, correction=0, keepdim=True).sum(2, keepdim=True)
        # -|q - k|² is 2 q·k - |k|², less a term that softmax ignores.
        colour_keys = torch.cat([2 * centred, -centred.square().sum(2, keepdim=True)], dim=2)
        colour_keys = colour_keys / (self.config.reach * (variance + MIN_VARIANCE))
        keys = torch.cat([self.key(standardise(perceived, self.config.floor)), colour_keys], dim=2)
        return keys, torch.cat([colours, self.value(perceived)], dim=2)

    def forward(
        self, draft: Tensor, hidden: Tensor, memories: Sequence[Memory], statistics: Statistics
    ) -> Tensor:
        """Return the residual for `draft` [B, 3, H, W]. `hidden` is the decoder's last features."""
        colours, hidden = tokens(draft), tokens(hidden)
        one = torch.ones_like(colours[..., :1])
        queries = torch.cat([self.query(hidden), colours - 0.5, one], dim=2)
        marks = torch.cat([_split_bands(draft, statistics, self.config), self.marks(hidden)], dim=2)
        change = torch.zeros_like(colours)
        for index, memory in enumerate(memories):
            keys, values = (x[-1].expand(len(draft), -1, -1) for x in (memory.keys, memory.values))
            balance = partial(_balance_keys, keys=keys)
            keys = statistics.measure(f"pigments {index}", as_map(queries, draft), balance)
            heads = queries[:, None], keys[:, None], values[:, None]
            attended = F.scaled_dot_product_attention(*heads, scale=1.0)[:, 0]
            target, gate, gains = attended.split([3, 1, LEARNED_WIDTH], dim=2)
            paint = (1 + gate).sigmoid() * (target - colours) + self.out(gains * marks) / 32
            change = change + memory.weight * paint
        return as_map(change, draft)


def high_pass(style: Tensor) -> Tensor:
    """High-pass a style in -2..2 for the Perception Encoder, or colour would drown its strokes.

    The clamp keeps hard graphic edges from calling for stronger marks than any painting has.
    """
    return (4 * (style - blur(style, 2))).clamp(-1.5, 1.5)


def _split_bands(draft: Tensor, statistics: Statistics, config: ScinConfig) -> Tensor:
    """Split lightness into difference-of-Gaussians bands, raw and then contrast-normalised."""
    lightness = 16 * draft.mean(1, keepdim=True)
    blurs = [lightness, *(blur(lightness, sigma) for sigma in config.bands)]
    bands = -torch.cat(blurs, dim=1).diff(dim=1)
    eye = torch.eye(len(config.bands), device=draft.device)
    normalised = statistics.normalise("detail", bands, config.floor, eye)
    return torch.cat([tokens(bands), normalised.tanh()], dim=2)


def _balance_keys(queries: Tensor, keys: Tensor) -> Tensor:
    """Bias the keys by Sinkhorn iterations, so that the style's patches are used more evenly.

    An exact balance would break a plain sky into every colour of the painting.
    """
    sample = spread_sample(queries, min(SINKHORN_PIXELS, queries.shape[1] // 8 + 1))
    shares = (sample @ keys.mT).log_softmax(2).clamp_min(-30).exp()
    scaling = torch.ones_like(keys[..., :1])
    for _ in range(SINKHORN_STEPS):
        usage = scaling * (shares.mT @ (1 / (shares @ scaling))) * keys.shape[1] / sample.shape[1]
        scaling = scaling / (usage + 0.02)
    return keys + F.pad(scaling.log(), (keys.shape[2] - 1, 0))
