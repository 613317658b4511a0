"""Gradient descent on a picture at one size, towards a style's statistics."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ..backbones.statistics import Moments, tokens
from ..backbones.texture import Texture, blended, texture_loss
from ..backbones.vgg import STRIDE, Vgg
from ..imaging.colour import join
from ..imaging.sizes import resize, scaled, size_of
from ..imaging.tiles import boxes, stitch
from .losses import content_loss, grain, grain_loss, style_distances

BANDS = (0.5, 0.8, 0.8, 0.6)  # each band's share of the step, from single pixels up by doubling
CHROMA = (0.3, 0.8, 1.2, 1.5)  # and of that, chroma's: fine chroma is coloured grain
GRAIN, RANGE, SPREAD = 0.1, 2.0, 1.0
OVERLAP = 32


@dataclass(frozen=True)
class Goal:
    texture: Texture
    grain: Tensor
    original: Tensor
    content: float  # the weight of staying like `original`
    area: Tensor | None  # the part of the picture whose statistics count


def descend(
    vgg: Vgg, start: Tensor, goal: Goal, steps: int, rate: float, tile: int
) -> Iterator[Tensor]:
    """Adam on a pyramid that is added to `start`. Yields the picture after each step."""
    size = size_of(start)
    bands = [
        start.new_zeros(1, 3, *scaled(size, 0.5**i)).requires_grad_() for i in range(len(BANDS))
    ]
    optimiser = torch.optim.Adam(bands, betas=(0.7, 0.95), eps=1e-12, fused=True)
    gradient = _Gradient(vgg, goal, tile)

    @torch.enable_grad()
    def compose() -> Tensor:
        total = torch.zeros_like(bands[-1])
        for band, share, chroma in reversed(list(zip(bands, BANDS, CHROMA, strict=True))):
            total = F.interpolate(total, size_of(band), mode="bilinear")
            total = total + band * (share * band.new_tensor([1, chroma, chroma])[:, None, None])
        return start + join(total[:, :1], total[:, 1:])

    picture = compose()
    for step in range(steps):
        optimiser.zero_grad()
        picture.backward(gradient(picture.detach()))
        optimiser.param_groups[0]["lr"] = rate * min(1, 1.5 * (1 - step / steps))
        optimiser.step()
        picture = compose()
        yield picture.detach().clamp(0, 1)


class _Gradient:
    """The loss's gradient, with the memory of one tile and the statistics of all."""

    def __init__(self, vgg: Vgg, goal: Goal, tile: int) -> None:
        self.vgg, self.goal, self.device = vgg, goal, next(vgg.parameters()).device
        self.boxes = boxes(size_of(goal.original), tile, OVERLAP)
        area = goal.area if goal.area is None else resize(goal.area, size_of(goal.original))
        self.areas = [None if area is None else area[box].clamp(0, 1) for box in self.boxes]
        self.shares = [1 if part is None else float(part.mean()) + 1e-9 for part in self.areas]
        self.level = min(len(goal.texture), 4) - 1
        self.contents = [
            self._features(goal.original[box].to(self.device), self.level + 1)[-1].half().cpu()
            if goal.content
            else None
            for box in self.boxes
        ]

    def _features(self, picture: Tensor, levels: int) -> list[Tensor]:
        height, width = size_of(picture)
        margins = (0, max(0, STRIDE - width), 0, max(0, STRIDE - height))
        return self.vgg(F.pad(picture, margins, mode="replicate"), levels, frameless=True)

    def _measure(self, part: Tensor, number: int) -> tuple[Texture, Tensor, Tensor]:
        """A tile's texture and grain, and the terms that are its alone."""
        part, area, content = part.to(self.device), self.areas[number], self.contents[number]
        inside = part.detach().clamp(0, 1)
        own = RANGE * (part - inside).abs().mean()
        part = part + (inside - part).detach()
        features = self._features(part, len(self.goal.texture))
        if content is not None:
            theirs = content.to(self.device)
            own = own + self.goal.content * content_loss(features[self.level], theirs)
        return [Moments.of(tokens(level, area)) for level in features], grain(part, area), own

    @torch.enable_grad()
    def __call__(self, picture: Tensor) -> Tensor:
        parts = [picture[box].requires_grad_() for box in self.boxes]
        measure = self._measure
        if len(parts) > 1:
            measure = partial(checkpoint, self._measure, use_reentrant=False)
        textures, grains, owns = zip(*map(measure, parts, range(len(parts))), strict=True)
        shares = owns[0].new_tensor(self.shares) / sum(self.shares)
        texture, goal = blended(textures, self.shares), self.goal
        energy = sum(level.deviation.square().mean() for level in goal.texture)
        loss = (
            texture_loss(texture, goal.texture)
            + SPREAD * (style_distances(texture, goal.texture)[0] / (energy + 1) + 1e-6).sqrt()
            + GRAIN * grain_loss(shares @ torch.cat(grains), goal.grain[0])
            + shares @ torch.stack(owns)
        )
        return stitch(self.boxes, torch.autograd.grad(loss, parts))
