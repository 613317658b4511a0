"""A look: everything that decides a result, except the photo."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from inspect import signature
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..backbones.fingerprints import fingerprint
from ..imaging.channels import to_rgb
from ..imaging.controls import Controls
from ..pipeline.core import Pipeline
from ..pipeline.guides import changed_mask
from ..runtime.atomic import atomic_write
from ..runtime.errors import InputError, WeightsError
from .archive import read_archive, write_archive
from .models import ROLES, Models
from .pipelines import MADE_BY, METHODS
from .steps import Find, arguments_for, members, plain

MAX_STEPS = 4
PLAIN_CONTROLS = {
    name: type(default)
    for name, default in vars(Controls()).items()
    if isinstance(default, bool | int | float | str)
}
"""The others, such as masks and keyframes, belong to one photo."""


@dataclass(frozen=True, eq=False)
class Look:
    steps: Sequence[Mapping[str, Any]] = ()  # each a "method" and its `plain` settings
    controls: Controls = field(default_factory=Controls)
    obstacle: str = ""  # why these would not repeat the picture

    def then(self, later: "Look", draft: Tensor, photo: Tensor) -> "Look":
        """With the steps of `later`, which refined the `draft` that this look made of `photo`.

        A look's steps share one pass over the photo, which not all pairs of runs equal.
        """
        controls, unlike = self.controls, ""
        if differing := [n for n in PLAIN_CONTROLS if _differ(n, controls, later.controls)]:
            unlike = f"the draft and its refinement differ in {differing[0]}"
        elif controls.frames != "independent" or controls.seamless:
            unlike = "a sequence, a series or a tile was painted in two runs"
        elif draft.shape[1] == 4 or not changed_mask(to_rgb(draft[:1]), to_rgb(photo[:1])).all():
            unlike = "the draft left part of the photo as it was"
        unlike = unlike and f"{unlike}. Turn on refine in the Stylizer, and save that node's look"
        return Look([*self.steps, *later.steps], controls, self.obstacle or unlike)

    def with_regions(self, regions: Sequence[Tensor | None]) -> "Look":
        """For another photo: a region for each prompt and then each painting."""
        steps = plain(self.steps)
        for step in steps:
            styles = [*step.get("prompt", ()), *step.get("style", ())]
            if len(styles) != len(regions):
                raise InputError(
                    f"the look takes {len(styles)} regions, one for each style, not {len(regions)}"
                )
            for style, region in zip(styles, regions, strict=True):
                style["region"] = region
        return replace(self, steps=steps)

    def calls(self, find: Find) -> Iterator[tuple[Callable[..., Pipeline], dict[str, Any]]]:
        if self.obstacle:
            raise InputError(f"this look would not repeat its picture: {self.obstacle}")
        if not 1 <= len(self.steps) <= MAX_STEPS:
            raise InputError(f"a look has 1 to {MAX_STEPS} steps, not {len(self.steps)}")
        for step in self.steps:
            settings = dict(step)
            if (function := METHODS.get(method := settings.pop("method", ""))) is None:
                raise InputError(f"this release has no method {str(method)[:40]!r}")
            yield function, arguments_for(function, settings, find)

    def check(self) -> None:
        """Without loading a model."""
        for function, arguments in self.calls(lambda role, name, wanted: name):
            signature(function).bind(**arguments)


def _differ(name: str, first: Controls, second: Controls) -> bool:
    return getattr(first, name) != getattr(second, name)


def look_of(paint: Pipeline | Look) -> Look:
    """Of what one of the `from_` functions returned, under the controls that it has now."""
    if isinstance(paint, Look):
        return paint
    if paint not in MADE_BY:
        raise InputError("only what from_painting, from_text and their like return has a look")
    controls = {name: getattr(paint.controls, name) for name in PLAIN_CONTROLS}
    return Look(plain(MADE_BY[paint]), Controls(**controls))


def look_bytes(look: Look) -> bytes:
    """The file. Equal looks give equal bytes."""
    look.check()
    controls = {name: kind(getattr(look.controls, name)) for name, kind in PLAIN_CONTROLS.items()}
    return write_archive({"controls": controls, "steps": look.steps})


def save_look(paint: Pipeline | Look, path: str | Path) -> None:
    """A failed write leaves whatever was at `path` before."""
    data = look_bytes(look_of(paint))
    with atomic_write(Path(path)) as file:
        file.write(data)


def read_look(path: str | Path) -> Look:
    with read_archive(Path(path)) as document:
        controls = members(PLAIN_CONTROLS, document["controls"], lambda *model: None, "controls")
        look = Look(document["steps"], Controls(**controls))
        look.check()
    return look


def from_look(
    look: Look | str | Path,
    *,
    controls: Controls = Controls(),
    any_models: bool = False,
    device: str | torch.device | None = None,
    **given: nn.Module | str | Path | None,
) -> Pipeline:
    """A function that paints as `look` says. What is set in `controls` replaces the look's.

    Models that neither ship nor download are `given` as `model`, `prior`, `clip`, `vgg` or `dino`.
    Other weights than the look's are refused, unless `any_models`.
    """
    if unknown := sorted(given.keys() - ROLES.keys()):
        raise TypeError(f"from_look() got an unexpected keyword argument {unknown[0]!r}")
    look, models = (
        look if isinstance(look, Look) else read_look(look),
        Models(device, *given.values()),
    )

    def candidates(role: str, name: str) -> Iterator[nn.Module]:
        kind = ROLES[role]
        sources = given.get(role), kind.at_hand[kind.nearest(name)]
        return (models.get(source, kind.load) for source in sources if source)

    return rebuilt(look, controls, candidates, any_models)


def rebuilt(
    look: Look,
    controls: Controls,
    candidates: Callable[[str, str], Iterable[nn.Module]],
    any_models: bool,
) -> Pipeline:
    """`candidates` gives, for a role and a name, the models that may be the look's."""

    def find(role: str, name: str, wanted: str) -> nn.Module:
        for model in candidates(role, name):
            if any_models or fingerprint(model) == wanted:
                return model
        raise WeightsError(
            f"the look was made with the {ROLES[role].title} weights {name[:80]!r} "
            f"({wanted[:16]}), and those at hand are others. Give that file as `{role}`, or "
            "allow any models and expect another picture."
        )

    unset = (name for name in PLAIN_CONTROLS if not _differ(name, controls, Controls()))
    controls = replace(controls, **{name: getattr(look.controls, name) for name in unset})
    parts = [function(controls=controls, **arguments) for function, arguments in look.calls(find)]
    paint = reduce(Pipeline.then, parts)
    MADE_BY[paint] = [step for part in parts for step in MADE_BY[part]]
    return paint
