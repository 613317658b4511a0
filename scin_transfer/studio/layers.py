"""The layers of the studio network's decoder."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from ...imaging.sizes import pad_replicate
from ...imaging.statistics import tokens
from ...runtime.devices import attend, conv_layout
from ..network.normalisation import as_map

HEAD_WIDTH = 128


class Convolution(nn.Conv2d):
    """It is 3x3 and repeats the border. It trained with zeros there, which it paints as a frame."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, 3, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(pad_replicate(conv_layout(x), [1] * 4), conv_layout(self.weight), self.bias)


class Block(nn.Module):
    """SCIN's gain and offset (Eq. 8), which the likeness moves, and then two convolutions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.likeness = nn.Parameter(torch.zeros(2, width, 1, 1))
        self.first, self.second = Convolution(width, width), Convolution(width, width, bias=False)

    def forward(self, normalised: Tensor, gain: Tensor, offset: Tensor, likeness: Tensor) -> Tensor:
        more_gain, more_offset = self.likeness.to(normalised.dtype)
        gain, offset = (x[..., None, None].to(normalised.dtype) for x in (1 + gain, offset))
        x = torch.addcmul(offset, normalised, gain)
        x.addcmul_(torch.addcmul(more_offset, normalised, more_gain), likeness.to(x.dtype))
        return self.second(F.silu(self.first(x), inplace=True))


class Attention(nn.Module):
    """Cosine attention to the style's patches, by what the photo shows and what is painted."""

    def __init__(self, vgg: int, perception: int, heads: int, width: int, first: bool) -> None:
        """Nothing is painted before the `first` of these layers."""
        super().__init__()
        inner = heads * HEAD_WIDTH
        self.query = nn.Linear(vgg, inner, bias=False)
        self.state = None if first else nn.Linear(width, inner, bias=False)
        self.key = nn.Linear(vgg + perception, inner, bias=False)
        self.value = nn.Linear(vgg + perception, inner)
        self.out = nn.Linear(inner, width, bias=False)
        self.log_sharpness = nn.Parameter(torch.tensor(3.0))

    def keys_and_values(self, raw: Tensor, normalised: Tensor) -> tuple[Tensor, Tensor]:
        """Project the style's tokens [B, M, C] to keys and values, each [B, heads, M, D]."""
        keys, values = _split_heads(self.key(normalised)), _split_heads(self.value(raw))
        return (F.normalize(keys, dim=3) * self.log_sharpness.exp()).to(values.dtype), values

    def forward(
        self,
        content: Tensor,
        painted: Tensor | None,
        styles: Iterable[tuple[float, Tensor, Tensor]],
    ) -> Tensor:
        """Attend to the keys and values of each of the `styles`, and add up by their weights."""
        queries = self.query(tokens(content))
        if self.state is not None and painted is not None:
            queries = queries + self.state(tokens(painted))
        queries = F.normalize(_split_heads(queries), dim=3).to(queries.dtype)
        found = torch.zeros_like(queries)
        for weight, keys, values in styles:
            found += weight * attend(queries, keys, values, scale=1)
        return as_map(self.out(rearrange(found, "b head n d -> b n (head d)")), content)


def _split_heads(rows: Tensor) -> Tensor:
    return rearrange(rows, "b n (head d) -> b head n d", d=HEAD_WIDTH)
