"""The command that learns a look from an artist's own pictures."""

import argparse

from ..api import from_pairs, save_look
from ..api.look_file import require_look_or_nothing
from ..batch.replacing import require_replaceable
from ..runtime.settings import settings_of
from ..settings.analogy import Learning
from .options import given
from .output import announce, progress_bar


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
