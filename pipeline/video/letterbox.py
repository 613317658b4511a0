"""What a clip holds besides its scenes, and what so stays unpainted: cards and black bars."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.sizes import Size, shrink
from ...imaging.tiles import Box

SIDE = 384
EVEN = 4 / 255  # compression leaves this much on a flat colour
GROUND, SHADED = 0.6, 0.002  # of a card: at least its flat ground, at most areas between two tones
BLACK = 0.03


def is_card(photo: Tensor) -> bool:
    """Whether it is one flat colour, with nothing but lettering or a flat sign on it."""
    small = shrink(photo, SIDE)
    ink = (small - small.flatten(2).median(2).values[..., None, None]).abs().amax(1, keepdim=True)
    if (ink < EVEN).float().mean() < GROUND:
        return False
    between = ((ink >= EVEN) & (ink < 0.85 * ink.max())).float()
    return bool(-F.max_pool2d(-between, 7, 1, 3).mean() < SHADED)


class Bars(NamedTuple):
    """The black rows and columns at a frame's top, bottom, left and right."""

    widths: Tensor
    straight: Tensor  # whether the picture begins all at once there, as a subject on black does not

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
        ours, theirs = (each.straight & (each.widths <= widths + 2) for each in (self, other))
        return Bars(widths, ours | theirs)

    def window(self, size: Size) -> Box:
        """What lies between them. Bars come in about equal pairs, and a night sky does not."""
        spans = []
        for length, (a, b), straight in zip(
            size, self.widths.view(2, 2).tolist(), self.straight.view(2, 2), strict=True
        ):
            paired = straight.any() and min(a, b) > max(1, 0.7 * max(a, b) - 2)
            spans.append(slice(a, length - b) if paired else slice(0, length))
        return ..., spans[0], spans[1]
