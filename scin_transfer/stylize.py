"""One pass: SCIN at each scale of a picture, and our post-processing at the first."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.dino import Dino
from ..backbones.store import DINO, ModelStore
from ..backbones.vgg import Vgg
from ..imaging.colour.transfer import boost_low_contrast, sample_pixels, tone_quantiles
from ..imaging.controls import Controls
from ..imaging.filters import value_noise
from ..imaging.references import Style, cache_key, limit_chroma, sample_at
from ..imaging.sizes import Size, mean_side, resize, size_of
from ..imaging.tiles import Box, boxes, sample_patches, stitch
from ..pipeline.core import Pipeline
from ..pipeline.frame import Frame
from ..pipeline.guides import flat_mask, preserve_weight, remove_detail, restore_detail
from ..pipeline.multiscale import coarse_to_fine, most_pixels, scales
from ..runtime.progress import Progress, ticker
from ..runtime.seeds import stream
from .network.code import StyleCode, mix_codes
from .network.normalisation import Statistics
from .network.scin import SIDE_MULTIPLE, Scin
from .postprocess.flat_regions import overlap_add, smooth_flat_regions, texture_patches
from .postprocess.luminance_target import PRINT_BLEND, luminance_target, posterisation
from .postprocess.semantic_colour import Matcher, match_skin
from .settings import Stylizing

MAX_CODES = 16
OVERLAP = 128
OUTSIDE = 0.03  # what lies outside a region counts a little, or a tiny one would have no statistics
STROKE_JITTER, TONE_JITTER = 0.012, 0.03  # of the noise that a seed adds
SHADOW = 0.25  # plain areas that are darker get fewer strokes
DETAIL_RESTORED = 0.6  # the network keeps much of the photo by itself
BYTES_PER_PIXEL = 1500


def stylizer(
    style: Style,
    network: Scin,
    vgg: Vgg,
    strength: float = Stylizing.strength,
    controls: Controls = Controls(),
    *,
    dino: Dino | None = None,
    **settings: Any,
) -> Pipeline:
    """Build the pipeline of one pass, with `Stylizing`'s settings. It encodes the style once.

    The models must be on one device.
    """
    chosen = Stylizing(strength=strength, **settings)
    network.check_backbone(vgg)
    needs_dino = strength and (chosen.match or controls.faces)
    dino = ModelStore.beside(vgg).get(DINO, dino) if needs_dino else None
    method = partial(ScinMethod, network=network, vgg=vgg, dino=dino, settings=chosen)
    return Pipeline.of_references(style, method, controls, dino, cost=bool(strength))


@dataclass(eq=False)
class ScinMethod:
    style: Style
    network: Scin
    vgg: Vgg
    dino: Dino | None
    settings: Stylizing
    pointwise = False

    def __post_init__(self) -> None:
        self.strength, self.seed = self.settings.strength, self.settings.seed
        self.models, self.amount = (self.network, self.vgg), min(1, self.strength)
        self.matcher = Matcher(self.style, self.dino, self.settings.match, self.seed)
        self.encoded = lru_cache(MAX_CODES)(self._encoded)

    def working_memory(self, size: Size, controls: Controls) -> int:
        return BYTES_PER_PIXEL * most_pixels(size, controls.stroke_size)

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        sizes = scales(size_of(frame.picture), frame.controls.stroke_size)
        passes = [len(_boxes(size, tile)) for size in sizes]
        tick = ticker(progress, sum(passes) + passes[0] * (self.strength < 1))
        small = resize(frame.picture, sizes[0])
        flatness, lit = flat_mask(small), (small.mean(1, keepdim=True) / SHADOW).clamp(0, 1)

        def paint(scale: int, picture: Tensor) -> Tensor:
            size, area = size_of(picture), frame.area
            side = mean_side(size) * frame.controls.stroke_size
            code, patches, pixels, ink = self.encoded(
                *cache_key(self.style, frame.index, side), scale > 0
            )
            if area is not None:
                area = resize(area, size, "bilinear").clamp_min(OUTSIDE)
            forward = partial(self._forward, area=area, tile=tile, tick=tick)
            plain = resize(flatness, size, "bilinear")
            strokes = overlap_add(patches.to(picture), size, stream(self.seed, "ground", scale))
            strokes = strokes * resize(lit, size, "bilinear")
            if scale > 0:
                painted = torch.lerp(forward(picture, code), picture + strokes, plain)
                return torch.lerp(picture, painted, self.amount)
            painted = self._first(frame, picture, area, code, forward)
            if ink:
                drawing = luminance_target(picture, plain, frame, self.style, pixels.to(picture))
                painted = drawing.over(painted, PRINT_BLEND * self.amount * ink)
            ground = torch.lerp(
                painted, smooth_flat_regions(painted, picture, plain) + strokes, self.amount
            )
            painted = torch.lerp(
                painted, ground, plain * (1 - preserve_weight(frame.likeness, picture))
            )
            if frame.features and frame.controls.faces:
                faces = self.amount * (1 - ink) * frame.features.faces
                painted = match_skin(painted, picture, faces, pixels.to(picture))
            return restore_detail(
                painted, picture, DETAIL_RESTORED * preserve_weight(frame.likeness, picture)
            )

        painted = coarse_to_fine(frame.picture, sizes, paint, frame.likeness)
        return limit_chroma(painted, self.style, frame.index, self.amount**2)

    def _first(
        self,
        frame: Frame,
        picture: Tensor,
        area: Tensor | None,
        code: StyleCode,
        forward: Callable[..., Tensor],
    ) -> Tensor:
        """Run the network at the first scale, which decides shapes and colours."""
        residual: Tensor | float = 0
        if self.strength != 1:
            # Strength moves the style from the picture's own to the reference's. What the
            # network loses of a picture in its own style is given back, so 0 is the input.
            own = self._encode(sample_at(picture, mean_side(size_of(picture))).picture, area)
            code = mix_codes([own, code], [1 - self.strength, self.strength])
            if self.strength < 1:
                residual = (1 - self.strength) * (picture - forward(picture, own))
        shapes = torch.lerp(picture, remove_detail(picture, frame.likeness), self.amount)
        if self.seed:  # 0 adds nothing that could shimmer in a video
            free = self.amount * (1 - preserve_weight(frame.likeness, picture))
            shapes = shapes + free * STROKE_JITTER * value_noise(
                picture, 5, stream(self.seed, "strokes")
            )
            residual = residual + free * TONE_JITTER * value_noise(
                picture, 80, stream(self.seed, "tones")
            )
        painted = forward(shapes, code) + residual
        painted = painted + self.amount * self.matcher.shift(frame, picture, painted)
        return self.network.match_tones(painted, area, code.affine["tones"].to(picture))

    @property
    def _device(self) -> torch.device:
        return next(self.network.parameters()).device

    def _encode(self, picture: Tensor, visible: Tensor | None) -> StyleCode:
        picture = picture.to(self._device)
        code = self.network.encode_style(self.vgg, picture, visible)
        return StyleCode(code.memories, code.affine | {"tones": tone_quantiles(picture, visible)})

    def _encoded(
        self, index: int, side: float, sharp: bool
    ) -> tuple[StyleCode, Tensor, Tensor, float]:
        """Encode the style, and take its texture patches, its pixels and its `posterisation`."""
        samples = [
            boost_low_contrast(*reference.sample(index, side, sharp)) for reference in self.style
        ]
        weights = [reference.weight for reference in self.style]
        code = mix_codes([self._encode(*sample) for sample in samples], weights)
        pixels = sample_pixels(samples, weights)
        patches = texture_patches(samples, weights).to(self._device)
        return code, patches, pixels.to(self._device), float(posterisation(pixels))

    def _forward(
        self,
        picture: Tensor,
        code: StyleCode,
        area: Tensor | None,
        tile: int,
        tick: Callable[[Tensor], None],
    ) -> Tensor:
        """Run the network on tiles that share their statistics, and so show no seam."""
        height, width = size = size_of(picture)
        margins = (0, -width % SIDE_MULTIPLE, 0, -height % SIDE_MULTIPLE)
        if any(margins):
            area = F.pad(torch.ones(1, 1, *size) if area is None else area, margins)
            picture = F.pad(picture, margins, mode="replicate")

        def run(part: Tensor) -> Tensor:
            content = self.network.read_content(self.vgg, part.to(self._device))
            return self.network(*content, code, statistics).clamp(0, 1).to(part)

        def painted(box: Box) -> Tensor:
            shown[box] = part = run(picture[box])
            tick(shown[..., :height, :width])
            return part

        tiles, statistics, shown = _boxes(size_of(picture), tile), Statistics(area), picture.clone()
        if len(tiles) > 1:
            sample = sample_patches(picture, area, tile)
            statistics = Statistics(sample.visible)
            run(sample.picture)
        return stitch(tiles, map(painted, tiles))[..., :height, :width]


def _boxes(size: Size, tile: int) -> list[Box]:
    return boxes(size, tile, min(OVERLAP, tile // 4), SIDE_MULTIPLE)
