"""`geodesic-style image`."""

import argparse
from pathlib import Path

from ..api import from_painting
from ..imaging.pipeline import Pipeline
from ..runtime.errors import InputError
from ..scin_transfer.matching import MATCH
from ..scin_transfer.stylize import MAX_STRENGTH
from ..scin_transfer.weights import STARTER
from .common import add_device, add_dino
from .controls import Inputs, add_controls, controls_of, mix_of
from .jobs import add_files, plan, run_jobs


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "image",
        help="restyle from a painting",
        description="Restyle a picture, or a folder of them, from one or more paintings. "
        "A folder of paintings holds one for each picture, named like it.",
    )
    add_files(parser)
    add = parser.add_argument
    add("styles", nargs="+", type=Path, metavar="STYLE", help="a painting; several are mixed")
    add("--strength", type=float, default=1, metavar="X", help=f"0 to {MAX_STRENGTH}, default 1")
    like = "how much sky takes the painting's sky, and so on; 0 to 1, default %(default)s"
    add("--match", type=float, default=MATCH, metavar="X", help=like)
    add("--seed", type=int, default=0, help="another gives another version; default 0")
    add("--refine", action="store_true", help="go on to real brushwork; much slower")
    add("--effort", type=float, default=1, metavar="X", help="scales --refine's time, default 1")
    add("--content", type=float, default=1, metavar="X", help="of the photo that --refine keeps")
    add("--model", type=Path, default=STARTER, metavar="FILE", help="the starter by default")
    add("--vgg", metavar="FILE", help="the VGG that the model was trained with; else downloaded")
    add_dino(parser)
    add_controls(parser)
    add_device(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.refine and (arguments.effort, arguments.content) != (1, 1):
        raise InputError("--effort and --content need --refine")
    names = "strength", "refine", "effort", "content", "match", "seed"
    options = {
        name: getattr(arguments, name) for name in (*names, "model", "vgg", "dino", "device")
    }

    def build(inputs: Inputs) -> Pipeline:
        _, style = mix_of(arguments, inputs)
        return from_painting(style, controls=controls_of(arguments), **options)

    return run_jobs(plan(arguments, arguments.styles), build)
