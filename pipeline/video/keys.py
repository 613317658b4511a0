"""A painted frame, and its paint carried to other frames."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ...imaging.colour.lut import LutFit
from ...imaging.filters import blur, cross_fade
from ...imaging.sizes import mean_side, resize, size_of
from ..frame import FrameInputs, Warped
from ..series import apply_mappings, fit_mappings, swap_mappings
from .flow import warp
from .tracks import Track, enlarged

FINE, STROKES, BROAD = 250, 150, 30  # blurs, as parts of the side; the last removes small things
STAND_IN = 0.04  # the weight of paint that does not match, against that of the other key


@dataclass(eq=False)
class Key:
    """Both its take and its paint are in the shot's full light, and without bars."""

    number: int
    take: FrameInputs
    paint: Tensor
    known: Tensor | None = None  # where there is paint, if a mask has taken some away

    @cached_property
    def fits(self) -> list[LutFit]:
        return fit_mappings(self.take, self.paint)

    @cached_property
    def _layers(self) -> Tensor:
        known = torch.ones_like(self.take.mask) if self.known is None else self.known
        plain = apply_mappings(self.take, self.fits)
        return torch.cat([self.paint, plain, _blurred(self.paint - plain, STROKES), known], dim=1)

    def carried(self, track: Track, take: FrameInputs) -> Warped:
        """Where the frame differs from the key, the paint changes as the shot's mapping says."""
        size = size_of(self.paint)
        moved = warp(self._layers, enlarged(track.offsets, size))
        paint, was, tint, known = moved.split([3, 3, 3, 1], dim=1)
        match, own = resize(torch.cat([track.match, track.own], 1), size, "bilinear").split(1, 1)
        paint = paint + (1 - match) * (apply_mappings(take, self.fits) - was)
        # Stand-ins come from all over the key, and their broad colours would be confetti.
        paint += (3 * _blurred(1 - own, STROKES)).clamp(max=1) * (_blurred(tint, BROAD) - tint)
        return Warped(paint.clamp(0, 1), match * own * known.clamp(0, 1))

    def in_my_colours(self, take: FrameInputs, paint: Tensor, carried: Warped) -> Tensor:
        """Another key's `paint`. What has stayed in view keeps its broad colour."""
        paint = swap_mappings(take, paint, self.fits)
        shift = _blurred(carried.confidence * (carried.picture - paint), BROAD)
        return (paint + shift / _blurred(carried.confidence, BROAD).clamp_min(0.3)).clamp(0, 1)

    def as_crisp(self, paint: Tensor, track: Track, confidence: Tensor) -> Tensor:
        """Another key's `paint`, with the fine contrast that this one has where both overlap.

        It took only a few steps from resampled paint, and would wear a little more each time.
        """
        ours, theirs = (x - _blurred(x, FINE) for x in (self.paint, paint))
        offsets = enlarged(track.offsets, size_of(paint))
        wanted = warp(ours.square().mean(1, keepdim=True), offsets, mode="bilinear")
        powers = [(confidence * x).mean() + 1e-6 for x in (wanted, theirs.square())]
        return (paint + ((powers[0] / powers[1]).sqrt().clamp(1, 1.3) - 1) * theirs).clamp(0, 1)


def between(earlier: Warped, later: Warped, time: float) -> Tensor:
    """Strokes come from the key that fits, and colours change over more slowly."""
    ours, theirs = (
        (1 - time) * (earlier.confidence + STAND_IN),
        time * (later.confidence + STAND_IN),
    )
    share = theirs / (ours + theirs)
    colours = (_blurred(share, BROAD) - share) * _blurred(later.picture - earlier.picture, STROKES)
    return (cross_fade(earlier.picture, later.picture, share) + colours).clamp(0, 1)


def _blurred(picture: Tensor, part: int) -> Tensor:
    return blur(picture, max(1.5, mean_side(size_of(picture)) / part))
