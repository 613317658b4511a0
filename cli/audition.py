"""`geodesic-style audition`."""

import argparse
import sys
from typing import Any

from ..api import audition, read_mask, write_picture
from ..api.auditions import variations
from ..api.specs import ROLES, PaintingSpec
from ..batch.folders import pictures_at
from ..batch.plan import MASKS
from ..batch.replacing import require_replaceable
from ..imaging.files import picture_format
from ..runtime.errors import InputError
from ..runtime.settings import settings_of
from .options import (
    controls_of,
    given,
    read_prompts,
)
from .output import progress_bar


def run(arguments: argparse.Namespace) -> int:
    out, vary, masks = arguments.out, variations(arguments.vary), given(arguments, MASKS)
    paintings = [path for place in arguments.paintings for path in pictures_at(place)]
    picture_format(out, alpha=False)
    for path in (inputs := [arguments.photo, *paintings, *masks.values()]):
        if not path.is_file():
            raise InputError(f"there is no picture at {path}")
    require_replaceable([out], inputs, "overwrite" if arguments.overwrite else "refuse")

    controls = controls_of(arguments).changed(**{name: read_mask(x) for name, x in masks.items()})
    prompts = read_prompts(arguments.prompts) if arguments.prompts else []
    failures: list[Exception] = []
    options: dict[str, Any] = given(arguments, [*settings_of(PaintingSpec), *ROLES, "device"])
    options |= {"vary": vary, "controls": controls, "unreadable": failures.append}
    with progress_bar(arguments.photo.name) as progress:
        sheet = audition(arguments.photo, paintings, prompts, progress=progress, **options)
    write_picture(sheet, out)
    print(out)
    for failure in failures:
        print(f"geodesic-style: {failure}", file=sys.stderr)
    return 1 if failures else 0
