"""Painting with a lesson: the network's drawing, and the artist's marks on it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

from torch import Tensor

from ..backbones.dino import Dino
from ..imaging.controls import Controls
from ..imaging.filters import cross_fade
from ..imaging.sizes import mean_side, resize, size_of, with_mean_side
from ..pipeline.core import Pipeline
from ..pipeline.frame import FrameInputs, Learner
from ..pipeline.guides import preserve_weight, restore_detail
from ..pipeline.stages import Frame, Layer, Method, Stage
from ..runtime.devices import to_device
from ..runtime.progress import Progress
from ..runtime.seeds import derive_seed
from ..settings.analogy import Learning
from ..strokes.brush import mixed_brush
from ..strokes.enlarge import EnlargeMethod
from ..strokes.maps import stroke_maps
from ..strokes.method import carry_strokes
from ..strokes.painterly import Painter, contrast_of
from .learning import at_first_scale, learn
from .lesson import MIN_SIDE, Lesson

CARRIED = 0.85  # the share of a clip's flats and lines that comes from its keys, where they track
NEAR = 0.8, 1.25  # a picture within these multiples of the lesson's size is drawn at its own


def analogy(
    lesson: Lesson,
    dino: Dino,
    controls: Controls,
    strength: float = 1,
    brushwork: float = 1,
    seed: int = 0,
) -> Pipeline:
    """Build the pipeline that paints as the artist of `lesson` did."""
    amount, side = brushwork * lesson.brushwork, max(MIN_SIDE, lesson.side / controls.stroke_size)
    brushed = amount > 0.5
    first = AnalogyMethod(lesson, dino, min(1, strength), amount, seed)
    finer = EnlargeMethod((), lambda *_: strength, seed, lambda: brushed)
    stage = Stage(
        [Layer(first)], bool(strength), "first", round(side), local=False, steady=not brushed
    )
    stages = [stage, stage._replace(layers=[Layer(finer)], scale="finer")]
    return Pipeline(stages, controls)


def key_learner(dino: Callable[[], Dino], alone: bool = False) -> Learner:
    """Make what learns the look of a clip's keyframes, which line up with their frames already."""

    def learn_keys(
        pairs: Iterable[tuple[Tensor, Tensor, Tensor]], progress: Progress
    ) -> Callable[[FrameInputs], FrameInputs]:
        seen = [at_first_scale(pair) for pair in pairs]
        return analogy(learn(seen, model := dino(), Learning(), progress), model, Controls()).adopt

    return Learner(learn_keys, alone)


@dataclass(eq=False)
class AnalogyMethod(Method):
    lesson: Lesson
    dino: Dino
    strength: float
    brushwork: float
    seed: int
    bytes_per_pixel = 1000

    def __post_init__(self) -> None:
        self.models = (self.dino,)
        self.brush = lru_cache(1)(partial(mixed_brush, self.lesson.marks, 0, side=self.lesson.side))

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        size, side = size_of(frame.picture), self.lesson.side / frame.controls.stroke_size
        if not NEAR[0] <= mean_side(size) / side <= NEAR[1]:
            size = with_mean_side(size, max(MIN_SIDE, side))
        photo = resize(frame.picture, size).clamp(0, 1)
        painted = self.lesson.draw(photo, self.dino)
        if frame.previous is not None and self.brushwork <= 0.5:
            carried, confidence = (to_device(resize(x, size), photo) for x in frame.previous)
            painted = cross_fade(painted, carried, CARRIED * confidence.clamp(0, 1), renew=True)
        painted = self.lesson.flatten(painted)
        if self.brushwork:
            care, texture, *_ = stroke_maps(frame, photo)
            seed = derive_seed(self.seed, "brushwork")
            painter = Painter(self.brush().near(photo), 1, painted, care, texture, seed)
            painted = painted.lerp(painter.paint(painted, contrast_of(painted)), self.brushwork)
            painted = carry_strokes(painted.clamp(0, 1), frame.previous, self.brushwork, 1)
        painted = with_likeness(resize(painted, size_of(frame.picture)), frame.picture, frame)
        progress(1, 1, painted := frame.picture.lerp(painted, self.strength).clamp(0, 1))
        return painted


def with_likeness(painted: Tensor, photo: Tensor, frame: Frame) -> Tensor:
    """Bring the photo's own shapes back, as far as likeness is above its default."""
    amount = preserve_weight(frame.likeness, painted)
    return restore_detail(painted, photo, amount) if amount.any() else painted
