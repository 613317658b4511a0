"""The commands that paint files: `image`, `text`, `grade`, `fit` and `apply`."""

import argparse
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..api import Prompt, Reference, Terms, paint_files, read_look, read_picture
from ..api.functions import from_edit, from_look, from_painting, from_palette, from_text
from ..api.specs import ROLES, GradeSpec, PaintingSpec, TextSpec
from ..batch.plan import MASKS, Inputs
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError
from ..runtime.processes import join_processes
from ..runtime.settings import changed_values, settings_of, values_of
from ..settings.analogy import Fitting
from ..settings.painting import Matching, Refining
from .options import (
    controls_of,
    given,
)
from .output import announce, progress_bar, summarise

T = TypeVar("T")
Arguments = argparse.Namespace
PATIENCE = timedelta(days=30)  # of a process that has finished its share
FILE_OPTIONS = *MASKS, "keyframes", "onto", "regions", "start", "end", "format", "save_look", "lut"
# These say where and how a command runs. Any other option is taken to change what it paints.
RUN_OPTIONS = "input", "out", "run", "existing", "device", "any_models", *FILE_OPTIONS, *ROLES


def run_image(arguments: Arguments) -> int:
    refining = changed_values(Refining(**values_of(arguments, Refining)))
    if not arguments.refine and refining.keys() - settings_of(Matching):
        raise InputError("--effort and --content need --refine")
    options = _options(arguments, PaintingSpec)
    return _paint(
        arguments, arguments.styles, lambda x: from_painting(_mix(arguments, x)[1], **options)
    )


def run_text(arguments: Arguments) -> int:
    options = _options(arguments, TextSpec) | {"terms": Terms(**values_of(arguments, Terms))}

    def build(inputs: Inputs) -> Pipeline:
        prompts, style = _mix(arguments, inputs, [arguments.prompt, *arguments.also])
        return from_text(prompts, style=style, **options)

    return _paint(arguments, arguments.reference, build)


def run_grade(arguments: Arguments) -> int:
    def build(inputs: Inputs) -> Pipeline:
        prompts, style = _mix(arguments, inputs, arguments.prompt)
        return from_palette(style, prompt=prompts, **_options(arguments, GradeSpec))

    return _paint(arguments, arguments.styles, build)


def run_fit(arguments: Arguments) -> int:
    if bool(arguments.edit) == bool(arguments.keyframes):
        raise InputError("give either the EDIT of a photo, or the --keyframes of a clip")
    options, edits = _options(arguments, Fitting), [arguments.edit] if arguments.edit else []
    return _paint(arguments, edits, lambda inputs: from_edit(*inputs.paintings, **options))


def run_apply(arguments: Arguments) -> int:
    look, options = read_look(arguments.look), _options(arguments, PaintingSpec)

    def build(inputs: Inputs) -> Pipeline:
        placed = look.with_regions(inputs.read_regions()) if inputs.regions else look
        return from_look(placed, any_models=arguments.any_models, **options)

    return _paint(arguments, (), build)


def _options(arguments: Arguments, spec: type) -> dict[str, Any]:
    names = [*settings_of(spec), *ROLES, "device"]
    return given(arguments, names) | {"controls": controls_of(arguments)}


def _mix(
    arguments: Arguments, inputs: Inputs, texts: Sequence[str] = ()
) -> tuple[list[Prompt], list[Reference]]:
    """Give each of `texts`, and then each painting, its weight and its region."""
    count = len(texts) + len(inputs.paintings)
    weights = _one_each("--weights", arguments.weights, count, 1.0)
    mix = zip(weights, _one_each("--regions", inputs.read_regions(), count, None), strict=True)
    prompts = [Prompt(text, *next(mix)) for text in texts]
    scales = _one_each("--scales", vars(arguments).get("scales"), len(inputs.paintings), 1.0)
    paintings = zip(inputs.paintings, scales, mix, strict=True)
    return prompts, [Reference(read_picture(p), w, s, r) for p, s, (w, r) in paintings]


def _one_each(option: str, values: list[T] | None, count: int, default: T) -> list[T]:
    if values and len(values) != count:
        kind = "painting" if option == "--scales" else "style"
        raise InputError(f"{option} needs one value for each {kind}: {count}, not {len(values)}")
    return values or [default] * count


def _paint(
    arguments: Arguments, paintings: Sequence[Path], build: Callable[[Inputs], Pipeline]
) -> int:
    """Run the batch engine, with the command's options as what a resumed run must keep."""
    options = given(arguments, [*FILE_OPTIONS, "existing"])
    options["settings"] = {x: y for x, y in vars(arguments).items() if x not in RUN_OPTIONS}
    source, cpu = arguments.input, torch.device("cpu")
    with join_processes(cpu, PATIENCE) as processes, progress_bar(source.name) as progress:
        options |= {"progress": progress, "notify": announce, "processes": processes}
        report = paint_files(build, source, arguments.out, paintings=paintings, **options)
    return summarise(report.failed, sum(map(len, report))) if processes.leads else 0
