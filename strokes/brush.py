"""A brush is measured from paintings: its size and length, and the marks that it leaves."""

import math
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.channels import to_rgb
from ..imaging.colour.spaces import ramp
from ..imaging.filters import blur
from ..imaging.masks import item
from ..imaging.orientation import coherence, flow_of, sample, tangents
from ..imaging.references import Style
from ..imaging.sizes import STROKE_SIDE, Size, resize, scale_size, size_of, with_mean_side
from ..runtime.devices import to_device
from ..runtime.seeds import stream

SITES = 1200  # the places of a painting that are measured
# The share of them that marks are cut from, in a drawing and in a painting. The others lie on a
# line, a figure or a signature.
PAPER_SHARE, PLAIN_SHARE = 0.25, 0.7
MARK_SIGMA = 5.0  # px; a blur this wide leaves a painting's shapes without its marks
BANDS = 0.7, 1.5, 3, 8  # px; the blurs between which contrast is measured
SMOOTH, ROUGH = 0.003, 0.006  # the usual contrast of the finest band, without and with strokes
# Busy sites have this many times the contrast of calm ones. Brushwork covers a whole painting,
# while a print or a drawing has lines on a plain ground.
PAINTED, DRAWN = 4.0, 5.4
SOFT, INKED = 0.036, 0.05  # the contrast of busy sites, without and with drawn lines
HATCHED, TILED = 0.036, 0.045  # more contrast is that of engraved lines or of a mosaic's joints
ONE_INK, COLOURED = 0.017, 0.025  # deviations of chroma
RADIUS = 11  # px, if the two finest bands have equal contrast
MAX_GRAIN, MAX_MARK = 2, 8  # in usual contrasts, in a drawing and in a painting


class Brush(NamedTuple):
    """Lengths are in pixels of the painting, at the size that it was measured at."""

    radius: float  # of the broadest stroke
    length: float  # in widths
    amount: float  # 0 if the painting shows no strokes, but only its ground's grain
    lines: float  # 1 if it is drawn with lines
    tiled: float  # 1 if it is all a pattern, which strokes would cut up
    marks: Tensor  # [1, 3, h, w]: the paintings side by side, high-passed
    size: Size  # that `marks` spans
    flow: Tensor  # the structure tensor of the painting's strokes
    sites: Tensor  # [N]: places in `marks` that a stroke can be cut from
    tangents: Tensor  # [N]
    colours: Tensor  # [N, 3]
    coherences: Tensor  # [N]

    def near(self, like: Tensor) -> "Brush":
        return Brush._make(to_device(x, like) if isinstance(x, Tensor) else x for x in self)


def mixed_brush(style: Style, index: int, zoom: int = 1, **options: Any) -> Brush:
    """Average the brushes of a mix, and pool their sites by weight."""
    brushes = [measure_brush(item(x.pictures, index), x.weight, zoom, **options) for x in style]
    means = torch.tensor([x.weight for x in style]) @ torch.tensor([x[:5] for x in brushes])
    height = max(x.size[0] for x in brushes)
    *lefts, width = accumulate((x.size[1] for x in brushes), initial=0)
    marks = [F.pad(x.marks, (0, 0, 0, zoom * (height - x.size[0]))) for x in brushes]
    sites = [(x.sites + left, *x[-3:]) for x, left in zip(brushes, lefts, strict=True)]
    pooled = map(torch.cat, zip(*sites, strict=True))
    atlas = torch.cat(marks, 3), (height, width), brushes[-1].flow
    return Brush._make([*means.tolist(), *atlas, *pooled])


def measure_brush(
    painting: Tensor,
    share: float = 1,
    zoom: int = 1,
    side: float = STROKE_SIDE,
    hatching: bool = False,
) -> Brush:
    """Measure one painting at a mean `side`.

    Keep a `share` of its sites, and its marks at `zoom` times that size. With `hatching`, the
    sites are those with the strongest fine marks, and not the plainest.
    """
    rgb, size = to_rgb(painting), with_mean_side(size_of(painting), side)
    small, sites = resize(rgb, size).clamp(0, 1), opaque_sites(painting, size)
    stack = torch.cat([blur(small.mean(1, keepdim=True), sigma) for sigma in BANDS], dim=1)
    fine, medium, coarse = sample(blur(stack.diff(dim=1).square(), MARK_SIGMA), sites, size).sqrt()
    calm, usual, busy = fine.quantile(torch.tensor([0.25, 0.35, 0.9])) + 1e-6
    drawn, tiled = ramp(busy / calm, PAINTED, DRAWN), ramp(usual, HATCHED, TILED)
    coloured = ramp((small - small.mean(1, keepdim=True)).std((2, 3)).mean(), ONE_INK, COLOURED)
    lines = drawn * ramp(busy, SOFT, INKED)
    amount = ramp(usual, SMOOTH, ROUGH) * (1 - tiled) * (1 - lines) * coloured

    count = int(SITES * (PLAIN_SHARE + max(float(lines), hatching) * (PAPER_SHARE - PLAIN_SHARE)))
    plain = (coarse - fine if hatching else fine + coarse).argsort()[:count].sort().values
    tensor, broad = flow_of(small, MARK_SIGMA), blur(small, MARK_SIGMA)
    parallel = sample(coherence(tensor), sites[plain], size)[0]
    radius = RADIUS * (medium[plain].median() / usual).clamp(0.6, 1.5).sqrt()
    length = (7 * parallel.mean() - 0.6).clamp(1.3, 3.5)

    marks = resize(rgb, large := scale_size(size, zoom)) - resize(broad, large, "bilinear")
    limit = (MAX_GRAIN + amount * (MAX_MARK - MAX_GRAIN)) * fine[plain].median() + 1e-6
    marks /= (1 + marks.square().mean(1, keepdim=True) / limit**2).sqrt()
    flow = blur(tensor, 4 * MARK_SIGMA)
    kept = torch.arange(math.ceil(share * PLAIN_SHARE * SITES)) % count
    sites = sites[plain[kept]]
    traits = tangents(tensor, sites, size), sample(broad, sites, size).T, parallel[kept]
    numbers = map(float, (radius, length, amount, lines, tiled))
    return Brush._make([*numbers, marks, size, flow, sites, *traits])


@cache
def plain_brush(radius: float, length: float, bristles: float, scatter: float) -> Brush:
    """Make a brush by rule. `bristles` is the contrast of its streaks, `scatter` of its colours."""
    random, side, count = stream(0, "lay-in brush"), 256, 512

    def noise(channels: int, *cells: int) -> Tensor:
        return resize(torch.randn(1, channels, *cells, generator=random), (side, side))

    streaks, tints = noise(1, side // 2, side // 20), noise(3, 12, 12)
    tints = F.normalize(tints.lerp(tints.mean(1, keepdim=True), 0.2), dim=1)  # none stands out
    sites = torch.complex(*(side * torch.rand(2, count, generator=random)))
    sheet = bristles * streaks + scatter * tints, (side, side), flow_of(noise(1, 4, 4), 8)
    traits = (
        torch.ones_like(sites),
        torch.full((count, 3), 0.5),
        torch.rand(count, generator=random),
    )
    return Brush(radius, length, 1, 0, 0, *sheet, sites, *traits)


def opaque_sites(painting: Tensor, size: Size) -> Tensor:
    """Draw places at random, away from the painting's border and from what is transparent."""
    opaque = resize(painting[:, 3:].prod(1, keepdim=True), size, "bilinear")
    inner = blur(F.pad(opaque, [1] * 4), 2 * MARK_SIGMA)[..., 1:-1, 1:-1]
    chances = (inner / inner.max()).flatten() ** 16
    drawn = torch.multinomial(chances, SITES, True, generator=stream(0, "sites"))
    return torch.complex(drawn % size[1] + 0.5, drawn // size[1] + 0.5)
