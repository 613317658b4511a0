"""A spec holds a method's style, settings and models, and builds its pipeline.

It refuses bad settings when it is made, before any model loads.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from ..analogy.lesson import Lesson
from ..analogy.method import analogy, key_learner
from ..backbones.store import CLIP, DINO, VGG, ModelRef, ModelSource, ModelStore, Role
from ..fagstyle.guidance import Guidance, Prompt, text_guidance
from ..fagstyle.losses.base import Loss
from ..fagstyle.losses.regional import Regional
from ..fagstyle.objective import History
from ..fagstyle.priors import PRIOR
from ..fagstyle.prompt_grade import grade_for
from ..fagstyle.prompts import check_prompts
from ..fagstyle.restyle import restyler
from ..fagstyle.sampling import Sampling
from ..fagstyle.tuning import MODES, faster
from ..grading.method import Words, grader
from ..imaging.controls import Controls
from ..imaging.masks import as_masks
from ..imaging.references import Style, normalise_mix
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError, require_range
from ..runtime.settings import Checked, same_as, values_of
from ..scin_transfer.refine import refinement, refiner
from ..scin_transfer.stylize import stylizer
from ..scin_transfer.weights import SCIN
from ..settings.painting import MAX_WEIGHT, Brushing, Grading, Painting, Refining, Stylizing
from ..settings.words import Terms, Wording
from ..strokes.enlarge import enlarged
from ..strokes.inks import ink_printer
from ..strokes.method import stroke_renderer

ROLES: dict[str, Role] = {role.name: role for role in (SCIN, PRIOR, CLIP, VGG, DINO)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec(Checked, ABC):
    method: ClassVar[str]  # its name in a look's file

    @abstractmethod
    def build(self, models: ModelStore, controls: Controls) -> Pipeline: ...

    def _attach(self, paint: Pipeline, models: ModelStore, **loaded: Any) -> Pipeline:
        """Make this spec, with the models that were `loaded` for it, the look of `paint`."""
        learner = key_learner(partial(models.get, DINO, loaded.get("dino")))
        return replace(paint, specs=[replace(self, **loaded)], learner=learner)


@dataclass(frozen=True, kw_only=True, eq=False)
class PaintingSpec(Spec, Painting):
    """One pass of SCIN, then strokes, refinement and inks."""

    method = "painting"
    style: Style
    model: ModelSource = None
    vgg: ModelSource = None  # by default the one that `model` was trained with
    dino: ModelSource = None

    def __post_init__(self) -> None:
        super().__post_init__()
        normalise_mix(self.style)

    def build(self, models: ModelStore, controls: Controls) -> Pipeline:
        network = models.get(SCIN, self.model)
        vgg = models.get(VGG, self.vgg or network.backbone)
        dino = models.get(DINO, self.dino) if self.match or controls.faces else None
        style, seed, full = self.style, self.seed, min(1, self.strength)
        brushwork, settings = self.brushwork * full, values_of(self, Stylizing)
        paint = stylizer(
            style, network, vgg, controls=controls, dino=dino, brushwork=brushwork, **settings
        )
        paint = paint.then(stroke_renderer(style, brushwork, controls, seed))
        if self.refine:
            paint = paint.then(refinement(style, vgg, self, controls, dino, self.strength))
        finer = full if self.refine and self.effort else brushwork
        if self.inks and full:
            paint, finer = paint.then(ink_printer(style, self.inks, controls, seed)), 1
        if finer:  # or else SCIN paints the finer scales itself
            paint = enlarged(paint, style, lambda *_: finer, seed)
        return self._attach(paint, models, model=network, vgg=vgg, dino=dino)


@dataclass(frozen=True, kw_only=True, eq=False)
class RefineSpec(Spec, Refining):
    """Refinement alone, of a draft that was painted before."""

    method = "refine"
    style: Style
    strength: float | None = same_as(Stylizing, "strength", default=None)  # of the draft, if known
    vgg: ModelSource = None
    dino: ModelSource = None

    def build(self, models: ModelStore, controls: Controls) -> Pipeline:
        vgg, dino = models.get(VGG, self.vgg), models.get(DINO, self.dino)
        paint = refiner(
            self.style, vgg, controls=controls, dino=dino, **values_of(self, type(self))
        )
        return self._attach(paint, models, vgg=vgg, dino=dino)


@dataclass(frozen=True, kw_only=True, eq=False)
class TextSpec(Spec, Wording, Sampling):
    """FAGStyle with all of its losses, for prompts and any paintings."""

    method = "text"
    prompt: Sequence[Prompt]
    style: Style = ()
    terms: Terms = Terms()  # noqa: RUF009
    prior: ModelSource = None
    clip: ModelSource = None
    vgg: ModelSource = None
    dino: ModelSource = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for each in self.prompt or [Prompt("")]:
            check_prompts(each.text, self.terms.source_prompt, self.negative)

    def build(self, models: ModelStore, controls: Controls) -> Pipeline:
        prior = models.get(PRIOR, self.prior)
        tuning = MODES[self.mode_for(prior)]
        tuning = faster(tuning) if self.fast else tuning
        sampling = replace(self, steps=self.steps or tuning.steps)
        clip, vgg = models.get(CLIP, self.clip), models.get(VGG, self.vgg)
        chain = text_guidance(self.prompt, clip, vgg, tuning, self.negative, self.style, self.terms)
        paint = restyler(
            chain, prior, sampling, controls, dino=(dino := models.get(DINO, self.dino))
        )
        return self._attach(
            paint, models, steps=sampling.steps, prior=prior, clip=clip, vgg=vgg, dino=dino
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class GuidedSpec(Spec, Sampling):
    """FAGStyle's sampler under any chain of losses."""

    method = "guided"
    guidance: Guidance
    prior: ModelSource = None
    dino: ModelSource = None

    def build(
        self,
        models: ModelStore,
        controls: Controls,
        record: Callable[[History], None] = lambda history: None,
    ) -> Pipeline:
        def load(loss: Any) -> Loss:
            if isinstance(loss, Regional):
                return replace(loss, loss=load(loss.loss))
            refs = {name: ref for name, ref in vars(loss).items() if isinstance(ref, ModelRef)}
            loaded = {name: models.get(ROLES[name], ref) for name, ref in refs.items()}
            return replace(loss, **loaded) if loaded else loss

        guidance = replace(self.guidance, losses=tuple(map(load, self.guidance.losses)))
        prior, dino = models.get(PRIOR, self.prior), models.get(DINO, self.dino)
        paint = restyler(guidance, prior, self, controls, record, dino)
        return self._attach(paint, models, guidance=guidance, prior=prior, dino=dino)


@dataclass(frozen=True, kw_only=True, eq=False)
class GradeSpec(Spec, Grading):
    """The colours of paintings or of prompts, with no strokes."""

    method = "grade"
    style: Style = ()
    prompt: Sequence[Prompt] = ()
    clip: ModelSource = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for each in self.prompt:
            check_prompts(each.text)
            require_range("a prompt's weight", each.weight, 0, MAX_WEIGHT)
        if not any([each.weight for each in self.style] + [each.weight for each in self.prompt]):
            raise InputError("a grade needs a painting or a prompt, with a weight above 0")

    def build(self, models: ModelStore, controls: Controls) -> Pipeline:
        if not self.prompt:
            return self._attach(grader(self.style, self.strength, controls, []), models, clip=None)
        clip = models.get(CLIP, self.clip)
        words = [Words(partial(grade_for, clip, x), w, as_masks(r)) for x, w, r in self.prompt]
        paint = grader([*words, *self.style], self.strength, controls, [clip])
        return self._attach(paint, models, clip=clip)


@dataclass(frozen=True, kw_only=True, eq=False)
class LearnedSpec(Spec):
    """The look of an artist's own pictures, as it was learned from them."""

    method = "learned"
    lesson: Lesson
    strength: float = same_as(Stylizing, "strength", limits=(0, 1))
    brushwork: float = same_as(Brushing, "brushwork")
    seed: int = same_as(Stylizing, "seed")
    dino: ModelSource = None

    def build(self, models: ModelStore, controls: Controls) -> Pipeline:
        dino = models.get(DINO, self.dino)
        paint = analogy(self.lesson, dino, controls, **values_of(self, LearnedSpec))
        return self._attach(paint, models, dino=dino)
