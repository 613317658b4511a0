"""The luminance target: the photo with boosted edges, histogram-matched to the style.

Without the edges, a light subject would be blank paper in an ink drawing.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.colour.spaces import ramp
from ..imaging.colour.transfer import FINE_KNOTS, PIXEL_SAMPLES, interpolate_curve, quantiles
from ..imaging.filters import blur
from ..imaging.references import Style, mean_scale
from ..imaging.sizes import STROKE_SIDE, mean_side, size_of
from ..imaging.statistics import spread_sample, tokens
from ..pipeline.guides import preserve_weight
from ..pipeline.stages import Frame

EDGE_GAIN, PRINT_EDGE_GAIN = 1.6, 3.0  # the weight of edges beside tones; a print is posterised
LIKENESS_EDGE_GAIN = 3  # how many times that weight is added at full likeness
PRINT_BLEND = 0.5  # how far the draft of a print moves to the luminance target
EDGE_FLOOR = 0.03  # contrast under this is noise, and is not boosted
# A share of a style's pixels, and the share of its tonal range that they span in a painting and in
# a print. The second test is looser, so that fine hatching passes it.
PRINT_TEST, HATCHING_TEST = (0.8, 0.3, 0.1), (0.4, 0.08, 0.04)
BLACK, MAX_BLACK_SHARE = 0.08, 0.3  # a lightness, and how much of a style may be darker


class LuminanceTarget(NamedTuple):
    lightness: Tensor  # [1, 1, H, W]
    busy: Tensor  # 0 on flat regions, where histogram matching would only amplify noise

    def over(self, picture: Tensor, amount: Tensor | float) -> Tensor:
        return picture + amount * self.busy * (self.lightness - picture.mean(1, keepdim=True))


def posterisation(pixels: Tensor, test: tuple[float, float, float] = PRINT_TEST) -> Tensor:
    """Score `pixels` [3, N] from 0, for a painting's continuous tones, to 1, for a few inks."""
    most, painted, printed = test
    gaps = quantiles(pixels.mean(0, keepdim=True), FINE_KNOTS)[0].diff().sort().values
    span = (gaps[: int(FINE_KNOTS * most)].sum() + 0.01) / (gaps.sum() + 0.01)
    return ramp(span, painted, printed)


def luminance_target(
    photo: Tensor, flat: Tensor, frame: Frame, style: Style, pixels: Tensor, ink: Tensor | float
) -> LuminanceTarget:
    """Build the target of `photo`, whose `flat_mask` is `flat`, for a style's `pixels` [3, N].

    `ink` is the style's `posterisation`.
    """
    strokes = frame.controls.stroke_size * mean_scale(style)
    unit, lightness = strokes * mean_side(size_of(photo)) / STROKE_SIDE, photo.mean(1, keepdim=True)
    edges = blur(lightness, max(1.1 * unit, 0.5)) - blur(lightness, max(4 * unit, 1.5))
    edges = edges / (blur(edges.square(), 10 * unit) + EDGE_FLOOR**2) ** 0.25
    edges = edges.minimum(ink * edges)  # an edge's light side would be a halo, except in a print
    gain = EDGE_GAIN + ink * (PRINT_EDGE_GAIN - EDGE_GAIN)
    gain = gain * (1 + LIKENESS_EDGE_GAIN * preserve_weight(frame.likeness, photo))
    boosted = (lightness - lightness.mean()) / (lightness.std(correction=0) + 0.05) + gain * edges
    pixels = resample_tones(pixels, ink, lightness.mean())
    source = quantiles(spread_sample(tokens(boosted, frame.area), PIXEL_SAMPLES)[0].T, FINE_KNOTS)
    target = quantiles(pixels.mean(0, keepdim=True), FINE_KNOTS)
    boosted = interpolate_curve(boosted[0].flatten(1), source, target, 0.05).view(boosted.shape)
    return LuminanceTarget(boosted, 1 - flat)


def resample_tones(pixels: Tensor, ink: Tensor | float, lightness: Tensor) -> Tensor:
    """Resample a style's `pixels` by a gamma curve on their ranks, to suit a photo's `lightness`.

    A black background counts for less, or it would swallow the subject. A print uses more
    ink for a darker photo, whose shadows would otherwise be scribble.
    """
    excess = ((pixels.mean(0) < BLACK).float().mean() - MAX_BLACK_SHARE).clamp(0, 0.35)
    power = (0.5 / lightness.clamp(0.22, 0.6)) ** ink * (1 - 1.5 * excess)
    ranks = torch.linspace(0, 1, pixels.shape[1], device=pixels.device) ** power
    return pixels[:, pixels.sum(0).argsort()[(ranks * (pixels.shape[1] - 1)).long()]]
