"""Keyframe propagation: a painted frame, warped to the frames around it."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ...imaging.colour.lut import LutFit
from ...imaging.filters import STROKE, blur, lost_contrast
from ...imaging.sizes import mean_side, resize, shrink, size_of, upsample
from ..frame import FrameInputs
from ..series import apply_mappings, fit_mappings, swap_mappings
from ..stages import Warped
from .tracks import TRACKED_SIDE, Track, warp_along

FINE, STROKES, BROAD = 250, 150, 30  # the sigmas of three blurs are the side over these
CORRECTED_SIDE = 640  # px; what was not tracked is painted at no more than this size
MIN_CONFIDENCE = 0.04  # the weight that unmatched paint keeps against the other keyframe's


def reduced(inputs: FrameInputs) -> FrameInputs:
    return FrameInputs.map_tensors([inputs], lambda x: shrink(x, CORRECTED_SIDE))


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
    def _layers(self) -> tuple[Tensor, Tensor]:
        """The photo through the LUTs; and the paint's other colours, with where it is known."""
        small = reduced(self.inputs)
        graded = apply_mappings(small, self.fits)
        tint = shrink(resize(self.paint, size_of(graded), "bilinear") - graded, TRACKED_SIDE)
        known = torch.ones_like(small.mask) if self.known is None else self.known
        return graded, torch.cat(
            [_smooth(tint, STROKES), resize(known, size_of(tint), "bilinear")], 1
        )

    def warp_to(self, track: Track, small: FrameInputs) -> Warped:
        """Warp the paint to a `reduced` frame. Where the photos differ, the LUTs correct it."""
        (graded, broad), size = self._layers, size_of(self.paint)
        # Filled-in patches come from all over the keyframe, so their colours are smoothed.
        tint, known = warp_along(track, broad, "bilinear").split([3, 1], dim=1)
        tint = (3 * _smooth(1 - track.own, STROKES)).clamp(max=1) * (_smooth(tint, BROAD) - tint)
        change = apply_mappings(small, self.fits) - warp_along(track, graded, "bilinear")
        lost, tint = (resize(x, size_of(graded), "bilinear") for x in (1 - track.match, tint))
        paint = warp_along(track, self.paint).add_(
            resize(tint.addcmul(lost, change), size, "bilinear")
        )
        return Warped(paint.clamp_(0, 1), track.match * track.own * known.clamp(0, 1))

    def match_colours(self, inputs: FrameInputs, paint: Tensor, carried: Warped) -> Tensor:
        """Recolour the next keyframe's `paint`, so that what stays in view keeps its colour."""
        paint, sure = swap_mappings(inputs, paint, self.fits), carried.confidence
        shift = _smooth(sure * resize(carried.picture - paint, size_of(sure), "bilinear"), BROAD)
        shift = shift / _smooth(sure, BROAD).clamp_min(0.3)
        return (paint + resize(shift, size_of(paint), "bilinear")).clamp(0, 1)

    def match_contrast(self, paint: Tensor, track: Track, confidence: Tensor) -> Tensor:
        """Sharpen the next keyframe's `paint` to this one's fine contrast where both overlap.

        It started from resampled paint, so each keyframe would be softer than the last.
        """
        own_detail, detail = (x - _smooth(x, FINE) for x in (self.paint, paint))
        energy = warp_along(track, own_detail.square().mean(1, keepdim=True), "bilinear")
        confidence = resize(confidence, size_of(paint), "bilinear")
        target, result = ((confidence * x).mean() + 1e-6 for x in (energy, detail.square()))
        return (paint + ((target / result).sqrt().clamp(1, 1.3) - 1) * detail).clamp(0, 1)


def between(earlier: Warped, later: Warped, time: float) -> Warped:
    """Blend two warped keyframes by time and confidence, with a softer mask for colour."""
    size, sure, surer = size_of(earlier.picture), earlier.confidence, later.confidence
    first, second = (resize(x.picture, size_of(sure), "bilinear") for x in (earlier, later))
    weight = time * (surer + MIN_CONFIDENCE)
    share = weight / ((1 - time) * (sure + MIN_CONFIDENCE) + weight)
    colours = (_smooth(share, BROAD) - share) * _smooth(second - first, STROKES)
    confidence = sure.lerp(surer, share)
    # As `cross_fade` does, but with all that is smooth computed small.
    soft = blur(torch.cat([first, second]), STROKE)
    gain = 1 + lost_contrast(first - soft[:1], second - soft[1:], share)
    offset = colours - (gain - 1) * soft[:1].lerp(soft[1:], share)
    share, gain, offset = upsample(torch.cat([share, gain, offset], 1), size).split([1, 1, 3], 1)
    picture = earlier.picture.lerp(later.picture, share).mul_(gain).add_(offset).clamp_(0, 1)
    return Warped(picture, confidence)


def _smooth(picture: Tensor, divisor: int) -> Tensor:
    return blur(picture, max(1.5, mean_side(size_of(picture)) / divisor))
