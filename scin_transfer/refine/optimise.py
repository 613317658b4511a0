"""Gradient descent on a picture."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import torch
from torch import Tensor

from ...imaging.colour.spaces import join, split
from ...imaging.colour.transfer import match_histogram
from ...imaging.sizes import resize, scale_size, size_of, upsample
from ...runtime.devices import to_device
from ...strokes.abstraction import abstract
from .patches import STRIDE, PatchBank, patch_vote
from .schedule import Band

EVERY = 4  # steps between projections, at an effort of 1. Each softens, so effort adds none
TONES, PALETTE = 0.4, 0.8  # how far each takes lightness and chroma to the style's histogram
CHROMA = 0.5  # how far chroma goes to that of the painting's nearest patches


def optimise_pyramid(
    picture: Tensor,
    gradient: Callable[[Tensor], Tensor],
    project: Callable[[Tensor, int], Tensor],
    bands: Sequence[Band],
    steps: int,
    rate: float,
) -> Iterator[Tensor]:
    """Run Adam on a Laplacian pyramid that is added to `picture`, and yield each step's result.

    `project` may change it then, and is told how many steps are left.
    """
    sizes = [scale_size(size_of(picture), 0.5**level) for level in range(len(bands))]
    counts = [math.prod(size) for size in sizes]
    shares = [
        to_device([x, y, y], picture)[:, None].expand(3, n)
        for (x, y), n in zip(bands, counts, strict=True)
    ]
    scale = torch.cat(shares, dim=1)
    change = torch.zeros_like(scale)  # all levels in a row, so that a step is few operators
    optimiser = torch.optim.Adam([change], betas=(0.7, 0.95), eps=1e-12)
    for step in range(steps):
        finest = torch.cat(split(gradient(picture)), dim=1)
        levels = accumulate(sizes[1:], partial(resize, mode="bilinear"), initial=finest)
        change.zero_().grad = torch.cat([level[0].flatten(1) for level in levels], dim=1)
        optimiser.param_groups[0]["lr"] = rate * min(1, 1.5 * (1 - step / steps))
        optimiser.step()
        parts = zip((scale * change)[None].split(counts, 2), sizes, strict=True)
        total = _collapse([part.unflatten(2, size) for part, size in parts])
        picture = project(picture + join(total[:, :1], total[:, 1:]), steps - step - 1)
        yield picture.clamp(0, 1)


def _collapse(pyramid: Sequence[Tensor]) -> Tensor:
    *finer, total = pyramid
    for level in reversed(finer):
        total = level + upsample(total.contiguous(), size_of(level))
    return total


@dataclass(frozen=True)
class Projection:
    """Every few steps, cleans a picture's lines and colours, and restores what is held."""

    bank: PatchBank
    draft: Tensor
    hold: Tensor  # [1, 1, H, W]: the share of the draft that stays
    busy: Tensor  # 0 on a backdrop
    pixels: Tensor  # [3, N] of the style, in the proportions that suit the photo
    printed: Tensor  # their `posterisation`
    area: Tensor | None
    coherence: float  # how far lightness is abstracted, so that shapes join up and specks go
    every: int
    tile: int
    random: torch.Generator

    def __call__(self, picture: Tensor, steps_left: int) -> Tensor:
        if steps_left % self.every:
            return picture
        if self.coherence:
            picture = picture + self.coherence * split(abstract(picture, rounds=1) - picture)[0]
        # A print's inks are matched in full, and so what it holds is restored before.
        picture = picture.lerp(self.draft, self.hold * self.printed)
        towards = match_histogram(picture, self.area, self.pixels) - picture
        lightness, chroma = split(towards)
        partly = join(TONES * self.busy * lightness, PALETTE * chroma)  # a backdrop stays even
        picture = picture + partly.lerp(towards, self.printed)
        shift = torch.randint(STRIDE, (2,), generator=self.random).tolist()
        chroma = split(patch_vote(picture, self.bank, shift, self.tile) - picture)[1]
        return join(picture, CHROMA * chroma).lerp(self.draft, self.hold * (1 - self.printed))
