"""`geodesic-style text`."""

import argparse
from pathlib import Path

from ..backbones.clip import load_clip
from ..backbones.vgg import load_vgg
from ..fagstyle.guidance import Prompt, text_guidance
from ..fagstyle.priors import BUILT_IN, load_prior
from ..fagstyle.prompts import check_prompts
from ..fagstyle.restyle import restyler
from ..fagstyle.sampling import MODES, Sampling, default_steps
from ..imaging.files import read_picture
from ..imaging.references import Reference
from ..runtime.devices import choose_device
from .common import add_clip, add_device, add_vgg
from .controls import add_controls, controls_of, mix_of, region_files
from .jobs import add_files, plan, run_jobs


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
    add("--steps", type=int, help=f"default {defaults.steps}, or {default_steps(True)} if --fast")
    add("--mode", choices=MODES, default=defaults.mode, help="auto is paper for an ADM prior")
    add("--working-size", type=int, default=0, metavar="PX", help="automatic by default")
    add("--prior", type=Path, default=BUILT_IN, metavar="FILE", help="the built-in one by default")
    add_clip(parser)
    add_vgg(parser)
    add_controls(parser)
    add_device(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    steps = default_steps(arguments.fast) if arguments.steps is None else arguments.steps
    sampling = Sampling(
        arguments.strength, arguments.seed, steps, arguments.mode, arguments.working_size
    )
    controls, texts = controls_of(arguments), [arguments.prompt, *arguments.also]
    for text in texts:
        check_prompts(text, negative=arguments.negative)
    mix = mix_of(arguments, len(texts) + len(arguments.reference))
    prompts = [Prompt(text, *share) for text, share in zip(texts, mix, strict=False)]
    style = [
        Reference(read_picture(path), weight, region=region)
        for path, (weight, region) in zip(arguments.reference, mix[len(texts) :], strict=True)
    ]
    device = choose_device(arguments.device)
    jobs = plan(arguments, [*arguments.reference, *region_files(arguments)])
    prior = load_prior(arguments.prior).to(device)
    models = load_clip(arguments.clip).to(device), load_vgg(arguments.vgg).to(device)
    paper = sampling.is_paper(prior)
    guidance = text_guidance(prompts, *models, paper, arguments.negative, style, arguments.fast)
    pipeline = restyler(guidance, prior, sampling, controls)
    return run_jobs(jobs, [pipeline], pipeline)
