"""Keyframe propagation: a painted frame, warped to the frames around it."""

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
from .tracks import Track, upsample_offsets

FINE, STROKES, BROAD = 250, 150, 30  # the sigmas of three blurs are the side over these
MIN_CONFIDENCE = 0.04  # the weight that unmatched paint keeps against the other keyframe's


@dataclass(eq=False)
class Key:
    """A keyframe and its paint, both at the shot's reference exposure and without black bars."""

    number: int
    inputs: FrameInputs
    paint: Tensor
    known: Tensor | None = None  # where there is paint, if a mask has taken some away

    @cached_property
    def fits(self) -> list[LutFit]:
        return fit_mappings(self.inputs, self.paint)

    @cached_property
    def _layers(self) -> Tensor:
        known = torch.ones_like(self.inputs.mask) if self.known is None else self.known
        graded = apply_mappings(self.inputs, self.fits)
        return torch.cat([self.paint, graded, _smooth(self.paint - graded, STROKES), known], dim=1)

    def warp_to(self, track: Track, inputs: FrameInputs) -> Warped:
        """Warp the paint to a frame. Where the photos differ, the fitted LUTs correct it."""
        size = size_of(self.paint)
        moved = warp(self._layers, upsample_offsets(track.offsets, size))
        paint, graded, tint, known = moved.split([3, 3, 3, 1], dim=1)
        match, own = resize(torch.cat([track.match, track.own], 1), size, "bilinear").split(1, 1)
        paint = paint + (1 - match) * (apply_mappings(inputs, self.fits) - graded)
        # Filled-in patches come from all over the keyframe, so their colours are smoothed.
        paint += (3 * _smooth(1 - own, STROKES)).clamp(max=1) * (_smooth(tint, BROAD) - tint)
        return Warped(paint.clamp(0, 1), match * own * known.clamp(0, 1))

    def match_colours(self, inputs: FrameInputs, paint: Tensor, carried: Warped) -> Tensor:
        """Recolour the next keyframe's `paint`, so that what stays in view keeps its colour."""
        paint = swap_mappings(inputs, paint, self.fits)
        shift = _smooth(carried.confidence * (carried.picture - paint), BROAD)
        return (paint + shift / _smooth(carried.confidence, BROAD).clamp_min(0.3)).clamp(0, 1)

    def match_contrast(self, paint: Tensor, track: Track, confidence: Tensor) -> Tensor:
        """Sharpen the next keyframe's `paint` to this one's fine contrast where both overlap.

        It started from resampled paint, so each keyframe would be softer than the last.
        """
        own_detail, detail = (x - _smooth(x, FINE) for x in (self.paint, paint))
        offsets = upsample_offsets(track.offsets, size_of(paint))
        energy = warp(own_detail.square().mean(1, keepdim=True), offsets, mode="bilinear")
        target, result = ((confidence * x).mean() + 1e-6 for x in (energy, detail.square()))
        return (paint + ((target / result).sqrt().clamp(1, 1.3) - 1) * detail).clamp(0, 1)


def between(earlier: Warped, later: Warped, time: float) -> Warped:
    """Blend two warped keyframes by time and confidence, with a softer mask for colour."""
    weight = time * (later.confidence + MIN_CONFIDENCE)
    share = weight / ((1 - time) * (earlier.confidence + MIN_CONFIDENCE) + weight)
    colours = (_smooth(share, BROAD) - share) * _smooth(later.picture - earlier.picture, STROKES)
    picture = (cross_fade(earlier.picture, later.picture, share) + colours).clamp(0, 1)
    return Warped(picture, earlier.confidence.lerp(later.confidence, share))


def _smooth(picture: Tensor, divisor: int) -> Tensor:
    return blur(picture, max(1.5, mean_side(size_of(picture)) / divisor))
