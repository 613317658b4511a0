"""`geodesic-style text`."""

import argparse
from pathlib import Path

from ..api import Prompt, Terms, from_text
from ..fagstyle.losses.self_correlation import DETAILS
from ..fagstyle.priors import BUILT_IN
from ..fagstyle.sampling import MODES, Sampling
from ..fagstyle.tuning import FAST
from ..imaging.pipeline import Pipeline
from .common import add_clip, add_device, add_dino, add_vgg
from .controls import Inputs, add_controls, controls_of, mix_of
from .jobs import add_files, plan, run_jobs

TERMS = {
    "source_prompt": (str, "what the picture is now"),
    "match_weight": (float, "how much each window should look like the prompt"),
    "direction_weight": (float, "how much each window should change as the prompts differ"),
    "palette": (float, "how far to start from the prompt's colours, 0 to 1"),
    "across": (int, "windows across the short side; fewer draw larger strokes"),
    "per_step": (int, "windows looked at in each step"),
    "samples": (int, "blends of the windows in each step"),
    "concentration": (float, "low blends a few windows at a time, and high all"),
    "layout_weight": (float, "holds the layout, and what each part shows"),
    "layout_detail": (str, f"the shapes that it holds: {', '.join(DETAILS)}"),
    "zecon_weight": (float, "keeps each place recognisable"),
    "vgg_weight": (float, "keeps edges and small shapes"),
    "pixel_weight": (float, "keeps tones and colours"),
}


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "text",
        help="restyle from words",
        description="Restyle a picture, or a folder of them. The styles that --weights and "
        "--regions count are PROMPT, then each --also, then each --reference.",
    )
    add_files(parser)
    add, defaults = parser.add_argument, Sampling()
    add("prompt", metavar="PROMPT", help="the style, such as 'a watercolor painting'")
    add("--also", action="append", default=[], metavar="PROMPT", help="one more prompt")
    add("--reference", action="append", default=[], type=Path, metavar="FILE", help="a painting")
    add("--negative", default="", metavar="PROMPT", help="a look to stay away from")
    add("--strength", type=float, default=defaults.strength, help="0 to 3, default %(default)s")
    add("--seed", type=int, default=defaults.seed, help="default %(default)s")
    add("--fast", action="store_true", help="fewer steps and windows: a third of the time")
    add("--steps", type=int, help=f"default {defaults.steps}, or {FAST.steps} if --fast")
    add("--mode", choices=MODES, default=defaults.mode, help="auto is paper for an ADM prior")
    add("--working-size", type=int, default=0, metavar="PX", help="automatic by default")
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

    return run_jobs(plan(arguments, arguments.reference), build)
