"""The SCIN network (Fig. 2)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.vgg import CHANNELS, Vgg
from ...imaging.sizes import scale_size, size_of
from ...imaging.statistics import spread_sample, standardise, tokens
from ...runtime.devices import mixed_precision
from .attention import CrossAttention
from .base import MAX_PATCHES, StyleNetwork
from .code import Memory, StyleCode
from .config import ScinConfig
from .decoder import BLOCKS, Level
from .normalisation import Statistics, as_map
from .perception import PerceptionEncoder
from .style_transformer import StyleTransformer

Normalise = Callable[[Tensor], Tensor]  # a matrix -> the normalised features times that matrix


class Scin(StyleNetwork):
    preset: ClassVar = "paper"
    config: ScinConfig
    attention_kind: ClassVar[type[CrossAttention]] = CrossAttention
    hints: ClassVar[Sequence[int]] = (0, 0, 0, 0)  # further inputs of the transformer's heads
    base_gain: ClassVar = 1.0

    def __init__(self, config: ScinConfig, backbone: str) -> None:
        super().__init__()
        self.config, self.backbone, widths = config, backbone, config.decoder
        self.perception = PerceptionEncoder(config.perception)
        self.transformer = StyleTransformer(
            config.transformer, config.transformer_layers, widths, self.hints
        )
        self.attention, self.content = nn.ModuleDict(), nn.ModuleDict()
        for level in self.attention_levels:
            self.attention[str(level)] = self.attention_kind(config)
        for level in self.content_levels:
            self.content[str(level)] = nn.Linear(CHANNELS[level], widths[min(level, 3)], bias=False)
        self.decoder = nn.ModuleList(map(Level, BLOCKS, widths, [3, *widths[:3]]))

    @property
    def content_levels(self) -> range:
        """The VGG levels of the content that the decoder reads."""
        return range(3, 5)

    @property
    def attention_levels(self) -> range:
        """The VGG levels of the content that attend to the style."""
        return range(3, self.content_levels.stop)

    def encode_style(self, vgg: Vgg, style: Tensor, visible: Tensor | None = None) -> StyleCode:
        with mixed_precision(style.device):
            perceived = self.perception(to_encoder_range(style))
            affine = self._predict_affine(style, visible, [[]] * 4)
            return StyleCode([self._project_style(perceived, visible)], affine)

    def _predict_affine(
        self, style: Tensor, visible: Tensor | None, hints: Sequence[Sequence[Tensor]]
    ) -> dict[str, Tensor]:
        """Predict the gain and offset of each decoder level (Eq. 7)."""
        affine, levels = {}, self.transformer(to_encoder_range(style), visible, hints)
        for i, (gamma, beta) in enumerate(levels):
            affine[f"gain {i}"] = torch.diag_embed(self.base_gain + gamma)
            affine[f"offset {i}"] = beta
        return affine

    def _project_style(self, features: Tensor, visible: Tensor | None) -> Memory:
        """Project a style's features to the keys and values of each attention level."""
        patches = spread_sample(tokens(features, visible), MAX_PATCHES)
        normalised = standardise(patches, self.config.floor)
        layers = map(self._attention, self.attention_levels)
        pairs = (layer.keys_and_values(patches, normalised) for layer in layers)
        return Memory(1.0, *zip(*pairs, strict=True))

    def forward(
        self, content: Tensor, features: Sequence[Tensor], code: StyleCode, statistics: Statistics
    ) -> Tensor:
        return 0.5 + self._decode(content, features, code, statistics)[1]

    def match_tones(self, picture: Tensor, area: Tensor | None, wanted: Tensor) -> Tensor:
        """Correct the tones of a stitched result. The paper's network has no such step."""
        return picture

    def _decode(
        self,
        content: Tensor,
        features: Sequence[Tensor],
        code: StyleCode,
        statistics: Statistics,
        last_input: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Decode with SCIN before each level (Eq. 9, 10). Return the last features and RGB."""
        with mixed_precision(content.device):
            h = self._fuse_level(features, code, statistics, deepest := self.attention_levels[-1])
            for i in reversed(range(4)):
                size = scale_size(size_of(content), 0.5**i)
                h = F.interpolate(h, size, mode="bilinear")  # other upsamplers leave a grid
                if i in self.content_levels and i < deepest:
                    skip = self._fuse_level(features, code, statistics, i)
                    h = h + F.interpolate(skip, size, mode="bilinear")
                gain, offset = code.affine[f"gain {i}"], code.affine[f"offset {i}"][:, None]
                rows = statistics.normalise(f"decoder {i}", h, self.config.floor, gain, offset)
                if i == 0 and last_input is not None:
                    rows = rows + last_input
                hidden, h = self.decoder[i](as_map(rows, h))
        return hidden.float(), h.float() / 4

    def _fuse_level(
        self, features: Sequence[Tensor], code: StyleCode, statistics: Statistics, level: int
    ) -> Tensor:
        """Project a VGG level of the content for the decoder, and add its cross-attention."""
        content, floor = features[level], self.config.floor * self.config.typical[level]
        normalise = partial(statistics.normalise, f"content {level}", content, floor)
        weight = cast(nn.Linear, self.content[str(level)]).weight.T
        rows = self._project_content(content, normalise, weight, code, level)
        if level >= 3:
            queries = normalise(self._attention(level).query.weight.T)
            for memory in code.memories:
                keys, values = memory.keys[level - 3], memory.values[level - 3]
                rows = rows + memory.weight * self._attention(level)(queries, keys, values)
        return as_map(rows, content)

    def _project_content(
        self, content: Tensor, normalise: Normalise, weight: Tensor, code: StyleCode, level: int
    ) -> Tensor:
        return tokens(content) @ (weight / self.config.typical[level])

    def _attention(self, level: int) -> CrossAttention:
        return cast(CrossAttention, self.attention[str(level)])


def to_encoder_range(style: Tensor) -> Tensor:
    """Scale a picture to -2..2, which the style's encoders expect."""
    return (4 * style - 2).contiguous(memory_format=torch.channels_last)
