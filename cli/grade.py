"""`geodesic-style grade`."""

import argparse
from functools import lru_cache
from pathlib import Path

from ..api import Prompt, from_palette, read_mask, read_picture
from ..grading.cube import cube_of
from ..imaging.video.reading import is_clip
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError
from ..scin_transfer.stylize import MAX_STRENGTH
from .batch import Job
from .common import add_clip, add_device
from .controls import Inputs, add_controls, controls_of, mix_of
from .jobs import add_files, plan
from .options import add_amount, add_paintings, withdraw
from .saving import add_save_look, run_and_save, shared_inputs, write_beside

STROKES = "stroke_size", "scales", "likeness", "likeness_mask", "seamless", "key_every", "keyframes"


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "grade",
        help="take a palette, and no strokes",
        description="Give a picture, a clip or a folder of them the colours of paintings or of "
        "words. The styles that --weights and --regions count are each --prompt, then each "
        "PAINTING.",
    )
    add_files(parser)
    add = parser.add_argument
    add_paintings(parser, "styles", "several are mixed; with --prompt there may be none")
    add("--prompt", action="append", default=[], help="a mood or a palette, such as 'golden hour'")
    add_amount(parser, "--strength", "higher goes further towards the palette", MAX_STRENGTH)
    add("--lut", type=Path, metavar="FILE.cube", help="also save the grade for a video editor")
    add_save_look(parser)
    add_clip(parser)
    add_controls(parser)
    withdraw(parser, STROKES)
    (faces,) = (action for action in parser._actions if action.dest == "faces")
    faces.help = "keep skin believable, as by default; without, the cast is stronger"
    add_device(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    options = {name: getattr(arguments, name) for name in ("strength", "clip", "device")}

    @lru_cache(1)
    def build(inputs: Inputs) -> Pipeline:
        mix, style = mix_of(arguments, inputs, len(arguments.prompt))
        prompts = [Prompt(text, *share) for text, share in zip(arguments.prompt, mix, strict=True)]
        return from_palette(style, prompt=prompts, controls=controls_of(arguments), **options)

    jobs = plan(arguments, arguments.styles)
    if arguments.lut:
        if arguments.lut.suffix.lower() != ".cube":
            raise InputError(f"{arguments.lut} must end in .cube")
        cube = _cube(build(shared_inputs(jobs, "--lut")), jobs, arguments.frames)
        write_beside(arguments, jobs, arguments.lut, cube)
    return run_and_save(arguments, jobs, build)


def _cube(paint: Pipeline, jobs: list[Job], frames: str | None) -> bytes:
    if frames in ("series", "sequence") or (not frames and all(is_clip(j.source) for j in jobs)):
        return cube_of(paint.under(frames="series"))
    if len(jobs) > 1 or is_clip(jobs[0].source):
        raise InputError("each picture has a grade of its own: for one --lut, add --frames series")
    masks = {name: read_mask(path) for name, path in jobs[0].masks.items()}
    return cube_of(paint.under(**masks), read_picture(jobs[0].source))
