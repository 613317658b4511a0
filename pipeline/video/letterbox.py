"""Detection of title cards and letterbox bars, which stay unpainted."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...imaging.filters import dilate
from ...imaging.sizes import Size, shrink
from ...imaging.tiles import Box

CARD_SIDE = 384  # px; a frame is tested at this size
FLAT_TOLERANCE = 4 / 255  # compression leaves this much noise on a flat colour
MIN_BACKGROUND, MAX_SHADED = 0.6, 0.002  # the shares of a card that are flat, and half-toned
BLACK = 0.03


def is_card(photo: Tensor) -> bool:
    """Tell whether a frame is one flat colour, with only lettering or a flat logo on it."""
    small = shrink(photo, CARD_SIDE)
    ink = (
        (small - small[..., ::4, ::4].flatten(2).median(2).values[..., None, None])
        .abs()
        .amax(1, keepdim=True)
    )
    if (ink < FLAT_TOLERANCE).float().mean() < MIN_BACKGROUND:
        return False
    shaded = ((ink >= FLAT_TOLERANCE) & (ink < 0.85 * ink.max())).float()
    return bool(-dilate(-shaded, 3).mean() < MAX_SHADED)


class Bars(NamedTuple):
    """The black rows and columns at a frame's top, bottom, left and right."""

    widths: Tensor
    straight: Tensor  # whether each bar ends in a straight edge, unlike a subject on black

    @staticmethod
    def of(photo: Tensor) -> "Bars":
        level = photo[0].amax(0)
        lit = (level > (0.1 * level.max()).clamp(max=BLACK)).float()
        widths, straight = [], []
        for lines in (lit.mean(1), lit.mean(0)):
            for inwards in (lines, lines.flip(0)):
                widths.append(width := int((inwards > 0.02).int().argmax()))
                straight.append(bool(inwards[width : width + 3].max() > 0.5))
        return Bars(torch.tensor(widths), torch.tensor(straight))

    def common(self, other: "Bars") -> "Bars":
        widths = torch.minimum(self.widths, other.widths)
        first, second = (each.straight & (each.widths <= widths + 2) for each in (self, other))
        return Bars(widths, first | second)

    def window(self, size: Size) -> Box:
        """Return the box between the bars. Only an equal pair counts, so a night sky does not."""
        spans, pairs = [], (self.widths.view(2, 2).tolist(), self.straight.view(2, 2))
        for length, (a, b), straight in zip(size, *pairs, strict=True):
            paired = straight.any() and min(a, b) > max(1, 0.7 * max(a, b) - 2)
            spans.append(slice(a, length - b) if paired else slice(0, length))
        return ..., spans[0], spans[1]
