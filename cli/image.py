"""`geodesic-style image`."""

import argparse
from pathlib import Path

from ..api import from_painting
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError
from ..scin_transfer.postprocess.semantic_colour import MATCH
from ..scin_transfer.refine import MAX_CONTENT, MAX_EFFORT
from ..scin_transfer.stylize import MAX_STRENGTH
from ..scin_transfer.weights import STARTER
from .common import add_device, add_dino
from .controls import Inputs, add_controls, controls_of, mix_of
from .jobs import add_files, plan
from .options import add_amount, add_seed
from .saving import add_save_look, run_and_save


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "image",
        help="restyle from a painting",
        description="Restyle a picture, a clip or a folder of them, from one or more paintings. "
        "A folder of paintings holds one for each picture, named like it.",
    )
    add_files(parser)
    add = parser.add_argument
    add("styles", nargs="+", type=Path, metavar="STYLE", help="a painting; several are mixed")
    add_amount(parser, "--strength", "higher looks more like the painting", MAX_STRENGTH)
    add_amount(parser, "--match", "higher gives sky the painting's sky, and so on", 1, MATCH)
    add_seed(parser)
    add("--refine", action="store_true", help="go on to real brushwork; much slower")
    crisper = "with --refine: higher gives crisper brushwork, and takes longer"
    add_amount(parser, "--effort", crisper, MAX_EFFORT)
    add_amount(parser, "--content", "with --refine: higher keeps more of the photo", MAX_CONTENT)
    add_save_look(parser)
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

    return run_and_save(arguments, plan(arguments, arguments.styles), build)
