"""Cross-attention at full size: each pixel of a draft takes the paint of style patches near it.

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

TRAITS = 12  # makes keys and values 16 wide; fused attention needs them to be equally so
MIN_VARIANCE = 0.002
BALANCING_ROUNDS, BALANCING_PIXELS = 2, 16_384


class PixelAttention(nn.Module):
    """It begins as a match of colours alone. The rest is learned from the Perception Encoder."""

    def __init__(self, config: ScinConfig) -> None:
        super().__init__()
        self.config, decoder, perception = config, config.decoder[0], config.perception
        self.query = nn.Linear(decoder, TRAITS)
        self.key = nn.Linear(perception, TRAITS, bias=False)
        self.value = nn.Linear(perception, 1 + TRAITS)
        self.marks = nn.Linear(decoder, TRAITS - 2 * len(config.bands))
        self.out = nn.Linear(TRAITS, 3, bias=False)
        nn.init.zeros_(self.key.weight)
        nn.init.zeros_(self.value.weight)
        nn.init.zeros_(self.value.bias)
        nn.init.ones_(self.out.weight[:, : 2 * len(config.bands)])

    def keys_and_values(self, pixels: Tensor, perceived: Tensor) -> tuple[Tensor, Tensor]:
        """Patches' pixels [B, M, 3, P] and their features [B, M, C] -> keys and values."""
        # One pixel, as a mean is a blend; another in each patch, or stripes could show one colour.
        which = torch.arange(pixels.shape[1], device=pixels.device) * 27 % pixels.shape[3]
        colours = pixels.take_along_dim(which[None, :, None, None], dim=3)[..., 0]
        places = colours - 0.5
        variance = colours.var(1, correction=0, keepdim=True).sum(2, keepdim=True)
        # -|q - k|² is 2 q·k - |k|², less a term that softmax ignores.
        nearness = torch.cat([2 * places, -places.square().sum(2, keepdim=True)], dim=2)
        nearness = nearness / (self.config.reach * (variance + MIN_VARIANCE))
        keys = torch.cat([self.key(standardise(perceived, self.config.floor)), nearness], dim=2)
        return keys, torch.cat([colours, self.value(perceived)], dim=2)

    def forward(
        self, draft: Tensor, hidden: Tensor, memories: Sequence[Memory], statistics: Statistics
    ) -> Tensor:
        """What to add to `draft` [B, 3, H, W], given the decoder's last features `hidden`."""
        colours, hidden = tokens(draft), tokens(hidden)
        one = torch.ones_like(colours[..., :1])
        queries = torch.cat([self.query(hidden), colours - 0.5, one], dim=2)
        marks = torch.cat([_detail(draft, statistics, self.config), self.marks(hidden)], dim=2)
        change = torch.zeros_like(colours)
        for index, memory in enumerate(memories):
            keys, values = (x[-1].expand(len(draft), -1, -1) for x in (memory.keys, memory.values))
            balance = partial(_balanced, keys=keys)
            keys = statistics.measure(f"pigments {index}", as_map(queries, draft), balance)
            found = F.scaled_dot_product_attention(
                queries[:, None], keys[:, None], values[:, None], scale=1.0
            )
            pigment, pull, gains = found[:, 0].split([3, 1, TRAITS], dim=2)
            paint = (1 + pull).sigmoid() * (pigment - colours) + self.out(gains * marks) / 32
            change = change + memory.weight * paint
        return as_map(change, draft)


def brushwork(style: Tensor) -> Tensor:
    """What the Perception Encoder reads of a style in -2..2. Colour would drown the rest.

    The limit keeps hard graphic edges from calling for stronger marks than any painting has.
    """
    return (4 * (style - blur(style, 2))).clamp(-1.5, 1.5)


def _detail(draft: Tensor, statistics: Statistics, config: ScinConfig) -> Tensor:
    """Each band of lightness twice: as it is, and evened out so that faint marks count too."""
    lightness = 16 * draft.mean(1, keepdim=True)
    blurs = [lightness, *(blur(lightness, sigma) for sigma in config.bands)]
    bands, eye = (
        -torch.cat(blurs, dim=1).diff(dim=1),
        torch.eye(len(config.bands), device=draft.device),
    )
    evened = statistics.normalise("detail", bands, config.floor, eye)
    return torch.cat([tokens(bands), evened.tanh()], dim=2)


def _balanced(queries: Tensor, keys: Tensor) -> Tensor:
    """Keys under which the patches are used more evenly, by Sinkhorn's steps.

    So the result has the style's colours in its proportions. A few steps only: an exact balance
    would break a plain sky into every colour of the painting.
    """
    sample = spread_sample(queries, min(BALANCING_PIXELS, queries.shape[1] // 8 + 1))
    shares = (sample @ keys.mT).log_softmax(2).clamp_min(-30).exp()
    boost = torch.ones_like(keys[..., :1])
    for _ in range(BALANCING_ROUNDS):
        use = boost * (shares.mT @ (1 / (shares @ boost))) * keys.shape[1] / sample.shape[1]
        boost = boost / (use + 0.02)
    return keys + F.pad(boost.log(), (keys.shape[2] - 1, 0))
