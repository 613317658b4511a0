"""SCIN that begins from closed-form answers, so that a CPU can train the rest.

docs/departures.md gives the reason for each.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.vgg import CHANNELS, Vgg
from ...imaging.colour.transfer import colour_moments, match_tones, transfer_covariance
from ...imaging.filters import blur, denoise
from ...imaging.sizes import resize, scale_size, size_of
from ...imaging.statistics import Moments, mean_and_deviation, spread_sample, tokens
from ...runtime.devices import mixed_precision
from ..network.attention import CosineAttention
from ..network.code import StyleCode
from ..network.config import ScinConfig
from ..network.normalisation import Statistics, as_map, covariance_root
from ..network.perception import PATCH
from ..network.scin import MAX_PATCHES, Scin, coded, signal
from .pixel_attention import PixelAttention, brushwork


class StarterScin(Scin):
    preset: ClassVar = "starter"
    attention_kind = CosineAttention
    hints = tuple(2 * channels for channels in CHANNELS[:4])
    least_gain: ClassVar = 0.5  # the root of the style's covariance supplies the rest

    def __init__(self, config: ScinConfig, backbone: str) -> None:
        super().__init__(config, backbone)
        self.colour = nn.Linear(3, config.decoder[0], bias=False)
        nn.init.zeros_(self.get_parameter("decoder.0.out.weight"))
        self.pigments = PixelAttention(config)

    @property
    def content_levels(self) -> range:
        return range(self.config.levels)

    def vgg_features(self, vgg: Vgg, pictures: Tensor, levels: int, moving: bool) -> list[Tensor]:
        small = resize(pictures, scale_size(size_of(pictures), self.config.vgg_scale))
        return vgg(small, levels, replicate_padding=True, antialias=moving)

    def read_content(self, vgg: Vgg, pictures: Tensor) -> tuple[Tensor, list[Tensor]]:
        pictures = denoise(pictures, self.config.noise)
        return pictures, self.vgg_features(vgg, pictures, self.config.levels, moving=True)

    def encode_style(
        self, vgg: Vgg, style: Tensor, visible: Tensor | None = None, without: Collection[str] = ()
    ) -> StyleCode:
        strokes = brushwork(signal(style))
        with mixed_precision(style.device):
            perceived = self.perception(strokes) * ("perception" not in without)
            features = self.vgg_features(vgg, style, 4, moving=False)
            affine, hints = self._closed_form(features, visible)
            affine["colour mean"], affine["colour root"] = colour_moments(tokens(style, visible))
            for name, learned in self._gains_and_offsets(style, visible, hints, without).items():
                affine[name] = affine[name] + learned
            seen = F.interpolate(perceived, size_of(features[3]), mode="bilinear")
            seen = torch.cat([seen, features[3] / self.config.typical[3]], dim=1)
            pairs = self._keys_and_values(seen, visible)
        pixels, traits = (
            spread_sample(tokens(x.float(), visible), self.config.pigments)
            for x in (F.pixel_unshuffle(style, PATCH), perceived)
        )
        pairs.append(self.pigments.keys_and_values(pixels.unflatten(2, (3, -1)), traits))
        return coded(pairs, affine, without)

    def _closed_form(
        self, features: Sequence[Tensor], visible: Tensor | None
    ) -> tuple[dict[str, Tensor], list[list[Tensor]]]:
        """From a style's VGG statistics: gains and offsets, and hints for the transformer."""
        affine, hints = {}, []
        for i, level in enumerate(features):
            rows = spread_sample(tokens(level, visible), 8 * MAX_PATCHES) / self.config.typical[i]
            mean, deviation = mean_and_deviation(rows, self.config.floor)
            hints.append([mean[:, 0] - 0.5, deviation[:, 0] - 1])
            projected = Moments.of(self.content[str(i)](rows))
            affine[f"deviation {i}"] = deviation
            affine[f"gain {i}"] = covariance_root(projected.covariance)
            affine[f"offset {i}"] = projected.mean
        return affine, hints

    def forward(
        self, content: Tensor, features: Sequence[Tensor], code: StyleCode, statistics: Statistics
    ) -> Tensor:
        own = statistics.measure("colour", content, partial(colour_moments, inverse=True))
        new = code.affine["colour mean"], code.affine["colour root"]
        # Thin marks on a plain ground would land far out of range, and spread.
        base = transfer_covariance(tokens(content), own, new).clamp(-0.1, 1.1)
        with mixed_precision(content.device):
            colours = self.colour(4 * base - 2)
        hidden, change = self._decode(content, features, code, statistics, colours)
        draft = as_map(base, content) + blur(change, self.config.aliasing)
        blotches = blur(F.avg_pool2d(change, 4), self.config.broad / 4)
        draft = draft - resize(blotches, size_of(draft), "bilinear")
        return draft + self.pigments(draft, hidden, code.memories, statistics)

    def match_tones(self, picture: Tensor, area: Tensor | None, wanted: Tensor) -> Tensor:
        return match_tones(picture, area, wanted)

    def _project(
        self,
        found: Tensor,
        normalised: Callable[[Tensor], Tensor],
        weight: Tensor,
        code: StyleCode,
        level: int,
    ) -> Tensor:
        return normalised(code.affine[f"deviation {level}"].mT * weight if level < 4 else weight)
