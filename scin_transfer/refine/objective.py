"""What refinement minimises at one size: the distance to a style's texture and to the photo."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ...backbones.texture import Texture, blend_textures, texture_loss
from ...backbones.vgg import STRIDE, Vgg
from ...imaging.sizes import Size, pad_replicate, resize, size_of
from ...imaging.statistics import Moments, kept_places, tokens
from ...imaging.tiles import boxes
from ...runtime.devices import device_of
from ...runtime.gradients import select_rows
from ..losses import content_loss, drawing_loss, energy_loss
from .target import mark_features, strata

ENERGY, CONTENT, DRAWING, RANGE = 2.0, 0.6, 8.0, 2.0  # weights, where the texture's is 1
OVERLAP = 32


class Objective:
    """Computes the loss's gradient, with the memory of one tile and the statistics of all.

    `weight` [1, 1, h, w] is that of keeping the photo's content and the draft's lights and darks.
    Only `area` is compared with the `textures` of the style's strata.
    """

    def __init__(
        self,
        vgg: Vgg,
        textures: Sequence[Texture],
        photo: Tensor,
        draft: Tensor,
        weight: Tensor,
        area: Tensor | None,
        tile: int,
    ) -> None:
        self.vgg, self.textures, self.size = vgg, textures, size_of(photo)
        self.boxes, self.device = boxes(self.size, tile, OVERLAP), device_of(vgg)
        self.weights = [x.to(self.device) for x in self._tiled(weight)]
        self.draft, self.closeness = draft, resize(weight.sqrt().to(draft), self.size, "bilinear")
        self.strata = list(map(self._tiled, strata(photo, area)))
        self.places: dict[tuple[int, Size], tuple[Tensor, list[int]]] = {}
        self.contents = [self._features(photo[box].to(self.device))[-1] for box in self.boxes]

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
        return mark_features(self.vgg, pad_replicate(picture, margins))

    def _measure(self, part: Tensor, number: int) -> tuple[Tensor, Texture, Texture]:
        """Sum a tile's local loss terms, and measure its texture in each stratum."""
        part = part.to(self.device)
        inside = part.detach().clamp(0, 1)
        features = self._features(part + (inside - part).detach())
        own = CONTENT * content_loss(features[-1], self.contents[number], self.weights[number])
        own = own + RANGE * (part - inside).abs().mean()
        textures: list[Texture] = []
        for level in features:
            places, counts = self._places(number, size_of(level))
            textures.append([*map(Moments.of, select_rows(tokens(level), places).split(counts, 1))])
        calm, busy = map(list, zip(*textures, strict=True))
        return own, calm, busy

    def _places(self, number: int, size: Size) -> tuple[Tensor, list[int]]:
        """Sample a tile's strata at one level: the places of all, and how many each has."""
        if (number, size) not in self.places:
            kept = [kept_places(areas[number], size) for areas in self.strata]
            places = torch.cat(kept).to(self.device, non_blocking=self.device.type == "cuda")
            self.places[number, size] = places, list(map(len, kept))
        return self.places[number, size]

    @torch.enable_grad()
    def __call__(self, picture: Tensor) -> Tensor:
        parts = [picture.requires_grad_()[box] for box in self.boxes]
        tiled = partial(checkpoint, self._measure, use_reentrant=False)
        measured = map(tiled if len(parts) > 1 else self._measure, parts, range(len(parts)))
        owns, *textures = zip(*measured, strict=True)
        drawing = drawing_loss(picture, self.draft, self.closeness).to(self.device)
        loss = torch.stack(owns).mean() + DRAWING * drawing
        for tiles, areas, wanted in zip(textures, self.strata, self.textures, strict=True):
            ours = blend_textures(tiles, [float(x.mean()) + 1e-9 for x in areas])
            loss = loss + (texture_loss(ours, wanted) + ENERGY * energy_loss(ours, wanted)) / 2
        return torch.autograd.grad(loss, picture)[0]
