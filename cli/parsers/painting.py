"""The commands that make pictures and looks."""

import argparse
import math
from pathlib import Path
from typing import Any

from ...imaging.controls import Controls
from ...runtime.settings import variables_of
from ...settings.analogy import Fitting, Learning
from ...settings.names import FORMATS, MODELS
from ...settings.painting import Grading, Painting, Weighting
from ...settings.words import Terms, Wording
from ..options import Parser, add_controls, add_models, add_paintings, add_settings


def register(commands: argparse._SubParsersAction) -> None:
    def command(name: str, summary: str, more: str) -> Parser:
        description = f"{summary.capitalize()}: a picture, a clip or a folder of them. {more}"
        parser = commands.add_parser(name, help=summary, description=description)
        parser.set_defaults(command=name, run=f"paint:run_{name}")
        return parser

    order = "--weights and --regions count"
    folder = "A folder of paintings holds one for each picture, named like it."
    _add_files(image := command("image", "restyle from a painting", folder))
    image.add_argument("styles", nargs="+", type=Path, metavar="STYLE", help="a painting, or a mix")
    add_settings(image, Painting)
    add_controls(image)
    _add_mix(image, "weights", "scales")
    add_models(image, "model", "vgg", "dino")

    styles = f"{order} PROMPT, then each --also, then each --reference."
    _add_files(text := command("text", "restyle from words", styles))
    add = text.add_argument
    add("prompt", metavar="PROMPT", help="in English, such as 'a (thick:1.3) oil painting'")
    add("--also", action="append", default=[], metavar="PROMPT", help="one more prompt")
    add("--reference", action="append", default=[], type=Path, metavar="FILE", help="a painting")
    add_settings(text, Wording)
    add_controls(text)
    _add_mix(text, "weights", "scales")
    add_models(text, "prior", "clip", "vgg", "dino")
    add_settings(text.add_argument_group("the loss nodes' settings"), Terms)

    styles = f"{order} each --prompt, then each PAINTING."
    grade = command("grade", "take a palette, and no strokes", styles)
    _add_files(grade, keyframes=False)
    add_paintings(grade, "styles", "several are mixed; with --prompt there may be none")
    add = grade.add_argument
    add("--prompt", action="append", default=[], help="a mood or a palette, such as 'golden hour'")
    add("--lut", type=Path, metavar="FILE.cube", help="also save the grade for a video editor")
    add_settings(grade, Grading)
    add_controls(grade, "keep_colours", "faces", "frames")
    _add_mix(grade, "weights")
    add_models(grade, "clip")

    more = "For a clip, give --keyframes and no EDIT. A folder of edits holds one for each photo."
    _add_files(fit := command("fit", "line your own picture up with its photo", more))
    meaning = "your picture of the photo, which may be smaller, moved or cropped"
    fit.add_argument("edit", nargs="?", type=Path, metavar="EDIT", help=meaning)
    add_settings(fit, Fitting)
    add_controls(fit, "keep_colours", "likeness", "key_every", "frames")
    add_models(fit, "dino")

    own = "A setting that you leave out has the look's value, and not the default shown here."
    apply = command("apply", "repeat a saved look", own)
    apply.add_argument("look", type=Path, metavar="LOOK", help="from --save-look, or Save Look")
    _add_files(apply)
    add_settings(apply, Painting, ["strength", "brushwork", "inks", "seed"], unset=True)
    add_controls(apply)
    _add_mix(apply)
    add_models(apply, *MODELS)
    apply.add_argument(
        "--any-models", action="store_true", help="accept other weights than its own"
    )
    _register_learn(commands)
    _register_audition(commands)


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


def _register_learn(commands: argparse._SubParsersAction) -> None:
    summary = "learn the look of your own picture, for `apply`"
    more = "Give two folders for several pairs; each picture is named like its photo."
    parser = commands.add_parser(
        "learn", help=summary, description=f"{summary.capitalize()}. {more}"
    )
    parser.set_defaults(run="learn:run")
    add = parser.add_argument
    add("before", type=Path, metavar="BEFORE", help="a photo, or a folder of them")
    add(
        "after",
        type=Path,
        metavar="AFTER",
        help="your picture of it, which may be moved or cropped",
    )
    add("-o", "--out", required=True, type=Path, metavar="FILE", help="such as mine.look")
    add("--overwrite", action="store_true", help="replace an existing look")
    add_settings(parser, Learning)
    add_models(parser, "dino")


def _register_audition(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "audition",
        help="try many styles on one sheet",
        description="Try paintings and prompts on a photo, each small and alone, and draw the "
        "results on one labelled contact sheet.",
    )
    variables = variables_of(Painting, Controls, Weighting)
    add = parser.add_argument
    add("photo", type=Path, metavar="PHOTO", help="one picture")
    add_paintings(parser, "paintings", "a file, or a folder; with --prompts there may be none")
    add("-o", "--out", required=True, type=Path, metavar="SHEET", help="such as sheet.png")
    add("--prompts", type=Path, metavar="FILE", help="a prompt on each line; much slower")
    each = f"a cell for each value, such as strength=0.4,0.7,1; of {', '.join(variables)}"
    add("--vary", action="append", default=[], metavar="NAME=X,Y", help=each)
    add("--overwrite", action="store_true", help="replace a sheet that exists; never an input")
    add_settings(parser, Painting)
    add_controls(parser, "seamless", *variables)
    add_models(parser, *MODELS)
    parser.set_defaults(run="audition:run")
