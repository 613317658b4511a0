"""The commands that score results, and time and check the machine."""

import argparse
from pathlib import Path

from ...settings.names import BENCHMARKS, JUDGE
from ...settings.words import Sampler
from ..options import add_models, add_settings


def register(commands: argparse._SubParsersAction) -> None:
    evaluate = commands.add_parser(
        "evaluate",
        help="score results with the papers' metrics",
        description="Write scores.csv and sheet.png. Files in folders are paired by name.",
    )
    _add_shared(evaluate, "a folder for the table and the sheet", prompts_needed=False)
    add_models(evaluate, "vgg", clip=JUDGE)
    add = evaluate.add_argument
    add("results", nargs="+", type=Path, metavar="RESULT", help="a result, or a folder of them")
    add("--style", type=Path, help="the painting, or a folder of them; adds CF, GE and LP")
    add("--overwrite", action="store_true", help="replace the table and the sheet")
    evaluate.set_defaults(run="evaluate:run_evaluation")

    ablation = commands.add_parser(
        "ablate",
        help="restyle with parts of FAGStyle left out",
        description="Make a folder of results for each variant, at equal SSIM, for `evaluate`. "
        "Run the same command again to resume.",
    )
    _add_shared(ablation, "a folder for the variants' folders", prompts_needed=True)
    add_settings(ablation, Sampler, ["steps", "working_size"])
    add_models(ablation, "vgg", "clip")
    ablation.set_defaults(run="evaluate:run_ablation")
    _register_bench(commands)
    _register_doctor(commands)


def _add_shared(parser: argparse.ArgumentParser, out: str, prompts_needed: bool) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a photo, or a folder of them")
    parser.add_argument("-o", "--out", required=True, type=Path, help=out)
    add = parser.add_mutually_exclusive_group(required=prompts_needed).add_argument
    add("--prompt", help="the style of all pictures")
    add("--prompts", type=Path, metavar="FILE", help="a line for each picture in name order")


def _register_bench(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "bench",
        help="time the pack on this machine",
        description="Time each feature against a yardstick. A quarter of an hour on a CPU.",
    )
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    for name in ("photo", "painting"):
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help="in place of the example")
    footage = "a clip in place of the example; its first 60 frames are used"
    parser.add_argument("--footage", type=Path, metavar="FILE", help=footage)
    add_models(parser)
    parser.set_defaults(run="bench:run")


def _register_doctor(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "doctor",
        help="check that each method works on this machine",
        description="Run each method small, compare it with the CPU, and print a report to paste.",
    )
    add_models(parser)
    parser.set_defaults(run="doctor:run")
