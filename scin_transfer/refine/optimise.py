"""Gradient descent on a picture."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate

import torch
from torch import Tensor

from ...imaging.colour.spaces import join, split
from ...imaging.sizes import resize, scale_size, size_of, upsample
from ...runtime.devices import to_device
from .schedule import Band

MOMENTUM, MEMORY = 0.7, 0.95  # Adam's betas


class _Adam:
    """torch's own imports its compiler, which would add over a second to a command."""

    def __init__(self, like: Tensor) -> None:
        self.mean, self.power, self.steps = torch.zeros_like(like), torch.zeros_like(like), 0

    def direction(self, gradient: Tensor) -> Tensor:
        self.steps += 1
        mean = self.mean.lerp_(gradient, 1 - MOMENTUM) / (1 - MOMENTUM**self.steps)
        power = self.power.lerp_(gradient.square(), 1 - MEMORY) / (1 - MEMORY**self.steps)
        return mean / (power.sqrt() + 1e-12)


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
    adam = _Adam(scale)  # all levels lie in a row, so that a step is few operators
    for step in range(steps):
        finest = torch.cat(split(gradient(picture)), dim=1)
        levels = accumulate(sizes[1:], partial(resize, mode="bilinear"), initial=finest)
        direction = adam.direction(torch.cat([level[0].flatten(1) for level in levels], dim=1))
        change = -rate * min(1, 1.5 * (1 - step / steps)) * direction
        parts = zip((scale * change)[None].split(counts, 2), sizes, strict=True)
        total = _collapse([part.unflatten(2, size) for part, size in parts])
        picture = project(picture + join(total[:, :1], total[:, 1:]), steps - step - 1)
        yield picture.clamp(0, 1)


def _collapse(pyramid: Sequence[Tensor]) -> Tensor:
    *finer, total = pyramid
    for level in reversed(finer):
        total = level + upsample(total.contiguous(), size_of(level))
    return total
