"""`geodesic-style audition`."""

import argparse
import sys
from codecs import BOM_BE, BOM_LE
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..api import audition, read_mask, write_picture
from ..api.auditions import VARIABLE, variations
from ..fagstyle.priors import BUILT_IN
from ..imaging.files import picture_format
from ..runtime.errors import InputError
from ..scin_transfer.postprocess.semantic_colour import MATCH
from ..scin_transfer.stylize import MAX_STRENGTH
from ..scin_transfer.weights import STARTER
from .common import add_clip, add_device, add_dino, progress_bar
from .controls import add_controls, controls_of
from .folders import pictures_at
from .options import add_amount, add_paintings, add_seed, withdraw

MAX_TEXT = 2**20


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "audition",
        help="try many styles on one sheet",
        description="Try paintings and prompts on a photo, each small and alone, and draw the "
        "results on one labelled contact sheet.",
    )
    add = parser.add_argument
    add("photo", type=Path, metavar="PHOTO", help="one picture")
    add_paintings(parser, "paintings", "a file, or a folder; with --prompts there may be none")
    add("-o", "--out", required=True, type=Path, metavar="SHEET", help="such as sheet.png")
    add("--prompts", type=Path, metavar="FILE", help="a prompt on each line; much slower")
    each = f"a cell for each value, such as strength=0.4,0.7,1; of {', '.join(VARIABLE)}"
    add("--vary", action="append", default=[], metavar="NAME=X,Y", help=each)
    add("--mask", type=Path, metavar="FILE", help="white is restyled")
    add("--overwrite", action="store_true", help="replace a sheet that exists; never an input")
    add_amount(parser, "--strength", "higher looks more like the style", MAX_STRENGTH)
    add_amount(parser, "--match", "higher gives sky the painting's sky, and so on", 1, MATCH)
    add_seed(parser)
    add("--refine", action="store_true", help="go on to real brushwork; much slower")
    add("--model", type=Path, default=STARTER, metavar="FILE", help="the starter by default")
    add("--prior", type=Path, default=BUILT_IN, metavar="FILE", help="the built-in one by default")
    add("--vgg", metavar="FILE", help="the VGG that the model was trained with; else downloaded")
    add_clip(parser)
    add_dino(parser)
    add_controls(parser)
    withdraw(parser, ("frames", "key_every", "weights", "scales", "regions"))
    add_device(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    out, vary = arguments.out, variations(arguments.vary)
    paintings = [path for place in arguments.paintings for path in pictures_at(place)]
    masks = {name: path for name in ("mask", "likeness_mask") if (path := getattr(arguments, name))}
    picture_format(out, alpha=False)
    for path in (arguments.photo, *paintings, *masks.values()):
        if not path.is_file():
            raise InputError(f"there is no picture at {path}")
        if out.exists() and out.samefile(path):
            raise InputError(f"{out} is an input, and inputs are never overwritten")
    if out.exists() and not arguments.overwrite:
        raise InputError(f"{out} exists already: choose another name, or add --overwrite")

    names = "strength", "match", "seed", "refine", "model", "prior", "clip", "vgg", "dino", "device"
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    marks: dict[str, Any] = {name: read_mask(path) for name, path in masks.items()}
    controls = replace(controls_of(arguments), **marks)
    prompts = _lines(arguments.prompts) if arguments.prompts else []
    failures: list[Exception] = []
    options |= {"vary": vary, "controls": controls, "unreadable": failures.append}
    with progress_bar(arguments.photo.name) as progress:
        write_picture(
            audition(arguments.photo, paintings, prompts, progress=progress, **options), out
        )
    print(out)
    for failure in failures:
        print(f"geodesic-style: {failure}", file=sys.stderr)
    return 1 if failures else 0


def _lines(path: Path) -> list[str]:
    """Editors on Windows save with a byte-order mark, and some as UTF-16."""
    if path.stat().st_size > MAX_TEXT:
        raise InputError(f"{path} is over 1 MB, so it is no list of prompts")
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data.startswith((BOM_BE, BOM_LE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"cannot read {path}: save it as plain text in UTF-8") from error
    return [line.strip() for line in text.splitlines() if line.strip()]
