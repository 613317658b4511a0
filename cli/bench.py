"""`geodesic-style bench`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from ..evaluation import speed
from ..evaluation.bench import Bench, sized
from ..imaging.examples import EXAMPLES, FOLDER
from ..imaging.files import read_picture
from ..runtime.devices import choose_device
from ..runtime.memory import peak_memory


def run(arguments: argparse.Namespace) -> int:
    device = choose_device(arguments.device)
    footage = arguments.footage or FOLDER / "rocket-clip.mp4"
    paths = (
        arguments.photo or EXAMPLES["astronaut"],
        arguments.painting or EXAMPLES["van-gogh-church"],
    )
    photo, painting = (sized(read_picture(path), 512) for path in paths)
    print(f"On {device}, with torch {torch.__version__}; threads: {torch.get_num_threads()}")
    with TemporaryDirectory() as folder:
        bench = Bench(device, photo, painting, footage, Path(folder))
        for name in arguments.only:
            for line in getattr(speed, f"time_{name}")(bench):
                print(line, flush=True)
    if peak := peak_memory(device):
        print(f"Peak memory: {peak / 1e9:.1f} GB")
    return 0
