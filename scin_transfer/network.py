"""The SCIN network (Fig. 2). The frozen VGG is shared, so it is passed in."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..backbones.statistics import Moments, mean_and_deviation, spread_sample, standardised, tokens
from ..backbones.vgg import CHANNELS, Vgg
from ..imaging.filters import blur, denoised
from ..imaging.palette import colour_spread, recoloured
from ..imaging.sizes import resize, scaled, size_of
from ..runtime.devices import mixed_precision
from ..runtime.errors import InputError
from .attention import CrossAttention
from .code import Memory, StyleCode
from .config import ScinConfig
from .decoder import BLOCKS, Level
from .normalisation import FLOOR, Statistics, as_map, covariance_root
from .perception import PATCH, PerceptionEncoder
from .pixel_attention import PixelAttention, brushwork
from .style_transformer import StyleTransformer

PARTS = ("perception", "attention", "scin")
TYPICAL = (0.4, 1.2, 2.4, 2.7, 1.5)  # the size of VGG's features at each level
MOST_PATCHES = 2048  # of a style, for attention and statistics
NOISE = 3 / 255
GLANCE = 0.75
ALIASING = 0.5  # px; the decoder's finest detail follows the pixel grid, and shimmers in a pan
BROAD = 6  # px; what it draws broader than this is unsteady blotches of colour
SIDE_MULTIPLE = 64  # a whole relu5_1 position at a glance, and a patch at the smallest scale


class Scin(nn.Module):
    def __init__(self, config: ScinConfig, backbone: str) -> None:
        super().__init__()
        self.config, self.backbone, widths = config, backbone, config.decoder
        self.perception = PerceptionEncoder(config.perception)
        self.transformer = StyleTransformer(
            config, [2 * c * config.shortcuts for c in CHANNELS[:4]]
        )
        self.attention = nn.ModuleDict({str(level): CrossAttention(config) for level in (3, 4)})
        self.content = nn.ModuleDict(
            {
                str(level): nn.Linear(CHANNELS[level], widths[min(level, 3)], bias=False)
                for level in range(0 if config.shortcuts else 3, 5)
            }
        )
        levels = list(map(Level, BLOCKS, widths, [3, *widths[:3]]))
        self.decoder = nn.ModuleList(levels)
        if config.shortcuts:
            self.colour = nn.Linear(3, widths[0], bias=False)
            nn.init.zeros_(levels[0].out.weight)
        self.pigments = PixelAttention(widths[0], config.perception) if config.pigments else None

    def check_backbone(self, vgg: Vgg) -> None:
        if vgg.name != self.backbone:
            raise InputError(f"this SCIN model was trained with {self.backbone}, not {vgg.name}")

    def vgg_features(self, vgg: Vgg, pictures: Tensor, levels: int, moving: bool) -> list[Tensor]:
        """The VGG features that the network reads."""
        if self.config.shortcuts:
            pictures = resize(pictures, scaled(size_of(pictures), GLANCE))
        return vgg(pictures, levels, frameless=True, antialias=moving and self.config.shortcuts)

    def prepared(self, content: Tensor) -> Tensor:
        """The content as the network takes it: it would turn a camera's noise into flicker."""
        return denoised(content, NOISE) if self.config.shortcuts else content

    def content_features(self, vgg: Vgg, content: Tensor) -> list[Tensor]:
        return self.vgg_features(vgg, content, 5, moving=True)

    def encode_style(
        self, vgg: Vgg, style: Tensor, visible: Tensor | None = None, without: Collection[str] = ()
    ) -> StyleCode:
        """Pictures [B, 3, H, W], with sides that divide by `SIDE_MULTIPLE`.

        `without` switches off some of `PARTS`, for ablations.
        """
        signal = (4 * style - 2).contiguous(memory_format=torch.channels_last)
        seen = signal if self.pigments is None else brushwork(signal)
        with mixed_precision(style.device):
            seen = perceived = self.perception(seen) * ("perception" not in without)
            affine: dict[str, Tensor] = {}
            hints: list[list[Tensor]] = [[] for _ in self.decoder]
            if self.config.shortcuts:
                features = self.vgg_features(vgg, style, 4, moving=False)
                affine, hints = self._closed_form(features, visible)
                affine["colour mean"], affine["colour root"] = colour_spread(tokens(style, visible))
                seen = F.interpolate(perceived, size_of(features[3]), mode="bilinear")
                seen = torch.cat([seen, features[3] / TYPICAL[3]], dim=1)

            for i, (gamma, beta) in enumerate(self.transformer(signal, visible, hints)):
                if "scin" in without:
                    gamma, beta = 0 * gamma, 0 * beta
                least = 0.5 if self.config.shortcuts else 1  # the root supplies the rest
                affine[f"gain {i}"] = affine.get(f"gain {i}", 0) + torch.diag_embed(least + gamma)
                affine[f"offset {i}"] = affine.get(f"offset {i}", 0) + beta

            patches = spread_sample(tokens(seen, visible), MOST_PATCHES)
            normalised = standardised(patches, FLOOR)
            pairs = [
                self._attention(level).keys_and_values(patches, normalised) for level in (3, 4)
            ]
        if self.pigments is not None:
            pixels, traits = (
                spread_sample(tokens(x.float(), visible), self.config.pigments)
                for x in (F.pixel_unshuffle(style, PATCH), perceived)
            )
            pairs.append(self.pigments.keys_and_values(pixels.unflatten(2, (3, -1)), traits))
        memory = Memory(1.0, *zip(*pairs, strict=True))
        return StyleCode([] if "attention" in without else [memory], affine)

    def _closed_form(
        self, features: Sequence[Tensor], visible: Tensor | None
    ) -> tuple[dict[str, Tensor], list[list[Tensor]]]:
        """From a style's VGG statistics: gains and offsets, and hints for the transformer."""
        affine, hints = {}, []
        for i, level in enumerate(features):
            rows = spread_sample(tokens(level, visible), 8 * MOST_PATCHES) / TYPICAL[i]
            mean, deviation = mean_and_deviation(rows, FLOOR)
            hints.append([mean[:, 0] - 0.5, deviation[:, 0] - 1])
            projected = Moments.of(self.content[str(i)](rows))
            affine[f"deviation {i}"] = deviation
            affine[f"gain {i}"] = covariance_root(projected.covariance)
            affine[f"offset {i}"] = projected.mean
        return affine, hints

    def forward(
        self, content: Tensor, features: Sequence[Tensor], code: StyleCode, statistics: Statistics
    ) -> Tensor:
        """Pictures [B, 3, H, W] and their `content_features` -> pictures, not yet clamped."""
        shortcuts = self.config.shortcuts
        base = self._recoloured(content, code, statistics) if shortcuts else None
        with mixed_precision(content.device):
            h = self._read(features, code, statistics, 4)
            for i in reversed(range(4)):
                size = scaled(size_of(content), 0.5**i)
                h = F.interpolate(h, size, mode="bilinear")  # the other ways leave a grid
                if str(i) in self.content:
                    skip = self._read(features, code, statistics, i)
                    h = h + F.interpolate(skip, size, mode="bilinear")
                gain, offset = code.affine[f"gain {i}"], code.affine[f"offset {i}"][:, None]
                rows = statistics.normalise(f"decoder {i}", h, gain, offset)
                if i == 0 and base is not None:
                    rows = rows + self.colour(4 * base - 2)
                hidden, h = self.decoder[i](as_map(rows, h))
        change = h.float() / 4
        draft = 0.5 + change if base is None else as_map(base, content) + blur(change, ALIASING)
        if self.pigments is None:
            return draft
        draft = draft - resize(blur(F.avg_pool2d(change, 4), BROAD / 4), size_of(draft), "bilinear")
        return draft + self.pigments(draft, hidden.float(), code.memories, statistics)

    def _read(
        self, features: Sequence[Tensor], code: StyleCode, statistics: Statistics, level: int
    ) -> Tensor:
        """A VGG level of the content, and what it finds in the style, in the decoder's channels."""
        name, found = str(level), features[level]
        normalised = partial(statistics.normalise, f"content {level}", found, unit=TYPICAL[level])
        weight = cast(nn.Linear, self.content[name]).weight.T
        if not self.config.shortcuts:
            rows = tokens(found) @ (weight / TYPICAL[level])
        elif level < 4:
            rows = normalised(code.affine[f"deviation {level}"].mT * weight)
        else:
            rows = normalised(weight)
        if name in self.attention:
            queries = normalised(self._attention(level).query.weight.T)
            for memory in code.memories:
                keys, values = memory.keys[level - 3], memory.values[level - 3]
                rows = rows + memory.weight * self.attention[name](queries, keys, values)
        return as_map(rows, found)

    def _attention(self, level: int) -> CrossAttention:
        return cast(CrossAttention, self.attention[str(level)])

    def _recoloured(self, content: Tensor, code: StyleCode, statistics: Statistics) -> Tensor:
        own = statistics.measure("colour", content, partial(colour_spread, inverse=True))
        new = code.affine["colour mean"], code.affine["colour root"]
        # Thin marks on a plain ground would land far out of range, and spread.
        return recoloured(tokens(content), own, new).clamp(-0.1, 1.1)
