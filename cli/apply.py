"""`geodesic-style apply`."""

import argparse
import re
from dataclasses import replace
from pathlib import Path

from ..api import from_look, read_look
from ..api.looks import PLAIN_CONTROLS
from ..api.models import ROLES
from ..imaging.masks import read_mask
from ..pipeline.core import Pipeline
from .common import add_device
from .controls import EVERYWHERE, Inputs, add_controls, controls_of
from .jobs import add_files, plan, run_jobs
from .options import withdraw


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "apply",
        help="repeat a saved look",
        description="Paint a picture, a clip or a folder of them as a look says. A control that "
        "you give replaces the look's own.",
    )
    add = parser.add_argument
    add("look", type=Path, metavar="LOOK", help="from --save-look, or the Save Look node")
    add_files(parser)
    add_controls(parser)
    withdraw(parser, ("weights", "scales"))
    for action in (action for action in parser._actions if action.dest in PLAIN_CONTROLS):
        action.default, action.help = None, re.sub(r",? default \S+$", "", action.help or "")
    add_device(parser)
    add = parser.add_argument_group("models that neither ship nor download").add_argument
    for name, role in ROLES.items():
        add(f"--{name}", type=Path, metavar="FILE", help=f"the look's {role.title} weights")
    add("--any-models", action="store_true", help="go on with other weights than the look's")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    look = read_look(arguments.look)
    for name in PLAIN_CONTROLS:
        saved = getattr(look.controls, name)
        # A look that was found on one picture leaves a clip its default, which is sequence.
        if getattr(arguments, name, None) is None and saved != "independent":
            setattr(arguments, name, saved)
    look = replace(look, controls=controls_of(arguments))
    options = {name: getattr(arguments, name) for name in (*ROLES, "any_models", "device")}

    def build(inputs: Inputs) -> Pipeline:
        regions = [None if path == EVERYWHERE else read_mask(path) for path in inputs.regions]
        return from_look(look.with_regions(regions) if regions else look, **options)

    return run_jobs(plan(arguments, ()), build)
