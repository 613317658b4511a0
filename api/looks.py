"""A look is everything that decides a result, except the photo and its masks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from torch import Tensor

from ..backbones.store import ModelStore
from ..imaging.controls import Controls
from ..imaging.masks import Masks
from ..imaging.sizes import size_of
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError
from ..runtime.settings import changed_values, settings_of, values_of
from .specs import PaintingSpec, RefineSpec, Spec


@dataclass(frozen=True, eq=False)
class Look:
    specs: Sequence[Spec] = ()  # they run in turn
    controls: Controls = field(default_factory=Controls)
    mapping: Tensor | None = None  # of the series that it was saved from
    obstacle: str = ""  # why it would not repeat its picture

    @staticmethod
    def of(paint: "Pipeline | Look") -> "Look":
        if isinstance(paint, Look):
            return paint
        if not paint.specs:
            raise InputError(
                "this has no look. What from_painting, from_text and their like return has one; "
                "a fit belongs to its photo, so learn that pair instead"
            )
        return Look(paint.specs, paint.controls, paint.mapping)

    def require_repeatable(self) -> None:
        if self.obstacle:
            raise InputError(f"this look would not repeat its picture: {self.obstacle}")

    def build(self, models: ModelStore, controls: Controls = Controls()) -> Pipeline:
        """Build its pipeline. What `controls` sets replaces the look's own."""
        self.require_repeatable()
        own = Controls(**changed_values(self.controls))
        parts = (spec.build(models, own.changed(**controls.given)) for spec in self.specs)
        paint = replace(reduce(Pipeline.then, parts), mapping=self.mapping)
        return paint.under(**controls.given)

    def with_settings(self, **settings: Any) -> "Look":
        """Change settings, such as the seed, in each spec that has them."""
        specs = self.specs
        for name, value in settings.items():
            if not any(name in settings_of(spec) for spec in specs):
                raise InputError(f"this look has no setting {name!r}")
            specs = [replace(x, **{name: value}) if name in settings_of(x) else x for x in specs]
        return replace(self, specs=specs, mapping=None if settings else self.mapping)

    def with_regions(self, regions: Sequence[Masks | None]) -> "Look":
        """Give a region to each prompt and then to each painting, for another photo."""
        specs = []
        for spec in self.specs:
            prompts, style = getattr(spec, "prompt", ()), getattr(spec, "style", ())
            if (count := len(prompts) + len(style)) != len(regions):
                raise InputError(
                    f"the look takes {count} regions, one for each style, not {len(regions)}"
                )
            left = iter(regions)
            placed: dict[str, Any] = {
                "prompt": [each._replace(region=next(left)) for each in prompts],
                "style": [replace(each, region=next(left)) for each in style],
            }
            specs.append(replace(spec, **{name: x for name, x in placed.items() if x}))
        return replace(self, specs=specs, mapping=None)


def refine_draft(
    spec: RefineSpec, models: ModelStore, controls: Controls, draft: Tensor, look: Look | None
) -> tuple[Pipeline, Look]:
    """Build the refinement of a `draft` that `look` painted, and the look of the two together.

    Without that look, the draft's strength and mask are estimated from its pixels.
    """
    if look is None or not look.specs:
        unknown = "Style Refine needs the draft's look too: wire it to the input named look"
        return spec.build(models, controls), Look(obstacle=unknown)
    strengths = (each.strength for each in look.specs if isinstance(each, PaintingSpec))
    paint = replace(spec, strength=next(strengths, None)).build(models, controls)
    paint.drafter = replace(look, obstacle="").build(models, look.controls)

    # A look's steps share one pass over the photo, which not every pair of runs equals.
    before, unlike = values_of(look.controls, Controls), ""
    if differing := [name for name, value in before.items() if value != getattr(controls, name)]:
        unlike = f"the draft and its refinement differ in {differing[0]}"
    elif controls.frames != "independent" or controls.seamless:
        unlike = "a sequence, a series or a tile was painted in two runs"
    elif any(stage.palette for stage in paint.drafter.stages):
        unlike = "the draft was printed in inks"
    elif draft.shape[1] == 4 or not paint.drafter.coverage(0, size_of(draft))[1].all():
        unlike = "the draft left part of the photo as it was"
    unlike = unlike and f"{unlike}. Turn on refine in the Stylizer, and save that node's look"
    return paint, Look([*look.specs, *paint.specs], look.controls, None, look.obstacle or unlike)
