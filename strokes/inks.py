"""A picture in a few of the reference's own colours, with its hatching as the halftone screen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import torch
from torch import Tensor

from ..imaging.colour.palette import nearest_colours, palette_of, quantise
from ..imaging.colour.spaces import ramp
from ..imaging.controls import Controls
from ..imaging.filters import blur
from ..imaging.masks import item
from ..imaging.references import Style, cached, normalise_mix, style_index
from ..imaging.sizes import resize, scale_size, size_of
from ..pipeline.core import Pipeline
from ..pipeline.multiscale import scales
from ..pipeline.stages import Frame, Method
from ..runtime.devices import to_device
from ..runtime.progress import Progress
from ..runtime.seeds import derive_seed
from .abstraction import abstract, outlines
from .brush import mixed_brush
from .maps import stroke_maps
from .method import stroke_unit
from .painterly import Painter, contrast_of

SCREEN = 0.42  # its swing, in the gap between two inks; tones nearer to an ink are printed flat
# So that a subject stands out from its ground, the draft moves this far to the photo's own lights
# and darks, and gains this much local contrast.
PHOTO_TONES, LOCAL_CONTRAST = 0.4, 0.4
KEYLINE = 0.6  # the opacity of outlines in the darkest ink
FAINT = 0.004  # marks of less contrast are noise, and make no screen


def ink_printer(style: Style, count: int, controls: Controls, seed: int = 0) -> Pipeline:
    """Build the stage that prints a draft in `count` inks, which all regions share."""
    mix = normalise_mix(style)

    @lru_cache(2)
    def palette(index: int) -> Tensor:
        return palette_of([item(x.pictures, index) for x in mix], [x.weight for x in mix], count)

    def inks(index: int) -> Tensor:
        return palette(style_index(mix, index))

    method = partial(InkMethod, inks=inks, seed=seed)
    paint = Pipeline.of_references(style, method, controls, None, cost=1)
    paint.stages = [stage._replace(palette=inks) for stage in paint.stages]
    return paint


@dataclass(eq=False)
class InkMethod(Method):
    """Adds the screen and the keylines. The pipeline then gives each pixel its nearest ink."""

    style: Style
    inks: Callable[[int], Tensor]  # of a frame, as [N, 3] from dark to light
    seed: int

    def __post_init__(self) -> None:
        self.brush = cached(partial(mixed_brush, self.style, hatching=True), self.style, "screen")

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        size = scales(size_of(frame.picture), frame.controls.stroke_size)[0]
        draft, photo = (resize(x, size) for x in (frame.picture, frame.original))
        inks = to_device(self.inks(frame.index), draft)
        dark, light = inks[0].mean(), inks[-1].mean()
        lit = dark + (light - dark) * ramp(photo.mean(1, keepdim=True), *_tonal_range(photo))
        tones = abstract(draft + PHOTO_TONES * (lit - draft.mean(1, keepdim=True)))
        tones = tones + LOCAL_CONTRAST * (blur(tones, 1) - blur(tones, 10)).mean(1, keepdim=True)
        pair = nearest_colours(tones, inks, 2).sort(2).values
        gap = (inks[pair[..., 1]] - inks[pair[..., 0]]).movedim(2, 0)[None]
        tones = tones + SCREEN * self._screen(frame, draft, photo) * gap
        tones = tones.lerp(inks[0, :, None, None], KEYLINE * outlines(abstract(photo, rounds=1)))
        # Antialiased, the edges between inks keep their places when they are enlarged or warped.
        screened = quantise(resize(tones, scale_size(size, 2)), inks)
        screened = resize(screened, size_of(frame.picture), "bilinear")
        progress(1, 1, screened)
        return screened

    def _screen(self, frame: Frame, draft: Tensor, photo: Tensor) -> Tensor:
        """Lay the reference's hatching along the photo's forms, spread evenly from -1 to 1."""
        unit = stroke_unit(size_of(draft), frame.controls, self.style)
        index, seed = style_index(self.style, frame.index), derive_seed(self.seed, "inks")
        brush = self.brush(index, max(1, round(unit))).near(draft)._replace(amount=0)
        maps = stroke_maps(frame, photo)
        painter = Painter(brush, unit, photo, maps.care, torch.ones_like(maps.care), seed)
        marks = abstract(painter.paint(draft, contrast_of(draft)) - draft).mean(1, keepdim=True)
        marks = blur(marks, 0.8) - blur(marks, 3)
        contrast = blur(marks.square(), 5).sqrt()
        ranks = (marks / (contrast + FAINT)).flatten().argsort().argsort().view_as(marks)
        shown = ramp(contrast, 0, FAINT) * resize(maps.texture, size_of(marks), "bilinear")
        if maps.skin is not None:  # is printed in flat planes
            shown = shown * (1 - resize(maps.skin, size_of(marks), "bilinear"))
        return shown * (2 * ranks / ranks.numel() - 1)


def _tonal_range(photo: Tensor) -> tuple[Tensor, Tensor]:
    """Find the tones that become solid ink and bare paper."""
    deviation, mean = torch.std_mean(photo.mean(1), correction=0)
    return mean - 1.3 * deviation - 0.05, mean + 0.9 * deviation + 0.05
