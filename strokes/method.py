"""The stroke stage repaints the draft of the stage before it, at the first scale."""

from dataclasses import dataclass
from functools import partial

from torch import Tensor

from ..imaging.colour.transfer import colour_range
from ..imaging.controls import Controls
from ..imaging.filters import blur, cross_fade, guided_blur
from ..imaging.references import Style, cached, limit_chroma, mean_scale, style_index
from ..imaging.sizes import STROKE_SIDE, Size, mean_side, resize, size_of
from ..pipeline.core import Pipeline
from ..pipeline.guides import restore_detail
from ..pipeline.multiscale import scales
from ..pipeline.stages import Frame, Method, Warped
from ..runtime.devices import to_device
from ..runtime.progress import Progress
from ..runtime.seeds import derive_seed
from .abstraction import abstract, outlines, remove_halos
from .brush import MARK_SIGMA, Brush, mixed_brush
from .maps import StrokeMaps, stroke_maps
from .painterly import Painter, contrast_of
from .sitter import darken_hair, relight_skin

CLEAN_SKIN = 0.8  # the share of skin that comes from the photo, and not the draft, if brushed
WASHED = 0.75  # the share of a backdrop's texture that goes, since it holds the painting's shapes
DETAIL = 0.45  # of the photo's, under a smooth painting, where the network melts small things
OUTLINE_OPACITY = 0.8
CARRIED = 0.8  # the share of a key's strokes that comes from the key before


def stroke_renderer(style: Style, amount: float, controls: Controls, seed: int = 0) -> Pipeline:
    """Build the stage that repaints a draft in strokes, which show by `amount`."""
    method = partial(StrokeMethod, amount=amount, seed=seed)
    return Pipeline.of_references(style, method, controls, None, cost=bool(amount))


@dataclass(eq=False)
class StrokeMethod(Method):
    style: Style
    amount: float
    seed: int

    def __post_init__(self) -> None:
        self.brush = cached(partial(mixed_brush, self.style), self.style, "brush")

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        size = scales(size_of(frame.picture), frame.controls.stroke_size)[-1]
        unit = stroke_unit(size, frame.controls, self.style)
        draft, photo = (resize(x, size) for x in (frame.picture, frame.original))
        index = style_index(self.style, frame.index)
        brush = self.brush(index, max(1, round(unit))).near(draft)
        maps, seed = stroke_maps(frame, photo), derive_seed(self.seed, "brushwork")
        reference = _reference_image(draft, photo, maps, brush)
        painter = Painter(brush, unit, photo, maps.care, maps.texture, seed)
        painted = painter.paint(reference, contrast_of(reference))
        painted = limit_chroma(painted.clamp_(0, 1), self.style, frame.index)
        amount = self.amount * (1 - brush.tiled)
        painted = carry_strokes(draft.lerp(painted, amount), frame.previous, amount, unit)
        painted = frame.picture + resize(painted - draft, size_of(frame.picture))
        progress(1, 1, painted.clamp(0, 1))
        return painted


def _reference_image(draft: Tensor, photo: Tensor, maps: StrokeMaps, brush: Brush) -> Tensor:
    """Make what the strokes copy: the draft, with the photo's detail, skin and outlines."""
    enlarge = partial(resize, size=size_of(draft), mode="bilinear")
    smooth = (1 - brush.amount) * (1 - brush.lines)
    restored = maps.lettering.maximum(DETAIL * smooth * maps.care.clamp(max=1) ** 2)
    reference = remove_halos(restore_detail(draft, photo, enlarge(restored)), photo)
    wash = guided_blur(reference, photo.mean(1, keepdim=True), 8, 0.03)
    reference = reference.lerp(wash, WASHED * maps.flat)
    if maps.hair is not None:
        reference = darken_hair(reference, photo, enlarge(maps.hair), brush)
    if maps.skin is not None:
        clean = CLEAN_SKIN * (1 + brush.amount) / 2 * enlarge(maps.skin)
        reference = reference.lerp(relight_skin(photo, draft, maps.skin, brush), clean)
    if brush.lines:
        ink, _ = colour_range(draft)
        drawn = OUTLINE_OPACITY * brush.lines * outlines(photo, enlarge(maps.care))
        reference = reference.lerp(reference.minimum(ink), drawn)
    return abstract(reference, enlarge(1 / maps.care)[0, 0], rounds=1)


def stroke_unit(size: Size, controls: Controls, style: Style) -> float:
    """Return the pixels of a picture of `size` to one of its brush's."""
    return mean_side(size) * controls.stroke_size * mean_scale(style) / STROKE_SIDE


def carry_strokes(painted: Tensor, previous: Warped | None, amount: float, unit: float) -> Tensor:
    """Give a clip's key the last key's strokes, where they were tracked, in its own colours."""
    if previous is None:
        return painted
    before, confidence = (to_device(resize(x, size_of(painted)), painted) for x in previous)
    before = before + blur(painted - before, MARK_SIGMA * unit)
    return cross_fade(painted, before, amount * CARRIED * confidence.clamp(0, 1), renew=True)
