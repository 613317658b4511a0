"""What refinement minimises at one size: the distance to a style and to the photo."""

import math
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ...backbones.texture import Texture, blend_textures, texture_loss
from ...backbones.vgg import STRIDE, Vgg
from ...imaging.sizes import Size, pad_replicate, resize, size_of
from ...imaging.statistics import Moments, tokens
from ...imaging.tiles import boxes, stitch
from ...runtime.devices import to_device
from ..losses import (
    colour_loss,
    content_loss,
    drawing_loss,
    energy_loss,
    grain,
    grain_loss,
    palette,
)
from ..postprocess.luminance_target import LuminanceTarget
from .patches import patch_loss
from .target import MAX_ROWS, PATCH_LEVELS, Target, guided_rows

# Weights, where the texture's is 1.
ENERGY, GRAIN, RANGE, COLOUR = 1.0, 0.1, 2.0, 2.0
PATCHES, BACK = 0.6, 0.45
CONTENT, DRAWING, GROUND = 0.9, 0.55, 2.0  # the last as a multiple of the drawing's
FLAT_PENALTY = 2.0  # taken from a plain area's cosines, so that no painted object goes there
OVERLAP = 32


class Photo(NamedTuple):
    picture: Tensor
    weight: Tensor  # [1, 1, h, w]: of staying like it
    drawing: LuminanceTarget
    kinds: Tensor | None  # what each place shows, in the terms of the target's rows
    # Statistics settle in a few steps, and leave mottle. Given more steps, the painting's own
    # marks and the photo's drawing count this many times as much beside them.
    detail_weight: float = 1


class LossTargets(NamedTuple):
    style: Target
    size: Size
    area: Tensor | None = None  # the part of the picture whose statistics count
    photo: Photo | None = None  # without it, only the style's statistics count


class Objective:
    """Computes the loss's gradient, with the memory of one tile and the statistics of all."""

    def __init__(self, vgg: Vgg, goal: LossTargets, tile: int, random: torch.Generator) -> None:
        self.vgg, self.goal, self.device = vgg, goal, next(vgg.parameters()).device
        self.boxes, self.random, photo = boxes(goal.size, tile, OVERLAP), random, goal.photo
        maps = (
            (photo.weight, photo.kinds, FLAT_PENALTY * (photo.drawing.busy - 1))
            if photo
            else [None] * 3
        )
        self.areas, self.weights, self.kinds, self.penalties = map(self._tiled, (goal.area, *maps))
        self.detail_weight = photo.detail_weight if photo else 1
        self.shares = [1 if part is None else float(part.mean()) + 1e-9 for part in self.areas]
        self.contents = [
            self._features(photo.picture[box].to(self.device), 4)[-1]
            .to(photo.picture.device)
            .half()
            for box in self.boxes
            if photo
        ]

    def _tiled(self, coarse: Tensor | None) -> list[Tensor | None]:
        if coarse is None or len(self.boxes) == 1:
            return [coarse] * len(self.boxes)
        height, width = (math.ceil(length / 8) for length in self.goal.size)
        eighth = resize(coarse, (height, width), "bilinear")
        return [
            eighth[..., y.start // 8 : -(-y.stop // 8), x.start // 8 : -(-x.stop // 8)]
            for _, y, x in self.boxes
        ]

    def _features(self, picture: Tensor, levels: int) -> list[Tensor]:
        height, width = size_of(picture)
        margins = (0, max(0, STRIDE - width), 0, max(0, STRIDE - height))
        return self.vgg(pad_replicate(picture, margins), levels, replicate_padding=True)

    def _measure(self, part: Tensor, number: int, phase: float) -> tuple[Texture, Tensor, Tensor]:
        """Measure a tile's texture and grain, and sum its local loss terms."""
        part, area, target = part.to(self.device), self.areas[number], self.goal.style
        inside = part.detach().clamp(0, 1)
        own = RANGE * (part - inside).abs().mean()
        part = part + (inside - part).detach()
        features = self._features(part, len(target.texture))
        if (weight := self.weights[number]) is not None:
            theirs, weight = (x.to(self.device) for x in (self.contents[number], weight))
            own = own + CONTENT * self.detail_weight**0.5 * content_loss(
                features[3], theirs, weight
            )
            steering = self.kinds[number], self.penalties[number]
            for level, rows in zip(PATCH_LEVELS, target.rows, strict=True):
                ours = guided_rows(features[level], steering, area, MAX_ROWS, phase)
                patches = patch_loss(ours, rows, features[level].shape[1], BACK)
                own = own + PATCHES * self.detail_weight * patches
        return [Moments.of(tokens(level, area)) for level in features], grain(part, area), own

    @torch.enable_grad()
    def __call__(self, picture: Tensor) -> Tensor:
        parts = [picture[box].requires_grad_() for box in self.boxes]
        measure = partial(self._measure, phase=float(torch.rand((), generator=self.random)))
        if len(parts) > 1:
            measure = partial(checkpoint, measure, use_reentrant=False)
        textures, grains, owns = zip(*map(measure, parts, range(len(parts))), strict=True)
        shares = to_device(self.shares, owns[0]) / sum(self.shares)
        texture, target = blend_textures(textures, self.shares), self.goal.style
        loss = (
            texture_loss(texture, target.texture)
            + ENERGY * energy_loss(texture, target.texture)
            + GRAIN * grain_loss(shares @ torch.cat(grains), target.grain)
            + shares @ torch.stack(owns)
        )
        return stitch(self.boxes, torch.autograd.grad(loss, parts)) + self._colour_gradient(picture)

    def _colour_gradient(self, picture: Tensor) -> Tensor | float:
        """Differentiate the terms that need no VGG, and so no tiles."""
        goal = self.goal
        if goal.photo is None:
            return 0
        picture, drawing = picture.clone().requires_grad_(), goal.photo.drawing
        colours = palette(picture, goal.area), palette(drawing.pixels[None, :, None])
        loss = COLOUR * colour_loss(*colours, self.random)
        weights = GROUND + (1 - GROUND) * drawing.busy
        weights = weights * resize(goal.photo.weight.sqrt(), goal.size, "bilinear")
        wanted = drawing.smooth_on_flat_areas(picture.detach())
        loss = loss + DRAWING * self.detail_weight * drawing_loss(picture, wanted, weights)
        return torch.autograd.grad(loss, picture)[0]
