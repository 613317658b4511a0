"""The underdrawing: the photo's edges and tones, in the lightnesses that a style has.

By its tones alone, a light subject is blank paper in an ink drawing, and sinks into a pale one.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ...imaging.colour.transfer import FINE_KNOTS, RANKED, interpolate_curve, quantiles
from ...imaging.filters import blur
from ...imaging.references import Style
from ...imaging.sizes import STROKE_SIDE, mean_side, resize, size_of
from ...imaging.statistics import spread_sample, tokens
from ...pipeline.frame import Frame
from ...pipeline.guides import preserve_weight

LINES, INKED_LINES = 1.6, 3.0  # how much edges count beside tones, in a painting and in a print
HELD_LINES = 3  # and how many times that is added at full likeness
INKED = 0.5  # how far a print's draft goes to the underdrawing
FAINT = 0.03  # a contrast that is no edge
GROUND = 0.1  # of the side: the blur that leaves a plain area only its gradient
# A share of a style's pixels, and the least range that they take up in a painting and a print.
INKS, HATCHED_INKS = (0.8, 0.3, 0.1), (0.4, 0.08, 0.04)
BLACK, MUCH_BLACK = 0.08, 0.3  # a lightness, and the share of a style that may have it


class LuminanceTarget(NamedTuple):
    lightness: Tensor  # [1, 1, H, W]
    busy: Tensor  # 0 on plain areas, whose ranks are only their noise
    pixels: Tensor  # [3, N] of the style, in the proportions that suit the photo
    ink: Tensor  # the style's `posterisation`
    flat: Tensor  # the same by a looser test, which fine hatching passes too

    def like(self, picture: Tensor) -> "LuminanceTarget":
        maps = (resize(x, size_of(picture), "bilinear") for x in (self.lightness, self.busy))
        return LuminanceTarget(*(x.to(picture) for x in (*maps, self.pixels, self.ink, self.flat)))

    def over(self, picture: Tensor, amount: Tensor | float) -> Tensor:
        return picture + amount * self.busy * (self.lightness - picture.mean(1, keepdim=True))

    def with_ground_of(self, picture: Tensor) -> Tensor:
        """The lightness, but on plain areas that of `picture` without its shapes."""
        plain = 1 - self.busy
        both = torch.cat([plain * picture.mean(1, keepdim=True), plain], dim=1)
        total, share = blur(both, GROUND * mean_side(size_of(picture))).split(1, dim=1)
        return torch.lerp(self.lightness, total / (share + 1e-6), plain)


def posterisation(pixels: Tensor, bounds: tuple[float, float, float] = INKS) -> Tensor:
    """1 if much of `pixels` [3, N] has one of a few flat tones, and 0 for a painting."""
    most, painted, printed = bounds
    gaps = quantiles(pixels.mean(0, keepdim=True), FINE_KNOTS)[0].diff().sort().values
    share = (gaps[: int(FINE_KNOTS * most)].sum() + 0.01) / (gaps.sum() + 0.01)
    return ((painted - share) / (painted - printed)).clamp(0, 1)


def luminance_target(
    photo: Tensor, plain: Tensor, frame: Frame, style: Style, pixels: Tensor
) -> LuminanceTarget:
    """Of `photo`, whose `plainness` is `plain`, for a style with `pixels` [3, N]."""
    strokes = frame.controls.stroke_size * sum(each.weight * each.scale for each in style)
    unit, lightness = strokes * mean_side(size_of(photo)) / STROKE_SIDE, photo.mean(1, keepdim=True)
    edges = blur(lightness, max(1.1 * unit, 0.5)) - blur(lightness, max(4 * unit, 1.5))
    edges = edges / (blur(edges.square(), 10 * unit) + FAINT**2) ** 0.25
    ink = posterisation(pixels)
    lines = (LINES + ink * (INKED_LINES - LINES)) * (
        1 + HELD_LINES * preserve_weight(frame.likeness, photo)
    )
    drawn = (lightness - lightness.mean()) / (lightness.std(correction=0) + 0.05) + lines * edges
    pixels = _suited(pixels, ink, lightness.mean())
    ours = quantiles(spread_sample(tokens(drawn, frame.area), RANKED)[0].T, FINE_KNOTS)
    theirs = quantiles(pixels.mean(0, keepdim=True), FINE_KNOTS)
    drawn = interpolate_curve(drawn[0].flatten(1), ours, theirs, 0.05).view(drawn.shape)
    return LuminanceTarget(drawn, 1 - plain, pixels, ink, posterisation(pixels, HATCHED_INKS))


def _suited(pixels: Tensor, ink: Tensor, lightness: Tensor) -> Tensor:
    """A style's `pixels`, in proportions that can show a photo of mean `lightness`.

    A black ground counts for less, or it would swallow the subject. A print uses more
    ink for a darker photo, whose shadows would else be scribble.
    """
    black = (pixels.mean(0) < BLACK).float().mean()
    power = (0.5 / lightness.clamp(0.22, 0.6)) ** ink * (
        1 - 1.5 * (black - MUCH_BLACK).clamp(0, 0.35)
    )
    ranks = torch.linspace(0, 1, pixels.shape[1], device=pixels.device) ** power
    return pixels[:, pixels.sum(0).argsort()[(ranks * (pixels.shape[1] - 1)).long()]]
