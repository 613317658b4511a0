"""One pass of the starter or of the paper's network, which read no likeness and no seed."""

import torch
from torch import Tensor

from ...imaging.colour.transfer import sample_pixels, tone_quantiles
from ...imaging.filters import value_noise
from ...imaging.references import cached
from ...imaging.sizes import resize, size_of
from ...pipeline.guides import flat_mask, preserve_weight, remove_detail, restore_detail
from ...pipeline.multiscale import scales
from ...pipeline.stages import Frame
from ...runtime.devices import device_of
from ...runtime.seeds import stream
from ..flat_regions import overlap_add, smooth_flat_regions, texture_patches
from ..luminance_target import PRINT_BLEND, luminance_target, posterisation
from ..method import MAX_CODES, Forward, ScinMethod
from ..network.code import StyleCode
from ..network.scin import Scin
from ..semantic_colour import LIKELY, match_skin

STROKE_JITTER, TONE_JITTER = 0.012, 0.03  # of the noise that a seed adds
SHADOW = 0.25  # plain areas that are darker get fewer strokes
DETAIL_RESTORED = 0.6  # the network keeps much of the photo by itself


class PostprocessedMethod(ScinMethod):
    network: Scin
    cosines = LIKELY

    def __post_init__(self) -> None:
        super().__post_init__()
        self.materials = cached(
            self._materials, self.style, "materials", self.network, most=MAX_CODES
        )

    def _paint(
        self,
        frame: Frame,
        picture: Tensor,
        area: Tensor | None,
        key: tuple[int, int, bool],
        scale: int,
        forward: Forward,
    ) -> Tensor:
        size, (patches, pixels, ink) = size_of(picture), self.materials(*key)
        small = resize(frame.picture, scales(size_of(frame.picture), frame.controls.stroke_size)[0])
        lit = (small.mean(1, keepdim=True) / SHADOW).clamp(0, 1)
        plain, lit = (resize(x, size, "bilinear") for x in (flat_mask(small), lit))
        strokes = lit * overlap_add(patches.to(picture), size, stream(self.seed, "ground", scale))
        if scale > 0:
            painted = forward(picture, self.code(*key)).lerp(picture + strokes, plain)
            return torch.lerp(picture, painted, self.amount)
        kept, pixels = preserve_weight(frame.likeness, picture), pixels.to(picture)
        painted = self._first(frame, picture, area, self.code(*key), forward)
        if ink:
            drawing = luminance_target(picture, plain, frame, self.style, pixels, ink)
            painted = drawing.over(painted, PRINT_BLEND * self.amount * ink)
        ground = smooth_flat_regions(painted, picture, plain) + strokes
        painted = painted.lerp(ground, self.amount * plain * (1 - kept))
        if frame.features and frame.controls.faces:
            found = frame.features.segments.small_faces.maximum(frame.features.segments.skin)
            cells = resize(found, size_of(frame.features.tokens), "bilinear")
            painted = match_skin(painted, picture, self.amount * (1 - ink) * cells, pixels)
        return restore_detail(painted, picture, DETAIL_RESTORED * kept)

    def _first(
        self, frame: Frame, picture: Tensor, area: Tensor | None, code: StyleCode, forward: Forward
    ) -> Tensor:
        code, residual = self._at_strength(picture, area, code, forward)
        shapes = torch.lerp(picture, remove_detail(picture, frame.likeness), self.amount)
        if self.seed:  # 0 adds nothing that could shimmer in a video
            free = self.amount * (1 - preserve_weight(frame.likeness, picture))
            shapes += free * STROKE_JITTER * value_noise(picture, 5, stream(self.seed, "strokes"))
            residual += free * TONE_JITTER * value_noise(picture, 80, stream(self.seed, "tones"))
        painted = forward(shapes, code) + residual
        painted = painted + self.amount * self.matcher.shift(frame, picture, painted)
        return self.network.match_tones(painted, area, code.affine["tones"].to(picture))

    def _materials(self, index: int, side: float, sharp: bool) -> tuple[Tensor, Tensor, float]:
        """Take the style's texture patches, its pixels and its `posterisation`."""
        samples, weights = self._samples(index, side, sharp), [x.weight for x in self.style]
        pixels, device = sample_pixels(samples, weights), device_of(self.network)
        patches = texture_patches(samples, weights).to(device)
        return patches, pixels.to(device), float(posterisation(pixels))

    def _encode(self, picture: Tensor, visible: Tensor | None) -> StyleCode:
        code = super()._encode(picture := picture.to(device_of(self.network)), visible)
        return StyleCode(code.memories, code.affine | {"tones": tone_quantiles(picture, visible)})

    def _inputs(self, picture: Tensor, frame: Frame) -> Tensor:
        return picture
