"""Painterly rendering (Hertzmann 1998): layers of strokes, from the broadest brush to the finest.

A finer brush paints only where the canvas is still far from the reference image. The strokes are
flat, until each is given the marks of a place in the painting.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.colour.spaces import ramp
from ..imaging.filters import blur
from ..imaging.orientation import (
    coherence,
    curvatures,
    pixel_centres,
    sample,
    structure_tensor,
    tangents,
)
from ..imaging.sizes import mean_side, resize, shrink, size_of
from ..runtime.seeds import derive_seed
from .brush import Brush
from .canvas import Canvas, Strokes, jittered_grid

THRESHOLDS = 0, 0.24, 0.32, 0.42  # the error that calls for each brush, in the picture's contrasts
SWEEPS = 6.5, 4  # for each width of a stroke's length, with the first brush and with the others
MIN_RADIUS = 1.0  # px
FAINT = 2e-4  # the energy of edges below which the painting's own directions take over
CANDIDATES = 32  # sites of the painting, of which a stroke is cut from the nearest in colour
COHERENT = 0.025  # the squared distance in colour that a site with parallel marks makes up for
TINT, MAX_TINT = 0.3, 0.12  # how far a stroke moves to its site's colour, and from how far
MARK_GAIN = 1.2  # makes up for interpolation, and for leaving out the painting's outlines
CONTOUR = 0.65, 1.5  # how far an edge stands out from those around it, to be redrawn as a line
LINE_OPACITY = 0.85  # of those lines
CALM = 0.7  # the share of the marks that is left out beside them
GRAIN, MAX_GRAIN = 2, 0.025  # of the painting's canvas or paper, which shows through all paint
RESTORED = 0.7  # of the shading that flat strokes lose, so that faint subjects do not sink


def contrast_of(picture: Tensor) -> Tensor:
    return picture.mean(1).std(correction=0).clamp(0.08, 0.2)


@dataclass(eq=False)
class Painter:
    """Paints one picture, or one tile of it. Its maps `care` and `texture` may be of any size."""

    brush: Brush
    unit: float  # the picture's pixels to one of the brush's
    guide: Tensor  # a picture, which gives the directions and the contours
    care: Tensor  # multiplies the error, and so calls for finer brushes
    texture: Tensor  # how much of the painting's marks shows
    seed: int
    origin: tuple[int, int] = (0, 0)  # x and y of a tile; tiles that overlap lay the same strokes
    outlined: Tensor | float = 1  # a map [1, 1, H, W] of where contours are redrawn

    def __post_init__(self) -> None:
        self.size = size_of(self.guide)
        edges = structure_tensor(shrink(self.guide, mean_side(self.size) / self.unit))
        flow = resize(self.brush.flow, size_of(edges), "bilinear")
        fine, surround = blur(edges, 1.3), blur(edges, 12)
        salience = (coherence(fine) * fine[:, 2:] / (surround[:, 2:] + 4e-5)).relu().sqrt()
        care = resize(self.care, size_of(edges), "bilinear").clamp(max=1)
        self.contours = self.outlined * ramp(salience * care, *CONTOUR)
        calm = (1.5 * blur(self.contours, 2)).clamp(max=CALM)
        self.marked = resize(self.texture, size_of(calm), "bilinear") * (1 - calm)
        self.field = blur(edges, 5) + 0.3 * (fine + surround) + FAINT * flow

    def paint(self, reference: Tensor, contrast: Tensor) -> Tensor:
        """Paint `reference`. `contrast` is the `contrast_of` the whole picture."""
        broadest, amount = max(MIN_RADIUS, self.unit * self.brush.radius), self.brush.amount
        canvas = Canvas(blur(reference, broadest / 4), reference, broadest * self.brush.length)
        layers = [
            self._paint_layer(canvas, number, max(MIN_RADIUS, broadest / 2**number), x * contrast)
            for number, x in enumerate(THRESHOLDS if amount else THRESHOLDS[:1])
        ]
        lost = blur(reference - canvas.colours, 1.5 * max(self.unit, 0.4))
        restored = resize(RESTORED * self.care.clamp(max=1) ** 2, self.size, "bilinear")
        painted = reference.lerp(canvas.colours + restored * lost, amount)
        strokes = Strokes(*map(torch.cat, zip(*layers, strict=True)))
        marks, grain = self._marks(strokes.select(strokes.depths.argsort()), canvas.depths)
        contours = LINE_OPACITY * resize(self.contours, self.size, "bilinear")
        grain *= resize(self.texture.square(), self.size, "bilinear")
        return painted.add_(marks).lerp_(reference, contours).add_(grain)

    def _paint_layer(
        self, canvas: Canvas, number: int, radius: float, threshold: Tensor
    ) -> Strokes:
        size, length = self.size, radius * self.brush.length
        sweeps = math.ceil(SWEEPS[number > 0] * self.brush.length)
        seed = derive_seed(self.seed, number)
        grid = jittered_grid(size, self.origin, length, sweeps, seed, canvas.colours.device)
        wanted = blur(canvas.reference, 0.2 * radius + 0.1)
        error = blur((canvas.colours - wanted).abs_().mean(1, keepdim=True), 0.5 * radius)
        error = (sample(error, grid.centres, size) * sample(self.care, grid.centres, size))[0]
        (chosen,) = (~(error < threshold)).nonzero(as_tuple=True)  # NaN is passed on
        centres, chances = grid.centres[chosen], grid.chances(chosen, 5)
        lengths = length * (0.7 + 0.3 * chances[0])
        along, turns = tangents(self.field, centres, size), 0.25 * (chances[1] - 0.5)
        colours = sample(wanted, centres, size).T
        strokes = Strokes(
            centres,
            along * torch.complex(turns.cos(), turns.sin()),
            curvatures(self.field, centres, along * lengths / 2, size) / (lengths / 2),
            lengths,
            radius * (0.6 + 0.4 * chances[2]),
            colours,
            self._choose_sites(colours, chances[4]),
            canvas.count + 1 + chances[3].argsort(stable=True).argsort().float(),
        )
        canvas.draw(strokes, grid, chosen)
        return strokes

    def _choose_sites(self, colours: Tensor, chances: Tensor) -> Tensor:
        """Choose for each stroke a site of the painting, near its colour and with clear marks."""
        brush, run = self.brush, torch.arange(CANDIDATES, device=colours.device)
        options = ((chances[:, None] * len(brush.sites)).long() + run) % len(brush.sites)
        distances = (brush.colours[options] - colours[:, None]).square_().sum(2)
        costs = distances - COHERENT * brush.amount * brush.coherences[options]
        return options.gather(1, costs.argmin(1, keepdim=True))[:, 0]

    def _marks(self, strokes: Strokes, depths: Tensor) -> tuple[Tensor, Tensor]:
        """Map the painting as a texture onto the stroke that lies on top at each pixel.

        Also return the grain of its ground there.
        """
        brush, owner, places = self.brush, (depths.long() - 1).clamp_min(0), pixel_centres(depths)
        tints = (brush.colours[strokes.sites] - strokes.colours).clamp(-MAX_TINT, MAX_TINT)
        gains = MARK_GAIN * (strokes.radii / (self.unit * brush.radius)).clamp(max=1) ** 0.25
        gains *= (0.4 + 2.4 * strokes.colours.mean(1)).clamp(max=1)  # shadows are painted thinly
        own = strokes.select(owner)
        offsets = places - own.centres
        local = torch.complex(*own.local(offsets.real, offsets.imag)) / self.unit
        cut = brush.sites[own.sites] + local * brush.tangents[own.sites]
        texture = sample(self.marked, places, self.size) * (depths > 0)
        marks = sample(brush.marks, cut, brush.size, "bicubic") * (gains[owner] * texture)
        marks += (TINT * brush.amount * tints)[owner].movedim(2, 0) * texture.sqrt()
        places = brush.sites[own.sites] + offsets / self.unit  # a weave does not turn with a stroke
        ground = sample(brush.marks.mean(1, keepdim=True), places, brush.size, "nearest")[None]
        return marks, (GRAIN * (ground - blur(ground, 1))).clamp(-MAX_GRAIN, MAX_GRAIN)
