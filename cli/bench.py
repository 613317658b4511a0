"""`geodesic-style bench`."""

import argparse
from pathlib import Path

import torch

from ..evaluation.speed import BENCHMARKS
from ..imaging.examples import FOLDER
from ..runtime.devices import choose_device
from ..runtime.memory import peak_memory
from .options import add_models


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "bench",
        help="time the pack on this machine",
        description="Time each method at 512 px against a yardstick. Minutes on a CPU.",
    )
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    footage = "a clip for the video benchmark, which takes its first 60 frames"
    parser.add_argument(
        "--footage", type=Path, default=FOLDER / "rocket-clip.mp4", metavar="FILE", help=footage
    )
    add_models(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    device = choose_device(arguments.device)
    print(f"On {device}, with torch {torch.__version__}; threads: {torch.get_num_threads()}")
    for name in arguments.only:
        inputs = [arguments.footage] if name == "video" else []
        for work, seconds, yardstick, theirs in BENCHMARKS[name](device, *inputs):
            times = f"{seconds:.3g} s against {theirs:.3g} s"
            print(f"{work}: {seconds / theirs:.2f} x {yardstick} ({times})", flush=True)
        if peak := peak_memory(device):
            print(f"  peak memory so far: {peak / 1e9:.1f} GB")
    return 0
