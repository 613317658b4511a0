"""`geodesic-style text`."""

import argparse
from pathlib import Path

from ..api import Prompt, Terms, from_text
from ..fagstyle import sampling as limits
from ..fagstyle.losses.base import MAX_WEIGHT
from ..fagstyle.losses.self_correlation import DETAILS
from ..fagstyle.priors import BUILT_IN
from ..fagstyle.tuning import FAST
from ..fagstyle.windows import MAX_ACROSS, MAX_PER_STEP, MAX_SAMPLES
from ..pipeline.core import Pipeline
from .common import add_clip, add_device, add_dino, add_vgg
from .controls import Inputs, add_controls, controls_of, mix_of
from .jobs import add_files, plan
from .options import add_amount, add_seed
from .saving import add_save_look, run_and_save

WEIGHT = f"0 to {MAX_WEIGHT:g}, default 1"
TERMS = {
    "source_prompt": (str, "what the picture is now; default %(default)s"),
    "match_weight": (float, f"higher makes every part look more like the prompt; {WEIGHT}"),
    "direction_weight": (float, f"higher moves further from a photo's look; {WEIGHT}"),
    "palette": (float, "higher takes more of the prompt's colours; 0 to 1, default 1"),
    "across": (int, f"windows across the picture; more draw finer strokes; 1 to {MAX_ACROSS}"),
    "per_step": (int, f"windows in a step; more are cleaner and slower; 1 to {MAX_PER_STEP}"),
    "samples": (int, f"blends of windows; more are steadier; 1 to {MAX_SAMPLES}, default 49"),
    "concentration": (float, "higher styles the picture more as a whole; 0.01 to 100, default 1"),
    "layout_weight": (float, f"higher holds the layout, and what each part shows; {WEIGHT}"),
    "layout_detail": (str, f"the shapes that it holds: {', '.join(DETAILS)}"),
    "zecon_weight": (float, f"higher keeps each place recognisable; {WEIGHT}"),
    "vgg_weight": (float, f"higher keeps edges and small shapes; {WEIGHT}"),
    "pixel_weight": (float, f"higher keeps tones and colours; {WEIGHT}"),
}


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "text",
        help="restyle from words",
        description="Restyle a picture, a clip or a folder of them. The styles that --weights "
        "and --regions count are PROMPT, then each --also, then each --reference.",
    )
    add_files(parser)
    add, defaults = parser.add_argument, limits.Sampling()
    add("prompt", metavar="PROMPT", help="in English, such as 'a (thick:1.3) oil painting'")
    add("--also", action="append", default=[], metavar="PROMPT", help="one more prompt")
    add("--reference", action="append", default=[], type=Path, metavar="FILE", help="a painting")
    add("--negative", default="", metavar="PROMPT", help="a look to stay away from")
    bolder = "higher gives bolder strokes, and less of the photo"
    add_amount(parser, "--strength", bolder, limits.MAX_STRENGTH)
    add_seed(parser)
    add("--fast", action="store_true", help="a rougher picture in a third of the time")
    steps = f"more are cleaner and slower; {limits.MIN_STEPS} to {limits.MAX_STEPS}"
    add(
        "--steps",
        type=int,
        metavar="N",
        help=f"{steps}, default {defaults.steps}, or {FAST.steps} if --fast",
    )
    modes = "anchored paints over the photo; paper redraws it, and needs an ADM as --prior"
    add("--mode", choices=limits.MODES, default=defaults.mode, help=modes)
    sizes = f"{limits.MIN_WORKING_SIZE} to {limits.MAX_WORKING_SIZE}, automatic by default"
    add(
        "--working-size",
        type=int,
        default=0,
        metavar="PX",
        help=f"higher gives finer strokes; {sizes}",
    )
    add_save_look(parser)
    add("--prior", type=Path, default=BUILT_IN, metavar="FILE", help="the built-in one by default")
    add_clip(parser)
    add_vgg(parser)
    add_dino(parser)
    add_controls(parser)
    add_device(parser)
    add = parser.add_argument_group("the loss nodes' settings; a weight of 1 is tuned").add_argument
    for name, default in Terms()._asdict().items():
        kind, meaning = TERMS[name]
        add(f"--{name.replace('_', '-')}", type=kind, default=default, metavar="X", help=meaning)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    names = "strength", "seed", "negative", "fast", "steps", "mode", "working_size"
    options = {
        name: getattr(arguments, name)
        for name in (*names, "prior", "clip", "vgg", "dino", "device")
    }
    terms = Terms(**{name: getattr(arguments, name) for name in TERMS})
    texts, controls = [arguments.prompt, *arguments.also], controls_of(arguments)

    def build(inputs: Inputs) -> Pipeline:
        mix, style = mix_of(arguments, inputs, len(texts))
        prompts = [Prompt(text, *share) for text, share in zip(texts, mix, strict=True)]
        return from_text(prompts, style=style, controls=controls, terms=terms, **options)

    return run_and_save(arguments, plan(arguments, arguments.reference), build)
