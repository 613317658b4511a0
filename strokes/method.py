"""The stroke stage repaints the draft of the stage before it."""

from dataclasses import dataclass
from functools import lru_cache, partial

from torch import Tensor

from ..imaging.controls import DEFAULT_LIKENESS, Controls
from ..imaging.filters import blur, cross_fade
from ..imaging.references import Style, cache_key, limit_chroma
from ..imaging.sizes import STROKE_SIDE, Size, mean_side, resize, size_of
from ..pipeline.core import Pipeline
from ..pipeline.frame import Frame, Warped
from ..pipeline.guides import flat_mask, preserve_weight
from ..pipeline.multiscale import most_pixels, scales
from ..runtime.devices import to_device
from ..runtime.progress import Progress, ticker
from ..runtime.seeds import stream
from ..runtime.settings import Checked, setting
from .brush import MARK_SIGMA, Brush, mixed_brush
from .painterly import THRESHOLDS, Painter
from .skin import relight_skin, skin_mask

CARE_RANGE = 8  # the ratio of the errors that are let pass at a likeness of 0 and of 1
CLEAN_SKIN = 0.8  # the share of skin that comes from the photo, and not from the draft
# The share of the marks that shows on a backdrop, on skin, and at full likeness.
FLAT_TEXTURE, SKIN_TEXTURE, KEPT_TEXTURE = 0.65, 0.55, 0.4
CARRIED = 0.8  # the share of a key's strokes that comes from the key before
MAX_ZOOM = 4  # of the painting's marks; a reference is held at no higher resolution
BYTES_PER_PIXEL = 400


@dataclass(frozen=True, kw_only=True, eq=False)
class Brushing(Checked):
    brushwork: float = setting(
        1.0, "Without refine: how much the painting's strokes show. 0 gives SCIN's picture.", 0, 1
    )


def stroke_renderer(style: Style, amount: float, controls: Controls, seed: int = 0) -> Pipeline:
    """Build the stage that repaints a draft in strokes, which show by `amount`."""
    method = partial(StrokeMethod, amount=amount, seed=seed)
    return Pipeline.of_references(style, method, controls, None, cost=bool(amount))


@dataclass(eq=False)
class StrokeMethod:
    style: Style
    amount: float
    seed: int
    pointwise = False
    models = ()

    def __post_init__(self) -> None:
        self.brush = lru_cache(2)(partial(mixed_brush, self.style))
        self.scale = sum(each.weight * each.scale for each in self.style)

    def working_memory(self, size: Size, controls: Controls) -> int:
        return BYTES_PER_PIXEL * most_pixels(size, controls.stroke_size)

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        size = scales(size_of(frame.picture), frame.controls.stroke_size)[-1]
        unit = mean_side(size) * frame.controls.stroke_size * self.scale / STROKE_SIDE
        index = cache_key(self.style, frame.index, 0, False)[0]
        brush = self.brush(index, min(max(1, round(unit)), MAX_ZOOM))
        if not (amount := self.amount * brush.amount):
            progress(1, 1, frame.picture)
            return frame.picture
        draft, photo = (resize(x, size) for x in (frame.picture, frame.original))
        brush = Brush._make(to_device(x, draft) if isinstance(x, Tensor) else x for x in brush)
        care = CARE_RANGE ** (frame.likeness - DEFAULT_LIKENESS)
        texture = 1 - (1 - KEPT_TEXTURE) * preserve_weight(frame.likeness, care)
        flat = flat_mask(resize(photo, size_of(care), "bilinear"))
        texture, reference = texture.minimum(1 - (1 - FLAT_TEXTURE) * flat), draft
        if frame.features and frame.controls.faces:
            skin = skin_mask(photo, frame.features)
            clean = CLEAN_SKIN * resize(skin, size, "bilinear")
            reference = draft.lerp(relight_skin(photo, draft, skin), clean)
            skin = resize(skin, size_of(texture), "bilinear")
            texture = texture.minimum(1 - (1 - SKIN_TEXTURE) * skin)
        painter = Painter(brush, unit, photo, care, texture, stream(self.seed, "brushwork"))
        painted = painter.paint(reference, ticker(progress, len(THRESHOLDS)))
        if (bold := frame.controls.stroke_size * self.scale) > 1:  # even its finest brush is broad
            kept = (2 * preserve_weight(frame.likeness, painted)).clamp_(max=1)
            painted.lerp_(reference, kept.mul_(1 - 1 / bold))
        painted = limit_chroma(painted.clamp_(0, 1), self.style, frame.index)
        painted = draft.lerp(painted, amount)
        if frame.previous:
            painted = _carry_strokes(painted, frame.previous, amount * CARRIED, unit)
        return frame.picture + resize(painted.sub_(draft), size_of(frame.picture))


def _carry_strokes(painted: Tensor, previous: Warped, share: float, unit: float) -> Tensor:
    """Give a clip's key the last key's strokes, where they were tracked, in its own colours."""
    before, confidence = (to_device(resize(x, size_of(painted)), painted) for x in previous)
    before = before + blur(painted - before, MARK_SIGMA * unit)
    return cross_fade(painted, before, share * confidence.clamp(0, 1), renew=True)
