"""`geodesic-style text`."""

import argparse
import sys
from pathlib import Path

from ..backbones import vgg
from ..backbones.clip import load_clip
from ..fagstyle.guidance import text_guidance
from ..fagstyle.priors import BUILT_IN, load_prior
from ..fagstyle.prompts import check_prompts
from ..fagstyle.restyle import MODES, Sampling, restyle
from ..imaging.files import FORMATS, picture_format, read_picture, write_picture
from ..runtime.devices import choose_device
from ..runtime.errors import InputError, StyleError
from .common import add_clip, add_device, progress_bar


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "text", help="restyle from words", description="Restyle a picture, or a folder of them."
    )
    add, defaults = parser.add_argument, Sampling()
    add("input", type=Path, metavar="INPUT", help="a picture, or a folder of pictures")
    add("prompt", metavar="PROMPT", help="the style, such as 'a watercolor painting'")
    add("-o", "--out", required=True, type=Path, help="a picture file, or a folder for PNG files")
    add("--strength", type=float, default=defaults.strength, help="0 to 3, default %(default)s")
    add("--seed", type=int, default=defaults.seed, help="default %(default)s")
    add("--steps", type=int, default=defaults.steps, help="default %(default)s")
    add("--mode", choices=MODES, default=defaults.mode, help="auto is paper for an ADM prior")
    add("--working-size", type=int, default=0, metavar="PX", help="automatic by default")
    add("--prior", type=Path, default=BUILT_IN, metavar="FILE", help="the built-in one by default")
    add_clip(parser)
    add("--vgg", default=vgg.DEFAULT, help=f"{' or '.join(vgg.MODELS)}, or a file of either")
    add_device(parser)
    add("--overwrite", action="store_true", help="replace results that exist; never an input")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    sampling = Sampling(
        arguments.strength, arguments.seed, arguments.steps, arguments.mode, arguments.working_size
    )
    check_prompts(arguments.prompt)
    device = choose_device(arguments.device)
    jobs = plan(arguments.input, arguments.out, arguments.overwrite)
    prior = load_prior(arguments.prior).to(device)
    models = load_clip(arguments.clip).to(device), vgg.load_vgg(arguments.vgg).to(device)
    guidance = text_guidance(arguments.prompt, *models, paper=sampling.is_paper(prior))

    failures = 0
    for source, target in jobs.items():
        try:
            with progress_bar(source.name) as progress:
                result = restyle(read_picture(source), guidance, prior, sampling, progress)
            write_picture(result.pictures, target)
            print(target)
        except StyleError as error:
            print(f"geodesic-style: {source.name} failed: {error}", file=sys.stderr)
            failures += 1
    return 1 if failures else 0


def plan(source: Path, out: Path, overwrite: bool) -> dict[Path, Path]:
    """The result file of each input. What can be refused is refused here, before any work."""
    if source.is_dir():
        if out.is_file():
            raise InputError(f"{out} is a file, and the results of a folder need a folder")
        inputs = [path for path in sorted(source.iterdir()) if _is_picture(path)]
        if not inputs:
            raise InputError(f"{source} holds no pictures ({', '.join(FORMATS)})")
        # If two inputs differ only in their suffix, every result keeps its input's whole name.
        clash = len({path.stem.casefold() for path in inputs}) < len(inputs)
        jobs = {path: out / f"{path.name if clash else path.stem}.png" for path in inputs}
    else:
        jobs = {source: out / f"{source.stem}.png" if out.is_dir() else out}
        picture_format(jobs[source], alpha=read_picture(source).shape[1] == 4)

    for target in (target for target in jobs.values() if target.exists()):
        if any(target.samefile(path) for path in jobs):
            raise InputError(f"{target} is an input, and inputs are never overwritten")
        if not overwrite:
            raise InputError(f"{target} exists already: choose another name, or add --overwrite")
    next(iter(jobs.values())).parent.mkdir(parents=True, exist_ok=True)
    return jobs


def _is_picture(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in FORMATS and not path.name.startswith(".")
