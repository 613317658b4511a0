"""The studio network: SCIN with attention in its decoder, and likeness and noise as inputs.

It paints in whitened colours, so that every palette is alike to it and grey stays grey.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import ClassVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.vgg import CHANNELS, Vgg
from ...imaging.sizes import resize, size_of
from ...imaging.statistics import mean_and_deviation, spread_sample, standardise, tokens
from ...runtime.devices import conv_layout, mixed_precision, to_device
from ..network.base import MAX_PATCHES, StyleNetwork
from ..network.code import Memory, StyleCode
from ..network.normalisation import Statistics, as_map
from ..network.perception import PerceptionEncoder
from ..network.style_transformer import StyleTransformer
from .layers import Attention, Block, Convolution

NOISE = 4  # channels
KEYS = 512  # of the style's patches; four times as many give as good a picture, and no better
COLOURS = 65_536  # of its pixels, whose covariance is measured
OPPONENTS = torch.tensor([[1.0, 1, 1], [2, 0, -2], [-1, 2, -1]])  # lightness, and two of chroma
AXES = F.normalize(OPPONENTS, dim=1)
LEAST_PAINTED, LEAST_READ, LEAST_COLOUR = 0.002, 0.015, 0.1  # deviations of the style and photo


@dataclass(frozen=True)
class StudioConfig:
    """The sequences have an item for full size, 1/2, 1/4 and 1/8."""

    widths: Sequence[int]
    blocks: Sequence[int]
    attentions: Sequence[int]  # how many of the blocks have one before them
    heads: Sequence[int]
    perception: int
    transformer: int
    typical: Sequence[float]  # VGG's feature magnitude, by level
    floor: float  # the least deviation in a normalisation


class Level(nn.Module):
    """One size of the decoder."""

    def __init__(self, config: StudioConfig, level: int) -> None:
        super().__init__()
        width, vgg = config.widths[level], CHANNELS[level]
        self.colour = Convolution(4, width, bias=False)
        self.skip = nn.Conv2d(vgg, width, 1, bias=False) if level else None
        self.gate = nn.Parameter(torch.zeros(width, 1, 1))  # how likeness lets the photo in
        self.noise = nn.Conv2d(NOISE, width, 1, bias=False)
        attention = partial(Attention, vgg, config.perception, config.heads[level], width, False)
        self.attentions = nn.ModuleList(attention() for _ in range(config.attentions[level]))
        self.blocks = nn.ModuleList(Block(width) for _ in range(config.blocks[level]))
        self.out = nn.Conv2d(width, config.widths[level - 1], 1) if level else Convolution(width, 3)


class StudioScin(StyleNetwork):
    preset: ClassVar = "studio"
    config: StudioConfig

    def __init__(self, config: StudioConfig, backbone: str) -> None:
        super().__init__()
        self.config, self.backbone, widest = config, backbone, config.widths[-1]
        self.perception = PerceptionEncoder(config.perception)
        gains = [width * count for width, count in zip(config.widths, config.blocks, strict=True)]
        hints = [2 * channels for channels in CHANNELS[:4]]
        self.transformer = StyleTransformer(config.transformer, 1, gains, hints)
        self.deepest = nn.Conv2d(CHANNELS[4], widest, 1, bias=False)
        self.attention = Attention(CHANNELS[4], config.perception, config.heads[-1], widest, True)
        self.levels = nn.ModuleList(Level(config, level) for level in range(4))

    def encode_style(self, vgg: Vgg, style: Tensor, visible: Tensor | None = None) -> StyleCode:
        affine, white = _whiten(style, visible)
        floor, pairs, hints = self.config.floor, [], []
        with mixed_precision(style.device):
            features = vgg(style, 5, replicate_padding=True)
            features = [
                x / typical for x, typical in zip(features, self.config.typical, strict=True)
            ]
            embed, fine, reduce, broad = self.perception
            eighth = broad(reduce(quarter := fine(embed(white))))
            for level, traits in ((4, F.avg_pool2d(eighth, 2)), (3, eighth), (2, quarter)):
                both = torch.cat([features[level], traits.to(features[level].dtype)], dim=1)
                raw = spread_sample(tokens(both, visible), KEYS)
                normalised = standardise(raw, floor)
                pairs += [x.keys_and_values(raw, normalised) for x in self._attentions(level)]
            for each in features[:4]:
                rows = spread_sample(tokens(each, visible), 8 * MAX_PATCHES)
                mean, deviation = mean_and_deviation(rows, floor)
                hints.append([mean[:, 0] - 0.5, deviation[:, 0] - 1])
            for level, (gain, offset) in enumerate(self.transformer(white, visible, hints)):
                affine |= {f"gain {level}": gain, f"offset {level}": offset}
        return StyleCode([Memory(1.0, *zip(*pairs, strict=True))], affine)

    def _attentions(self, level: int) -> Sequence[Attention]:
        layers = [self.attention] if level == 4 else cast(Level, self.levels[level]).attentions
        return cast(Sequence[Attention], layers)

    def forward(
        self, content: Tensor, features: Sequence[Tensor], code: StyleCode, statistics: Statistics
    ) -> Tensor:
        """`content` has RGB, then a likeness in 0..1, then `NOISE` channels of Gaussian noise."""
        config, (rgb, likeness, noise) = self.config, content.split([3, 1, NOISE], dim=1)
        planes = as_map(tokens(rgb) @ to_device(OPPONENTS, rgb).T, rgb)
        guides = torch.cat(
            [statistics.standardise("colour", planes, LEAST_COLOUR), 2 * likeness - 1], 1
        )
        styles = ([(x.weight, x.keys[i], x.values[i]) for x in code.memories] for i in count())

        def photo_at(level: int) -> Tensor:
            floor = config.floor * config.typical[level]
            return statistics.standardise(f"content {level}", features[level], floor)

        with mixed_precision(content.device):
            photo = photo_at(4)
            h = self.deepest(photo) + self.attention(photo, None, next(styles))
            for i, level in reversed(list(enumerate(cast(Sequence[Level], self.levels)))):
                small = F.avg_pool2d(guides, 2**i)
                seen, likeness = level.colour(small), small[:, 3:].to(h.dtype)
                if level.skip is not None:
                    seen += level.skip(photo := photo_at(i))
                h = F.interpolate(h, size_of(seen), mode="bilinear").to(seen.dtype)
                h = h.add_(seen, alpha=0.7).addcmul_(seen * level.gate.to(h.dtype), likeness)
                h += level.noise(conv_layout(2**i * resize(noise, size_of(h), "bilinear")))
                gains, offsets = (
                    code.affine[f"{x} {i}"].chunk(len(level.blocks), 1) for x in ("gain", "offset")
                )
                for j, block in enumerate(level.blocks):
                    if j < len(level.attentions):
                        painted = statistics.standardise(f"query {i}.{j}", h, config.floor)
                        h += level.attentions[j](photo, painted, next(styles))
                    normalised = statistics.standardise(f"decoder {i}.{j}", h, config.floor)
                    h += block(normalised, gains[j], offsets[j], likeness)
                h = level.out(h)
        colours = (
            code.affine["colour mean"][:, None] + tokens(h.float()) @ code.affine["colour root"].mT
        )
        return as_map(colours, content)


def _whiten(style: Tensor, visible: Tensor | None) -> tuple[dict[str, Tensor], Tensor]:
    """Return the map from whitened colours to those of `style`, and `style` whitened."""
    mean = (colours := tokens(style, visible)).mean(1)
    # A woodcut's colours lie on a line, across which float32's rounding gives a negative variance.
    centred = spread_sample(colours - mean[:, None], COLOURS).cpu().double() @ AXES.double().T
    covariance, eye = centred.mT @ centred / centred.shape[1], torch.eye(3)
    root, floored = (
        torch.linalg.cholesky(covariance + x**2 * eye).float() for x in (LEAST_PAINTED, LEAST_READ)
    )
    white = (tokens(style) - mean[:, None]) @ to_device(floored.inverse() @ AXES, style).mT
    affine = {"colour mean": mean, "colour root": to_device(AXES.T @ root, style)}
    return affine, conv_layout(as_map(white.clamp(-5, 5), style))
