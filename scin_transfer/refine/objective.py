"""What refinement minimises at one size: the distance to a style's texture and to the photo."""

import math
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ...backbones.texture import Texture, blend_textures, texture_loss
from ...backbones.vgg import STRIDE, Vgg
from ...imaging.colour.spaces import split
from ...imaging.filters import blur
from ...imaging.sizes import pad_replicate, resize, size_of
from ...imaging.statistics import Moments, tokens
from ...imaging.tiles import boxes
from ...runtime.devices import device_of
from ..losses import content_loss, energy_loss
from .target import mark_features

ENERGY, CONTENT, DRAWING, RANGE = 1.5, 0.55, 1.35, 2.0  # weights, where the texture's is 1
HUES = 0.08  # the weight of chroma in the drawing, where lightness has 1
CONTENT_LEVEL = 2  # relu4_1, among the `mark_features`
OVERLAP = 32


class Drawing(NamedTuple):
    """The lights and darks that a picture should have, and less strictly its colours."""

    picture: Tensor
    weight: Tensor  # [1, 1, H, W]
    sigma: float  # px; finer marks are free

    def loss(self, picture: Tensor) -> Tensor:
        lightness, chroma = split(blur(picture - self.picture, self.sigma))
        error = lightness.square() + HUES * chroma.square().sum(1, keepdim=True)
        return (self.weight * error).mean() / (self.picture.mean(1).var(correction=0) + 1e-3)


class Objective:
    """Computes the loss's gradient, with the memory of one tile and the statistics of all.

    `weight` [1, 1, h, w] is that of keeping the photo's content. Only `area` is compared with the
    style's `texture`.
    """

    def __init__(
        self,
        vgg: Vgg,
        texture: Texture,
        photo: Tensor,
        drawing: Drawing,
        weight: Tensor,
        area: Tensor | None,
        tile: int,
    ) -> None:
        self.vgg, self.texture, self.drawing, self.size = vgg, texture, drawing, size_of(photo)
        self.boxes, self.device = boxes(self.size, tile, OVERLAP), device_of(vgg)
        self.weights = [x.to(self.device) for x in self._tiled(weight)]
        self.areas = [None] * len(self.boxes) if area is None else self._tiled(area)
        self.shares = [1 if x is None else float(x.mean()) + 1e-9 for x in self.areas]
        parts = (photo[box].to(self.device) for box in self.boxes)
        self.contents = [self._features(part)[CONTENT_LEVEL] for part in parts]

    def _tiled(self, coarse: Tensor) -> list[Tensor]:
        height, width = (math.ceil(length / 4) for length in self.size)
        quarter = resize(coarse, (height, width), "bilinear")
        return [
            quarter[..., y.start // 4 : -(-y.stop // 4), x.start // 4 : -(-x.stop // 4)]
            for _, y, x in self.boxes
        ]

    def _features(self, picture: Tensor) -> list[Tensor]:
        height, width = size_of(picture)
        margins = (0, max(0, STRIDE - width), 0, max(0, STRIDE - height))
        return mark_features(self.vgg, pad_replicate(picture, margins), len(self.texture) + 1)

    def _measure(self, part: Tensor, number: int) -> tuple[Tensor, Texture]:
        """Sum a tile's local loss terms, and measure its texture."""
        part = part.to(self.device)
        inside = part.detach().clamp(0, 1)
        features = self._features(part + (inside - part).detach())
        own = content_loss(features[CONTENT_LEVEL], self.contents[number], self.weights[number])
        texture = [Moments.of(tokens(level, self.areas[number])) for level in features]
        return CONTENT * own + RANGE * (part - inside).abs().mean(), texture

    @torch.enable_grad()
    def __call__(self, picture: Tensor) -> Tensor:
        picture = picture.detach().requires_grad_()
        parts = [picture[box] for box in self.boxes]
        tiled = partial(checkpoint, self._measure, use_reentrant=False)
        measured = map(tiled if len(parts) > 1 else self._measure, parts, range(len(parts)))
        owns, textures = zip(*measured, strict=True)
        texture = blend_textures(textures, self.shares)
        loss = texture_loss(texture, self.texture) + ENERGY * energy_loss(texture, self.texture)
        drawing = DRAWING * self.drawing.loss(picture).to(self.device)
        return torch.autograd.grad(loss + torch.stack(owns).mean() + drawing, picture)[0]
