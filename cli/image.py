"""`geodesic-style image`."""

import argparse
from pathlib import Path

from torch import Tensor

from ..backbones.vgg import load_vgg
from ..imaging.files import read_picture
from ..imaging.references import Reference
from ..runtime.devices import choose_device
from ..runtime.errors import InputError
from ..runtime.progress import Progress
from ..scin_transfer.refine import refiner
from ..scin_transfer.stylize import MAX_STRENGTH, stylizer
from ..scin_transfer.weights import STARTER, load_scin
from .common import add_device
from .controls import add_controls, controls_of, mix_of, one_each, region_files
from .jobs import add_files, plan, run_jobs


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "image",
        help="restyle from a painting",
        description="Restyle a picture, or a folder of them, from one or more paintings.",
    )
    add_files(parser)
    add = parser.add_argument
    add("styles", nargs="+", type=Path, metavar="STYLE", help="a painting; several are mixed")
    add("--strength", type=float, default=1, metavar="X", help=f"0 to {MAX_STRENGTH}, default 1")
    add("--scales", type=float, nargs="+", metavar="X", help="of each style's strokes, default 1")
    add("--refine", action="store_true", help="go on to real brushwork; much slower")
    add(
        "--effort",
        type=float,
        default=1,
        metavar="X",
        help="of --refine; scales its time, default 1",
    )
    add("--content", type=float, default=1, metavar="X", help="of the photo that --refine keeps")
    add("--model", type=Path, default=STARTER, metavar="FILE", help="the starter by default")
    add("--vgg", metavar="FILE", help="the VGG that the model was trained with; else downloaded")
    add_controls(parser)
    add_device(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.refine and (arguments.effort, arguments.content) != (1, 1):
        raise InputError("--effort and --content need --refine")
    paths, controls = arguments.styles, controls_of(arguments)
    scales = one_each("--scales", arguments.scales, len(paths), 1.0)
    style = [
        Reference(read_picture(path), weight, scale, region)
        for path, scale, (weight, region) in zip(
            paths, scales, mix_of(arguments, len(paths)), strict=True
        )
    ]
    jobs = plan(arguments, [*paths, *region_files(arguments)])
    device = choose_device(arguments.device)
    network = load_scin(arguments.model).to(device)
    vgg = load_vgg(arguments.vgg or network.backbone).to(device)
    draft = stylizer(style, network, vgg, arguments.strength, controls)
    if not arguments.refine:
        return run_jobs(jobs, [draft], draft)
    effort = arguments.effort * min(1, arguments.strength)  # or it would undo a low strength
    refine = refiner(style, vgg, effort, arguments.content, controls)

    def both(picture: Tensor, progress: Progress) -> Tensor:
        return refine(draft(picture), progress, originals=picture)

    return run_jobs(jobs, [draft, refine], both)
