"""The artist's colour for each thing, recalled by what DINOv2 sees and by the photo's colour."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour.lut import apply_lut, fit_lut
from ..imaging.colour.spaces import ramp
from ..imaging.filters import blur
from ..imaging.sizes import resize, shrink, size_of

SIDE = 192  # px; colours are remembered and recalled at this size
SWATCHES, WIDTH = 40, 0.045  # colours of the photos, and the distance over which they mix
TEMPERATURE = 0.07  # a cell whose cosine is lower by this counts 1/e as much
UNKNOWN = 0.35  # the cosine at which a cell says no more than the colour's usual change
FAR = 0.16  # a colour this far from each swatch has not been seen


class Memory(NamedTuple):
    table: Tensor  # the LUT from the photos' colours to the artist's, whatever they show
    swatches: Tensor  # [K, 3]
    tokens: Tensor  # [N, C]: each cell of each photo
    sums: Tensor  # [N, K, 4]: of its pixels of each swatch, what the LUT misses, and their share


class Seen(NamedTuple):
    """A pair that lines up."""

    before: Tensor
    after: Tensor
    known: Tensor  # [1, 1, H, W]: where `after` shows the photo


def remember(pairs: Sequence[Seen], tokens: Sequence[Tensor]) -> Memory:
    """Note for each cell of `tokens` [1, C, h, w] how the artist changed each of its colours."""
    small = [Seen(*(shrink(x, SIDE) for x in pair)) for pair in pairs]
    pixels = [torch.cat([x.flatten(2) for x in each], 2) for each in zip(*small, strict=True)]
    before, after, known = (x[..., None, :: 1 + x.shape[2] // 6000] for x in pixels)
    table, swatches = fit_lut(before, after, known).table, _swatches(before[0, :, 0].T)
    sums = []
    for (before, after, known), cells in zip(small, tokens, strict=True):
        missed = F.pad(after - apply_lut(before, table), (0, 0, 0, 0, 0, 1), value=1) * known
        parts = _memberships(before, swatches)[0, :, None] * missed
        sums.append(F.adaptive_avg_pool2d(parts, size_of(cells)).flatten(2).permute(2, 0, 1))
    return Memory(table, swatches, torch.cat([x[0].flatten(1).T for x in tokens]), torch.cat(sums))


def recall(memory: Memory, photo: Tensor, tokens: Tensor, hidden: Tensor | None = None) -> Tensor:
    """Colour `photo` as like things of like colour were coloured. `hidden` cells are not asked."""
    small, cosines = shrink(photo, SIDE), tokens[0].flatten(1).T @ memory.tokens.T
    weights = ((cosines - UNKNOWN) / TEMPERATURE).exp() * (1 if hidden is None else ~hidden)
    sums = (weights @ memory.sums.flatten(1)).view(*size_of(tokens), -1, 4)
    # A cell's votes are scaled down, so that a sure cell does not outvote its neighbours.
    sums = sums / (sums[..., 3].sum(2) + 1)[..., None, None] ** 0.75
    sums = resize(sums.permute(2, 3, 0, 1), size_of(small), "bilinear")
    votes = (sums * _memberships(small, memory.swatches)[0, :, None]).sum(0, keepdim=True)
    missed = resize(votes[:, :3] / (votes[:, 3:] + 0.05), size_of(photo), "bilinear")
    return (apply_lut(blur(photo, 1), memory.table) + missed).clamp(0, 1)


def familiarity(memory: Memory, photo: Tensor) -> Tensor:
    """Map from 0 to 1 where `photo` has colours that the pairs showed."""
    distances = (shrink(photo, SIDE / 2) - memory.swatches[..., None, None]).norm(dim=1)
    nearest = blur(distances.amin(0)[None, None], 1)
    return resize(ramp(nearest, FAR, FAR / 2.5), size_of(photo), "bilinear")


def _memberships(picture: Tensor, swatches: Tensor) -> Tensor:
    """Divide each pixel among the `swatches`, as [1, K, H, W]. One far from all has no share."""
    distances = (picture - swatches[..., None, None]).square_().sum(1)
    logits = F.pad(distances, (0, 0, 0, 0, 0, 1), value=FAR**2) / (-2 * WIDTH**2)
    return logits.softmax(0)[None, :-1]


def _swatches(colours: Tensor) -> Tensor:
    """Cover `colours` [N, 3] evenly, the rare ones too, by farthest-point sampling."""
    chosen = colours.mean(0, keepdim=True)
    while len(chosen) < SWATCHES:
        farthest = torch.cdist(colours, chosen).amin(1).argmax()
        chosen = torch.cat([chosen, colours[farthest, None]])
    return chosen
