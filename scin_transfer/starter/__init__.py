"""The starter preset: SCIN with closed-form shortcuts, which docs/departures.md explains."""

from collections.abc import Sequence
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
from ..network.base import MAX_PATCHES
from ..network.code import Memory, StyleCode
from ..network.config import ScinConfig
from ..network.normalisation import Statistics, as_map, covariance_root
from ..network.perception import PATCH
from ..network.scin import Normalise, Scin, to_encoder_range
from .pixel_attention import PixelAttention, high_pass


class StarterScin(Scin):
    preset: ClassVar = "starter"
    attention_kind = CosineAttention
    hints = tuple(2 * channels for channels in CHANNELS[:4])
    base_gain: ClassVar = 0.5  # the root of the style's covariance supplies the rest

    def __init__(self, config: ScinConfig, backbone: str) -> None:
        super().__init__(config, backbone)
        self.colour = nn.Linear(3, config.decoder[0], bias=False)
        nn.init.zeros_(self.get_parameter("decoder.0.out.weight"))
        self.pigments = PixelAttention(config)

    @property
    def content_levels(self) -> range:
        return range(self.config.levels)

    def _run_vgg(self, vgg: Vgg, pictures: Tensor, levels: int, antialias: bool) -> list[Tensor]:
        small = resize(pictures, scale_size(size_of(pictures), self.config.vgg_scale))
        return vgg(small, levels, replicate_padding=True, antialias=antialias)

    def read_content(self, vgg: Vgg, pictures: Tensor) -> tuple[Tensor, list[Tensor]]:
        pictures = denoise(pictures, self.config.noise)
        return pictures, self._run_vgg(vgg, pictures, self.config.levels, antialias=True)

    def encode_style(self, vgg: Vgg, style: Tensor, visible: Tensor | None = None) -> StyleCode:
        strokes = high_pass(to_encoder_range(style))
        with mixed_precision(style.device):
            perceived = self.perception(strokes)
            features = self._run_vgg(vgg, style, 4, antialias=False)
            affine, hints = self._derive_affine(features, visible)
            affine["colour mean"], affine["colour root"] = colour_moments(tokens(style, visible))
            for name, learned in self._predict_affine(style, visible, hints).items():
                affine[name] = affine[name] + learned
            joined = F.interpolate(perceived, size_of(features[3]), mode="bilinear")
            joined = torch.cat([joined, features[3] / self.config.typical[3]], dim=1)
            deep = self._project_style(joined, visible)
        pixels, descriptors = (
            spread_sample(tokens(x.float(), visible), self.config.pigments)
            for x in (F.pixel_unshuffle(style, PATCH), perceived)
        )
        keys, values = self.pigments.keys_and_values(pixels.unflatten(2, (3, -1)), descriptors)
        return StyleCode([Memory(1.0, [*deep.keys, keys], [*deep.values, values])], affine)

    def _derive_affine(
        self, features: Sequence[Tensor], visible: Tensor | None
    ) -> tuple[dict[str, Tensor], list[list[Tensor]]]:
        """Derive WCT-like gains and offsets, and the transformer's hints, from VGG moments."""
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
        source = statistics.measure("colour", content, partial(colour_moments, inverse=True))
        target = code.affine["colour mean"], code.affine["colour root"]
        # Unclamped, thin marks on a flat background would land far out of range, and spread.
        base = transfer_covariance(tokens(content), source, target).clamp(-0.1, 1.1)
        with mixed_precision(content.device):
            colours = self.colour(4 * base - 2)
        hidden, change = self._decode(content, features, code, statistics, colours)
        draft = as_map(base, content) + blur(change, self.config.aliasing)
        blotches = blur(F.avg_pool2d(change, 4), self.config.broad / 4)
        draft = draft - resize(blotches, size_of(draft), "bilinear")
        return draft + self.pigments(draft, hidden, code.memories, statistics)

    def match_tones(self, picture: Tensor, area: Tensor | None, wanted: Tensor) -> Tensor:
        return match_tones(picture, area, wanted)

    def _project_content(
        self, content: Tensor, normalise: Normalise, weight: Tensor, code: StyleCode, level: int
    ) -> Tensor:
        return normalise(code.affine[f"deviation {level}"].mT * weight if level < 4 else weight)
