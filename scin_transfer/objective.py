"""What refinement minimises at one size: the distance to a style's statistics and to the photo."""

import math
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ..backbones.statistics import Moments, tokens
from ..backbones.texture import Texture, blended, texture_loss, texture_of
from ..backbones.vgg import STRIDE, Vgg
from ..imaging.references import Style
from ..imaging.sizes import resize, size_of
from ..imaging.tiles import boxes, stitch
from ..runtime.devices import to_device
from ..runtime.seeds import stream
from .losses import (
    COLOURS,
    colour_loss,
    content_loss,
    grain,
    grain_loss,
    palette,
    tone_loss,
)

GRAIN, RANGE, COLOUR, TONE = 0.1, 2.0, 2.0, 0.4  # weights, where the texture's is 1
OVERLAP = 32


class Target(NamedTuple):
    texture: Texture
    grain: Tensor
    palette: Tensor


def target_of(vgg: Vgg, style: Style, index: int, side: int, sharp: bool, levels: int) -> Target:
    samples = [reference.sample(index, side, sharp) for reference in style]
    weights = [reference.weight for reference in style]
    texture = blended([texture_of(vgg, *sample, levels) for sample in samples], weights)
    grains = torch.tensor([weights]) @ torch.cat([grain(*sample) for sample in samples])
    # Any first part of a palette is a fair sample of it.
    parts = [
        palette(*s)[:, : math.ceil(w * COLOURS)] for s, w in zip(samples, weights, strict=True)
    ]
    return Target(texture, grains, torch.cat(parts, dim=1)[:, :COLOURS])


class Goal(NamedTuple):
    style: Target
    original: Tensor
    content: float  # the weight of staying like `original`
    area: Tensor | None  # the part of the picture whose statistics count
    detail: bool  # whether only the finest strokes will be kept, so that nothing need be held


class Objective:
    """The loss's gradient, with the memory of one tile and the statistics of all."""

    def __init__(self, vgg: Vgg, goal: Goal, tile: int) -> None:
        self.vgg, self.goal, self.device = vgg, goal, next(vgg.parameters()).device
        self.boxes = boxes(size_of(goal.original), tile, OVERLAP)
        area = goal.area if goal.area is None else resize(goal.area, size_of(goal.original))
        self.areas = [None if area is None else area[box].clamp(0, 1) for box in self.boxes]
        self.shares = [1 if part is None else float(part.mean()) + 1e-9 for part in self.areas]
        self.level = min(len(goal.style.texture), 4) - 1
        self.random = stream(0, "colour axes")
        self.contents = [
            self._features(goal.original[box].to(self.device), self.level + 1)[-1].to(
                goal.original.device, torch.half
            )
            if goal.content and not goal.detail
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
        features = self._features(part, len(self.goal.style.texture))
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
        shares = to_device(self.shares, owns[0]) / sum(self.shares)
        texture, target = blended(textures, self.shares), self.goal.style
        loss = (
            texture_loss(texture, target.texture)
            + GRAIN * grain_loss(shares @ torch.cat(grains), to_device(target.grain[0], shares))
            + shares @ torch.stack(owns)
        )
        return stitch(self.boxes, torch.autograd.grad(loss, parts)) + self._of_colours(picture)

    def _of_colours(self, picture: Tensor) -> Tensor | float:
        """The gradient of the terms that need no VGG, and so no tiles."""
        goal = self.goal
        if goal.detail:
            return 0
        picture = picture.clone().requires_grad_()
        colours = palette(picture, goal.area), to_device(goal.style.palette, picture)
        loss = COLOUR * colour_loss(*colours, self.random)
        loss = loss + TONE * goal.content * tone_loss(picture, goal.original)
        return torch.autograd.grad(loss, picture)[0]
