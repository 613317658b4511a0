"""Painterly rendering (Hertzmann 1998): layers of strokes, from the broadest brush to the finest.

A finer brush paints only where the canvas is still far from the reference image. The strokes are
flat, until each is given the marks of a place in the painting.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..imaging.colour.spaces import ramp
from ..imaging.filters import blur
from ..imaging.sizes import mean_side, resize, shrink, size_of
from ..runtime.devices import to_device
from .brush import Brush
from .canvas import Canvas, Strokes, jittered_grid
from .orientation import (
    coherence,
    curvatures,
    pixel_strips,
    sample,
    smooth_along,
    structure_tensor,
    tangents,
)

THRESHOLDS = 0, 0.24, 0.32, 0.42  # the error that calls for each brush, in the picture's contrasts
SWEEPS = 6.5, 4  # for each width of a stroke's length, with the first brush and with the others
MIN_RADIUS = 1.0  # px
FAINT = 2e-4  # the energy of edges below which the painting's own directions take over
CANDIDATES = 32  # sites of the painting, of which a stroke is cut from the nearest in colour
COHERENT = 0.025  # the squared distance in colour that a site with parallel marks makes up for
TINT, MAX_TINT = 0.3, 0.12  # how far a stroke moves to its site's colour, and from how far
MARK_GAIN = 1.2  # makes up for interpolation, and for leaving out the painting's outlines
SHARP, MAX_SQUEEZE = 1.8, 5  # enlargements of the painting
CONTOUR = 0.65, 1.5  # how far an edge stands out from those around it, to be redrawn as a line
LINE_OPACITY, SHARPEN = 0.7, 1.0  # of those lines, and of their unsharp masking
CALM = 0.6  # the share of the marks that is left out beside them
RESTORED = 0.7  # of the shading that flat strokes lose, so that faint subjects do not sink


@dataclass(eq=False)
class Painter:
    """Paints one picture. Its maps `care` and `texture` may be of any size."""

    brush: Brush
    unit: float  # the picture's pixels to one of the brush's
    photo: Tensor  # gives the directions and the contours
    care: Tensor  # multiplies the error, and so calls for finer brushes
    texture: Tensor  # how much of the painting's marks shows
    random: torch.Generator

    def __post_init__(self) -> None:
        self.size = size_of(self.photo)
        edges = structure_tensor(shrink(self.photo, mean_side(self.size) / self.unit))
        flow = resize(to_device(self.brush.flow, edges), size_of(edges), "bilinear")
        self.edges, self.surround = blur(edges, 1.3), blur(edges, 12)
        self.contours = self._find_contours()
        calm = (1.5 * blur(self.contours, 2)).clamp(max=CALM)
        self.texture = resize(self.texture, size_of(calm), "bilinear") * (1 - calm)
        self.field = blur(edges, 5) + 0.3 * (self.edges + self.surround) + FAINT * flow

    def paint(self, reference: Tensor, tick: Callable[[Tensor], None]) -> Tensor:
        """Paint `reference`, and call `tick` after each of the brushes."""
        reference = smooth_along(reference, self.edges, self.care.clamp_min(1) ** -2)
        broadest, layers = max(MIN_RADIUS, self.unit * self.brush.radius), []
        canvas = Canvas(blur(reference, broadest / 4), reference, broadest * self.brush.length)
        reference = canvas.reference  # so that a print is held once
        contrast = reference.mean(1).std(correction=0).clamp(0.08, 0.2)
        for number, threshold in enumerate(THRESHOLDS):
            radius = max(MIN_RADIUS, broadest / 2**number)
            layers.append(self._paint_layer(canvas, radius, threshold * contrast, number > 0))
            tick(canvas.colours)
        strokes = Strokes(*map(torch.cat, zip(*layers, strict=True)))
        painted = blur(reference - canvas.colours, 1.5 * max(self.unit, 0.4))
        painted *= resize(RESTORED * self.care.clamp(max=1) ** 2, self.size, "bilinear")
        painted += canvas.colours
        self._add_marks(painted, strokes.select(strokes.depths.argsort()), canvas.depths)
        lines = blur(reference, 1.2).lerp_(reference, 1 + SHARPEN)
        return painted.lerp_(lines, LINE_OPACITY * resize(self.contours, self.size, "bilinear"))

    def _paint_layer(
        self, canvas: Canvas, radius: float, threshold: Tensor, finer: bool
    ) -> Strokes:
        size, length, like = self.size, radius * self.brush.length, canvas.colours
        sweeps = math.ceil(SWEEPS[finer] * self.brush.length)
        grid = jittered_grid(size, length, sweeps, self.random, like)
        wanted = blur(canvas.reference, 0.2 * radius + 0.1)
        error = blur((canvas.colours - wanted).abs_().mean(1, keepdim=True), 0.5 * radius)
        error = (sample(error, grid.centres, size) * sample(self.care, grid.centres, size))[0]
        (chosen,) = (~(error < threshold)).nonzero(as_tuple=True)  # NaN is passed on
        # Each place has its own chances, so that one stroke more or less changes no other.
        chances = to_device(torch.rand(5, len(error), generator=self.random), like)[:, chosen]
        centres, lengths = grid.centres[chosen], length * (0.7 + 0.3 * chances[0])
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
            canvas.count + 1 + chances[3].argsort().argsort().float(),
        )
        canvas.draw(strokes, grid, chosen)
        return strokes

    def _choose_sites(self, colours: Tensor, chances: Tensor) -> Tensor:
        """Choose for each stroke a site of the painting, near its colour and with clear marks."""
        brush, run = self.brush, torch.arange(CANDIDATES, device=colours.device)
        options = ((chances[:, None] * len(brush.sites)).long() + run) % len(brush.sites)
        distances = (brush.colours[options] - colours[:, None]).square_().sum(2)
        costs = distances - COHERENT * brush.coherences[options]
        return options.gather(1, costs.argmin(1, keepdim=True))[:, 0]

    def _add_marks(self, painted: Tensor, strokes: Strokes, depths: Tensor) -> None:
        """Map the painting as a texture onto the stroke that lies on top at each pixel."""
        brush = self.brush
        # Enlarged marks are blurred, so they are laid again, squeezed into sharp streaks.
        enlarged = self.unit / brush.resolution
        squeezes = [1, min(enlarged, MAX_SQUEEZE)] if enlarged > SHARP else [1]
        tints = TINT * (brush.colours[strokes.sites] - strokes.colours).clamp(-MAX_TINT, MAX_TINT)
        gains = (strokes.radii / (self.unit * brush.radius)).clamp(max=1) ** 0.25
        gains *= MARK_GAIN / len(squeezes) ** 0.7
        gains *= (0.4 + 2.4 * strokes.colours.mean(1)).clamp(max=1)  # shadows are painted thinly
        for rows, places in pixel_strips(painted):
            owner = (depths[rows].long() - 1).clamp_min(0)
            own = strokes.select(owner)
            origin, tangent = brush.sites[own.sites], brush.tangents[own.sites]
            offsets = places - own.centres
            along, across = (x / self.unit for x in own.local(offsets.real, offsets.imag))
            texture = sample(self.texture, places, self.size) * (depths[rows] > 0)
            change = tints[owner].movedim(2, 0) * texture.sqrt()
            for squeeze in squeezes:
                cut = origin + torch.complex(along, squeeze * across) * tangent
                change += sample(brush.marks, cut, brush.size, "bicubic") * (gains[owner] * texture)
            painted[0, :, rows] += change

    def _find_contours(self) -> Tensor:
        """Find the photo's outlines, thin lines and lettering: edges that stand out."""
        salience = coherence(self.edges) * self.edges[:, 2:] / (self.surround[:, 2:] + 4e-5)
        care = resize(self.care, size_of(salience), "bilinear").clamp(max=1)
        return ramp(salience.relu().sqrt() * care, *CONTOUR)
