"""One pass: a network at each scale of a picture, with its colours matched by meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.dino import Dino
from ..backbones.vgg import Vgg
from ..imaging.colour.transfer import boost_low_contrast
from ..imaging.filters import blur
from ..imaging.references import Style, cache_key, cached, limit_chroma, sample_at, style_index
from ..imaging.sizes import Size, mean_side, resize, scale_size, size_of
from ..imaging.tiles import Box, Sample, boxes, sample_patches, stitch
from ..pipeline.guides import flat_mask, preserve_weight
from ..pipeline.multiscale import coarse_to_fine, scales
from ..pipeline.stages import Frame, Method
from ..runtime.devices import device_of, to_device
from ..runtime.progress import Progress, ticker
from ..runtime.seeds import stream
from ..settings.painting import Stylizing
from ..strokes.brush import mixed_brush
from .flat_regions import STROKE_SIGMA, smooth_flat_regions
from .local_colour import LocalColours
from .network.base import SIDE_MULTIPLE, StyleNetwork
from .network.code import StyleCode, mix_codes
from .network.normalisation import Statistics
from .semantic_colour import SURE, Matcher
from .studio import NOISE

MAX_CODES = 16
OVERLAP = 128
OUTSIDE = 0.03  # what lies outside a region counts a little, or a tiny one would have no statistics
LIKENESS_LIFT = 0.4  # at its own middle likeness, the studio network loses the subject of a print
COVERED_EIGHTHS = 3  # a draft is smaller by so much, under strokes that cover all of it
LEAST_DRAFT = 192  # px; in a smaller one, the network would lose the subject
Forward = Callable[[Tensor, StyleCode], Tensor]


@dataclass(eq=False)
class ScinMethod(Method):
    """Paints with the studio network, which reads the likeness and the seed itself."""

    style: Style
    network: StyleNetwork
    vgg: Vgg
    dino: Dino | None
    settings: Stylizing
    brushwork: float  # of the strokes that will repaint its result
    bytes_per_pixel = 1500
    cosines = SURE  # the network has chosen good colours, which only a sure match should overrule

    def __post_init__(self) -> None:
        self.strength, self.seed = self.settings.strength, self.settings.seed
        self.models, self.amount = (self.network, self.vgg), min(1, self.strength)
        self.matcher = Matcher(self.style, self.dino, self.settings.match, self.seed, self.cosines)
        self.local_colours = LocalColours(self.style, self.amount)
        self.code = cached(self._code, self.style, "code", *self.models, most=MAX_CODES)
        self.brush = cached(partial(mixed_brush, self.style), self.style, "brush")

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        draft, sizes = self._draft(frame)
        passes = [len(_boxes(size, tile)) for size in sizes]
        tick = ticker(progress, sum(passes) + passes[0] * (self.strength < 1))

        def paint(scale: int, picture: Tensor) -> Tensor:
            size, area = size_of(picture), frame.area
            if area is not None:
                area = resize(area, size, "bilinear").clamp_min(OUTSIDE)
            key = cache_key(self.style, frame.index, mean_side(size) * frame.controls.stroke_size)
            forward = partial(self._forward, frame=frame, area=area, tile=tile, tick=tick)
            return self._paint(frame, picture, area, (*key, scale > 0), scale, forward)

        painted = coarse_to_fine(draft, sizes, paint, frame.likeness)
        return limit_chroma(painted, self.style, frame.index, self.amount**2)

    def _draft(self, frame: Frame) -> tuple[Tensor, list[Size]]:
        """Return the picture and its scales, without the detail that strokes will cover."""
        picture, index = frame.picture, style_index(self.style, frame.index)
        sizes = scales(size_of(picture), frame.controls.stroke_size)
        covered = self.brushwork and self.brushwork * self.brush(index, 1).amount
        factor = max(1 - round(COVERED_EIGHTHS * covered) / 8, LEAST_DRAFT / mean_side(sizes[0]))
        if factor >= 1:
            return picture, sizes
        sizes = [scale_size(size, factor) for size in sizes]
        soft = resize(resize(picture, sizes[-1]), size_of(picture))
        return soft.lerp(picture, preserve_weight(frame.likeness, picture).sqrt()), sizes

    def _paint(
        self,
        frame: Frame,
        picture: Tensor,
        area: Tensor | None,
        key: tuple[int, int, bool],
        scale: int,
        forward: Forward,
    ) -> Tensor:
        """Paint one scale. The first decides shapes and colours. `key` is that of the `code`."""
        if scale > 0:
            return torch.lerp(picture, forward(picture, self.code(*key)), self.amount)
        code, residual = self._at_strength(picture, area, self.code(*key), forward)
        painted = forward(picture, code) + residual
        # The network would spread the whole palette over a clear sky, in patches.
        plain = flat_mask(picture)
        even = smooth_flat_regions(painted, picture, plain) - blur(painted, STROKE_SIGMA)
        painted = painted + self.amount * plain * even
        painted += self.local_colours.shift(frame, picture, painted, self.brush(key[0], 1).lines)
        shift = self.amount * self.matcher.shift(frame, picture, painted)
        return painted + shift - shift.mean(1, keepdim=True)  # its tones are the painting's already

    def _at_strength(
        self, picture: Tensor, area: Tensor | None, code: StyleCode, forward: Forward
    ) -> tuple[StyleCode, Tensor | float]:
        """Move the style from the picture's own to the reference's.

        Also return what the network loses of a picture in its own style, so that 0 is the input.
        """
        if self.strength == 1:
            return code, 0
        own = self._encode(sample_at(picture, mean_side(size_of(picture))).picture, area)
        lost = (1 - self.strength) * (picture - forward(picture, own)) if self.strength < 1 else 0
        return mix_codes([own, code], [1 - self.strength, self.strength]), lost

    def _samples(self, index: int, side: float, sharp: bool) -> list[Sample]:
        return [boost_low_contrast(*each.sample(index, side, sharp)) for each in self.style]

    def _code(self, index: int, side: float, sharp: bool) -> StyleCode:
        codes = [self._encode(*sample) for sample in self._samples(index, side, sharp)]
        return mix_codes(codes, [each.weight for each in self.style])

    def _encode(self, picture: Tensor, visible: Tensor | None) -> StyleCode:
        return self.network.encode_style(self.vgg, picture.to(device_of(self.network)), visible)

    def _inputs(self, picture: Tensor, frame: Frame) -> Tensor:
        likeness = resize(frame.likeness.to(picture), size_of(picture), "bilinear")
        noise = torch.randn(1, NOISE, *size_of(picture), generator=stream(self.seed, "strokes"))
        likeness = likeness + LIKENESS_LIFT * likeness * (1 - likeness)
        return torch.cat([picture, likeness, to_device(noise, picture)], dim=1)

    def _forward(
        self,
        picture: Tensor,
        code: StyleCode,
        frame: Frame,
        area: Tensor | None,
        tile: int,
        tick: Callable[[Tensor], None],
    ) -> Tensor:
        """Run the network on tiles that share their statistics, and so show no seam."""
        height, width = size = size_of(picture)
        margins = (0, -width % SIDE_MULTIPLE, 0, -height % SIDE_MULTIPLE)
        if any(margins):
            area = F.pad(torch.ones(1, 1, *size) if area is None else area, margins)
        inputs = F.pad(self._inputs(picture, frame), margins, mode="replicate")

        def run(part: Tensor) -> Tensor:
            content = self.network.read_content(self.vgg, part.to(device_of(self.network)))
            return self.network(*content, code, statistics).clamp(0, 1).to(part)

        def painted(box: Box) -> Tensor:
            shown[box] = part = run(inputs[box])
            tick(shown[..., :height, :width])
            return part

        tiles, statistics = _boxes(size_of(inputs), tile), Statistics(area)
        shown = inputs[:, :3].clone()
        if len(tiles) > 1:
            sample = sample_patches(inputs, area, tile)
            statistics = Statistics(sample.visible)
            run(sample.picture)
        return stitch(tiles, map(painted, tiles))[..., :height, :width]


def _boxes(size: Size, tile: int) -> list[Box]:
    return boxes(size, tile, min(OVERLAP, tile // 4), SIDE_MULTIPLE)
