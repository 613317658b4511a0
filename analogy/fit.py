"""Fitting: the artist's picture of a photo is lined up with it, completed and enlarged."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor

from ..backbones.dino import Dino
from ..imaging.channels import check_pictures
from ..imaging.controls import Controls
from ..imaging.filters import blur, cross_fade
from ..imaging.masks import item
from ..imaging.registration import register
from ..imaging.sizes import STROKE_SIDE, mean_side, resize, size_of
from ..pipeline.core import Pipeline
from ..pipeline.multiscale import first_scale
from ..pipeline.stages import Frame, Layer, Method, Stage
from ..runtime.errors import InputError
from ..runtime.progress import Progress, part_of, quiet
from ..settings.analogy import Fitting, Learning
from ..strokes.enlarge import EnlargeMethod
from .learning import at_first_scale, learn
from .method import AnalogyMethod, key_learner, with_likeness
from .recall import Seen

SLIVER = 3  # px; a missing rim up to this wide repeats the edit's own edge
EFFORT = 0.3  # of the learning that paints what was cropped away
SEAM, BLEED = 4, 24  # px at the first scale: the cross-fade, and how far colours are matched
Doubts = Callable[[int, Tensor], None]  # is given each frame's number and its map of doubt


def fitter(
    edits: Tensor | None, dino: Dino, settings: Fitting, controls: Controls, doubts: Doubts
) -> Pipeline:
    """Build the pipeline that fits `edits`, or without them paints a clip from its keys alone."""
    if edits is None:
        if controls.given.get("frames", "sequence") != "sequence":
            raise InputError("give the edit to fit, or a sequence and its keyframes")
        stage, learner = Stage([Layer(Unpainted((dino,)))]), key_learner(lambda: dino, alone=True)
        return Pipeline([stage], controls.changed(frames="sequence"), learner=learner)
    check_pictures(edits)
    if controls.frames != "independent" or controls.seamless:
        raise InputError(
            "an edit fits its own photo alone, so frames must be independent, and seamless off. "
            "For a clip, give keyframes in its place; for other photos, learn its look"
        )
    method = FitMethod(edits, dino, settings, doubts)
    stage = Stage([Layer(method)], bool(settings.strength), local=False)
    return Pipeline([stage], controls.changed(frames="independent"), [("edits", edits)])


@dataclass(eq=False)
class Unpainted(Method):
    """Holds the place of the look that the keys will teach."""

    models: tuple[Dino]
    bytes_per_pixel = AnalogyMethod.bytes_per_pixel

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        return frame.picture


@dataclass(eq=False)
class FitMethod(Method):
    edits: Tensor
    dino: Dino
    settings: Fitting
    doubts: Doubts
    bytes_per_pixel = AnalogyMethod.bytes_per_pixel

    def __post_init__(self) -> None:
        self.models = (self.dino,)

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        edit, whole = item(self.edits, frame.index).cpu(), size_of(frame.picture)
        found = register(frame.picture, edit)
        self.doubts(frame.index, found.doubt)
        size = first_scale(whole, 1, round(found.side_of(edit, whole)))
        photo = resize(frame.picture, size).clamp(0, 1)
        painted, known = (x.to(photo) for x in found.aligned(edit, size))
        if (blur(known, SLIVER) < 0.05).any():
            painted = self._completed(Seen(photo, painted, known), frame, part_of(progress, 0, 2))
        painted = with_likeness(painted, photo, frame)
        painted, settings = photo.lerp(painted, self.settings.strength), self.settings
        if size == whole:
            progress(1, 1, painted)
            return painted
        enlarge = EnlargeMethod(
            (), lambda *_: settings.strength, settings.seed, lambda: settings.strokes
        )
        return enlarge(replace(frame, picture=painted), tile, part_of(progress, 1, 2))

    def _completed(self, pair: Seen, frame: Frame, progress: Progress) -> Tensor:
        """Paint what the edit lacks with a lesson from what it shows."""
        size = size_of(pair.before)
        small = Seen(*(x.cpu() for x in at_first_scale(pair)))
        lesson = learn(
            [small], self.dino, Learning(effort=EFFORT, seed=self.settings.seed), progress
        )
        method = AnalogyMethod(lesson, self.dino, 1, lesson.brushwork, self.settings.seed)
        plain = replace(frame, picture=pair.before, controls=Controls(), previous=None)
        guess, unit = method(plain, 0, quiet), max(1, mean_side(size) / STROKE_SIDE)
        shift = blur((pair.after - guess) * pair.known, BLEED * unit / 3)
        guess = guess + shift / blur(pair.known, BLEED * unit / 3).clamp_min(0.2)
        share = pair.known * (2 * blur(pair.known, SEAM * unit) - 1).clamp(0, 1)
        return cross_fade(guess.clamp(0, 1), pair.after, share)
