"""The commands that paint files: `image`, `text`, `grade`, `fit` and `apply`."""

import argparse
import math
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..analogy.fit import Fitting
from ..api import Prompt, Reference, Terms, paint_files, read_look, read_picture
from ..api.functions import from_edit, from_look, from_painting, from_palette, from_text
from ..api.specs import ROLES, GradeSpec, PaintingSpec, TextSpec
from ..batch.plan import MASKS, Inputs
from ..imaging.files import FORMATS
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError
from ..runtime.processes import join_processes
from ..runtime.settings import changed_values, settings_of, values_of
from ..scin_transfer.settings import Matching, Refining
from .options import (
    Parser,
    add_controls,
    add_models,
    add_paintings,
    add_settings,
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


def register(commands: argparse._SubParsersAction) -> None:
    def command(name: str, run: Callable[[Arguments], int], summary: str, more: str) -> Parser:
        description = f"{summary.capitalize()}: a picture, a clip or a folder of them. {more}"
        parser = commands.add_parser(name, help=summary, description=description)
        parser.set_defaults(command=name, run=run)
        return parser

    order = "--weights and --regions count"
    folder = "A folder of paintings holds one for each picture, named like it."
    _add_files(image := command("image", run_image, "restyle from a painting", folder))
    image.add_argument("styles", nargs="+", type=Path, metavar="STYLE", help="a painting, or a mix")
    add_settings(image, PaintingSpec)
    add_controls(image)
    _add_mix(image, "weights", "scales")
    add_models(image, "model", "vgg", "dino")

    styles = f"{order} PROMPT, then each --also, then each --reference."
    _add_files(text := command("text", run_text, "restyle from words", styles))
    add = text.add_argument
    add("prompt", metavar="PROMPT", help="in English, such as 'a (thick:1.3) oil painting'")
    add("--also", action="append", default=[], metavar="PROMPT", help="one more prompt")
    add("--reference", action="append", default=[], type=Path, metavar="FILE", help="a painting")
    add_settings(text, TextSpec)
    add_controls(text)
    _add_mix(text, "weights", "scales")
    add_models(text, "prior", "clip", "vgg", "dino")
    add_settings(text.add_argument_group("the loss nodes' settings"), Terms)

    styles = f"{order} each --prompt, then each PAINTING."
    grade = command("grade", run_grade, "take a palette, and no strokes", styles)
    _add_files(grade, keyframes=False)
    add_paintings(grade, "styles", "several are mixed; with --prompt there may be none")
    add = grade.add_argument
    add("--prompt", action="append", default=[], help="a mood or a palette, such as 'golden hour'")
    add("--lut", type=Path, metavar="FILE.cube", help="also save the grade for a video editor")
    add_settings(grade, GradeSpec)
    add_controls(grade, "keep_colours", "faces", "frames")
    _add_mix(grade, "weights")
    add_models(grade, "clip")

    more = "For a clip, give --keyframes and no EDIT. A folder of edits holds one for each photo."
    _add_files(fit := command("fit", run_fit, "line your own picture up with its photo", more))
    meaning = "your picture of the photo, which may be smaller, moved or cropped"
    fit.add_argument("edit", nargs="?", type=Path, metavar="EDIT", help=meaning)
    add_settings(fit, Fitting)
    add_controls(fit, "keep_colours", "likeness", "key_every", "frames")
    add_models(fit, "dino")

    own = "A setting that you leave out has the look's value, and not the default shown here."
    apply = command("apply", run_apply, "repeat a saved look", own)
    apply.add_argument("look", type=Path, metavar="LOOK", help="from --save-look, or Save Look")
    _add_files(apply)
    add_settings(apply, PaintingSpec, ["strength", "brushwork", "inks", "seed"], unset=True)
    add_controls(apply)
    _add_mix(apply)
    add_models(apply, *ROLES)
    apply.add_argument(
        "--any-models", action="store_true", help="accept other weights than its own"
    )


def _add_files(parser: Parser, keyframes: bool = True) -> None:
    add, kinds = parser.add_argument, [suffix[1:] for suffix in FORMATS]
    add("input", type=Path, metavar="INPUT", help="a picture, a clip, or a folder of them")
    add("-o", "--out", required=True, type=Path, help="a file, or a folder")
    add("--format", type=str.lower, choices=kinds, help="of the pictures in a folder; default png")
    add("--start", type=float, default=0, metavar="S", help="where a clip starts, in seconds")
    add("--end", type=float, default=math.inf, metavar="S", help="where it ends")
    meaning = "an approved result: repaint only the place of --mask, and keep every other pixel"
    add("--onto", type=Path, metavar="FILE", help=meaning)
    if keyframes:
        meaning = "frames that you painted, named like their frames; a clip's first is 0"
        add("--keyframes", type=Path, metavar="FOLDER", help=meaning)
    add = parser.add_mutually_exclusive_group().add_argument
    existing: dict[str, Any] = {"dest": "existing", "action": "store_const", "default": "refuse"}
    add(
        "--overwrite",
        const="overwrite",
        help="replace existing results; never an input",
        **existing,
    )
    add("--resume", const="resume", help="make only what is missing or outdated", **existing)


def _add_mix(parser: Parser, *names: str) -> None:
    add = parser.add_argument_group("styles").add_argument
    regions = (
        "a mask, or a folder or clip of them, for each style, or - for wherever the others are not"
    )
    add("--regions", type=Path, nargs="+", default=[], metavar="FILE", help=regions)
    if "weights" in names:
        add("--weights", type=float, nargs="+", metavar="X", help="one for each style")
        meaning = "also save all but the photo and its masks, for `apply`; such as warm.look"
        add("--save-look", type=Path, metavar="FILE", help=meaning)
    if "scales" in names:
        add("--scales", type=float, nargs="+", metavar="X", help="of each painting's strokes")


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
