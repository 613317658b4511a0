"""The command that learns a look from an artist's own pictures."""

import argparse
from pathlib import Path

from ..analogy.learning import Learning
from ..api import from_pairs, save_look
from ..api.look_file import require_look_or_nothing
from ..batch.replacing import require_replaceable
from ..runtime.settings import settings_of
from .options import add_models, add_settings, given
from .output import announce, progress_bar


def register(commands: argparse._SubParsersAction) -> None:
    summary = "learn the look of your own picture, for `apply`"
    more = "Give two folders for several pairs; each picture is named like its photo."
    parser = commands.add_parser(
        "learn", help=summary, description=f"{summary.capitalize()}. {more}"
    )
    parser.set_defaults(run=run)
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


def run(arguments: argparse.Namespace) -> int:
    require_look_or_nothing(out := arguments.out)
    require_replaceable([out], (), "overwrite" if arguments.overwrite else "refuse")
    if out.is_dir():
        raise IsADirectoryError(f"{out} is a folder: name the look's file, such as mine.look")
    options = given(arguments, [*settings_of(Learning), "dino", "device"])
    with progress_bar(out.name) as progress:
        save_look(from_pairs(arguments.before, arguments.after, progress=progress, **options), out)
    announce(out, "")
    return 0
