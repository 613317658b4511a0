"""Pictures of any size in, the same pictures in a reference's style out, by one forward pass."""

from collections.abc import Callable, Collection
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.vgg import Vgg
from ..imaging.controls import Controls
from ..imaging.pipeline import Frame, Layer, Pipeline, Stage
from ..imaging.references import Style, by_region, cache_key, in_colours_of, sample_at
from ..imaging.scales import coarse_to_fine, most_pixels, scales
from ..imaging.sizes import Size, mean_side, resize, size_of
from ..imaging.tiles import Box, boxes, sample_patches, stitch
from ..runtime.errors import require_range
from ..runtime.progress import Progress, ticker
from .code import StyleCode, mixed
from .network import SIDE_MULTIPLE, Scin
from .normalisation import Statistics
from .toning import tones

MAX_STRENGTH = 1.5
MOST_CODES = 16
OVERLAP = 128
OUTSIDE = 0.03  # what lies outside a region counts a little, or a tiny one would have no statistics
BYTES_PER_PIXEL = 1500


def stylizer(
    style: Style,
    network: Scin,
    vgg: Vgg,
    strength: float = 1.0,
    controls: Controls = Controls(),
    without: Collection[str] = (),
) -> Pipeline:
    """A function from pictures to stylized ones. It encodes the style once, however often called.

    Both models must be on one device. `without` switches parts of the network off.
    """
    require_range("strength", strength, 0, MAX_STRENGTH)
    network.check_backbone(vgg)
    layers = [
        Layer(ScinMethod(mix, network, vgg, strength, without), region, weight)
        for mix, region, weight in by_region(style)
    ]
    batches = [("styles", reference.pictures) for reference in style]
    return Pipeline([Stage(layers if strength else [])], controls, batches)


class ScinMethod:
    def __init__(
        self, style: Style, network: Scin, vgg: Vgg, strength: float, without: Collection[str]
    ) -> None:
        self.style, self.network, self.vgg = style, network, vgg
        self.strength, self.without, self.models = strength, without, (network, vgg)
        self.codes: dict[tuple[int, int, bool], StyleCode] = {}

    def working_memory(self, size: Size, controls: Controls) -> int:
        return BYTES_PER_PIXEL * most_pixels(size, controls.stroke_size)

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        sizes = scales(size_of(frame.picture), frame.controls.stroke_size)
        passes = [len(_boxes(size, tile)) for size in sizes]
        tick = ticker(progress, sum(passes) + passes[0] * (self.strength < 1))

        def paint(scale: int, picture: Tensor) -> Tensor:
            side, area = mean_side(size_of(picture)), frame.area
            code = self._code(frame.index, side * frame.controls.stroke_size, sharp=scale > 0)
            if area is not None:
                area = resize(area, size_of(picture), "bilinear").clamp_min(OUTSIDE)
            forward = partial(self._forward, picture, area, tile=tile, tick=tick)
            if scale > 0:
                return torch.lerp(picture, forward(code), min(1, self.strength))
            lost: Tensor | float = 0
            if self.strength != 1:
                # Strength moves the style from the picture's own to the reference's. What the
                # network loses of a picture in its own style is given back, so 0 is the input.
                own = self._encode(sample_at(picture, side).picture, area)
                code = mixed([own, code], [1 - self.strength, self.strength])
                if self.strength < 1:
                    lost = (1 - self.strength) * (picture - forward(own))
            return self.network.toned(forward(code) + lost, area, code.affine["tones"].to(picture))

        painted = coarse_to_fine(frame.picture, sizes, paint)
        return in_colours_of(painted, self.style, frame.index, min(1, self.strength) ** 2)

    @property
    def _device(self) -> torch.device:
        return next(self.network.parameters()).device

    def _encode(self, picture: Tensor, visible: Tensor | None) -> StyleCode:
        picture = picture.to(self._device)
        code = self.network.encode_style(self.vgg, picture, visible, self.without)
        return StyleCode(code.memories, code.affine | {"tones": tones(picture, visible)})

    def _code(self, index: int, side: float, sharp: bool) -> StyleCode:
        key = cache_key(self.style, index, side, sharp)
        if key not in self.codes:
            if len(self.codes) == MOST_CODES:
                self.codes.clear()
            codes = [self._encode(*reference.sample(*key)) for reference in self.style]
            self.codes[key] = mixed(codes, [reference.weight for reference in self.style])
        return self.codes[key]

    def _forward(
        self,
        picture: Tensor,
        area: Tensor | None,
        code: StyleCode,
        tile: int,
        tick: Callable[[Tensor], None],
    ) -> Tensor:
        """The network on tiles that share their statistics, and so show no seam."""
        height, width = size = size_of(picture)
        margins = (0, -width % SIDE_MULTIPLE, 0, -height % SIDE_MULTIPLE)
        if any(margins):
            area = F.pad(torch.ones(1, 1, *size) if area is None else area, margins)
            picture = F.pad(picture, margins, mode="replicate")

        def run(part: Tensor) -> Tensor:
            content = self.network.read_content(self.vgg, part.to(self._device))
            return self.network(*content, code, statistics).clamp(0, 1).to(part)

        def painted(box: Box) -> Tensor:
            tick(part := run(picture[box]))
            return part

        tiles, statistics = _boxes(size, tile), Statistics(area)
        if len(tiles) > 1:
            sample = sample_patches(picture, area, tile)
            statistics = Statistics(sample.visible)
            run(sample.picture)
        return stitch(tiles, map(painted, tiles))[..., :height, :width]


def _boxes(size: Size, tile: int) -> list[Box]:
    return boxes(size, tile, min(OVERLAP, tile // 4), SIDE_MULTIPLE)
