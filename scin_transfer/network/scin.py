"""The SCIN network (Fig. 2). The frozen VGG is shared, so it is passed in."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import ClassVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.vgg import CHANNELS, Vgg
from ...imaging.sizes import scale_size, size_of
from ...imaging.statistics import spread_sample, standardise, tokens
from ...runtime.devices import mixed_precision
from ...runtime.errors import InputError
from .attention import CrossAttention
from .code import Memory, StyleCode
from .config import ScinConfig
from .decoder import BLOCKS, Level
from .normalisation import Statistics, as_map
from .perception import PerceptionEncoder
from .style_transformer import StyleTransformer

PARTS = ("perception", "attention", "scin")
MAX_PATCHES = 2048  # of a style, for attention and statistics
SIDE_MULTIPLE = 64  # a whole relu5_1 position at 3/4 of the size, and a patch at the smallest scale


class Scin(nn.Module):
    preset: ClassVar = "paper"
    attention_kind: ClassVar[type[CrossAttention]] = CrossAttention
    hints: ClassVar[Sequence[int]] = (0, 0, 0, 0)  # further inputs of the transformer's heads
    least_gain: ClassVar = 1.0

    def __init__(self, config: ScinConfig, backbone: str) -> None:
        super().__init__()
        self.config, self.backbone, widths = config, backbone, config.decoder
        self.perception = PerceptionEncoder(config.perception)
        self.transformer = StyleTransformer(config, self.hints)
        self.attention = nn.ModuleDict({str(i): self.attention_kind(config) for i in self.deep})
        self.content = nn.ModuleDict()
        for level in self.content_levels:
            self.content[str(level)] = nn.Linear(CHANNELS[level], widths[min(level, 3)], bias=False)
        self.decoder = nn.ModuleList(map(Level, BLOCKS, widths, [3, *widths[:3]]))

    @property
    def content_levels(self) -> range:
        """Those of VGG that the decoder reads."""
        return range(3, 5)

    @property
    def deep(self) -> range:
        """Those that attend to the style."""
        return range(3, self.content_levels.stop)

    def check_backbone(self, vgg: Vgg) -> None:
        if vgg.name != self.backbone:
            raise InputError(f"this SCIN model was trained with {self.backbone}, not {vgg.name}")

    def read_content(self, vgg: Vgg, pictures: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The pictures as `forward` takes them, and their features."""
        return pictures, vgg(pictures, 5, replicate_padding=True)

    def encode_style(
        self, vgg: Vgg, style: Tensor, visible: Tensor | None = None, without: Collection[str] = ()
    ) -> StyleCode:
        """Pictures [B, 3, H, W], with sides that divide by `SIDE_MULTIPLE`.

        `without` switches off some of `PARTS`, for ablations.
        """
        with mixed_precision(style.device):
            seen = self.perception(signal(style)) * ("perception" not in without)
            affine = self._gains_and_offsets(style, visible, [[]] * 4, without)
            return coded(self._keys_and_values(seen, visible), affine, without)

    def _gains_and_offsets(
        self,
        style: Tensor,
        visible: Tensor | None,
        hints: Sequence[Sequence[Tensor]],
        without: Collection[str],
    ) -> dict[str, Tensor]:
        """Eq. 7, for each level of the decoder."""
        affine, used = {}, "scin" not in without
        for i, (gamma, beta) in enumerate(self.transformer(signal(style), visible, hints)):
            affine[f"gain {i}"] = torch.diag_embed(self.least_gain + used * gamma)
            affine[f"offset {i}"] = used * beta
        return affine

    def _keys_and_values(self, seen: Tensor, visible: Tensor | None) -> list[tuple[Tensor, Tensor]]:
        patches = spread_sample(tokens(seen, visible), MAX_PATCHES)
        normalised = standardise(patches, self.config.floor)
        return [self._attention(level).keys_and_values(patches, normalised) for level in self.deep]

    def forward(
        self, content: Tensor, features: Sequence[Tensor], code: StyleCode, statistics: Statistics
    ) -> Tensor:
        """What `read_content` gave -> pictures, not yet clamped."""
        return 0.5 + self._decode(content, features, code, statistics)[1]

    def match_tones(self, picture: Tensor, area: Tensor | None, wanted: Tensor) -> Tensor:
        """What follows `forward` once its tiles are joined, given the style's `tones`."""
        return picture

    def _decode(
        self,
        content: Tensor,
        features: Sequence[Tensor],
        code: StyleCode,
        statistics: Statistics,
        last_input: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Eq. 9 and 10: SCIN before each level. The last features, and what they draw."""
        with mixed_precision(content.device):
            h = self._read(features, code, statistics, deepest := self.deep[-1])
            for i in reversed(range(4)):
                size = scale_size(size_of(content), 0.5**i)
                h = F.interpolate(h, size, mode="bilinear")  # the other ways leave a grid
                if i in self.content_levels and i < deepest:
                    skip = self._read(features, code, statistics, i)
                    h = h + F.interpolate(skip, size, mode="bilinear")
                gain, offset = code.affine[f"gain {i}"], code.affine[f"offset {i}"][:, None]
                rows = statistics.normalise(f"decoder {i}", h, self.config.floor, gain, offset)
                if i == 0 and last_input is not None:
                    rows = rows + last_input
                hidden, h = self.decoder[i](as_map(rows, h))
        return hidden.float(), h.float() / 4

    def _read(
        self, features: Sequence[Tensor], code: StyleCode, statistics: Statistics, level: int
    ) -> Tensor:
        """A VGG level of the content, and what it finds in the style, in the decoder's channels."""
        found, floor = features[level], self.config.floor * self.config.typical[level]
        normalised = partial(statistics.normalise, f"content {level}", found, floor)
        weight = cast(nn.Linear, self.content[str(level)]).weight.T
        rows = self._project(found, normalised, weight, code, level)
        if level >= 3:
            queries = normalised(self._attention(level).query.weight.T)
            for memory in code.memories:
                keys, values = memory.keys[level - 3], memory.values[level - 3]
                rows = rows + memory.weight * self._attention(level)(queries, keys, values)
        return as_map(rows, found)

    def _project(
        self,
        found: Tensor,
        normalised: Callable[[Tensor], Tensor],
        weight: Tensor,
        code: StyleCode,
        level: int,
    ) -> Tensor:
        return tokens(found) @ (weight / self.config.typical[level])

    def _attention(self, level: int) -> CrossAttention:
        return cast(CrossAttention, self.attention[str(level)])


def signal(style: Tensor) -> Tensor:
    """A picture in -2..2, as the style's encoders take it."""
    return (4 * style - 2).contiguous(memory_format=torch.channels_last)


def coded(
    pairs: Sequence[tuple[Tensor, Tensor]], affine: dict[str, Tensor], without: Collection[str]
) -> StyleCode:
    return StyleCode(
        [] if "attention" in without else [Memory(1.0, *zip(*pairs, strict=True))], affine
    )
