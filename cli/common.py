"""Arguments and output that the commands share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor
from tqdm import tqdm

from ..backbones import clip, dino, vgg
from ..runtime.progress import Progress


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cuda, mps or cpu; the best at hand by default")


def add_clip(parser: argparse.ArgumentParser, default: str = clip.DEFAULT) -> None:
    names = " or ".join(clip.MODELS)
    parser.add_argument("--clip", default=default, help=f"{names}, or a file; default {default}")


def add_vgg(parser: argparse.ArgumentParser) -> None:
    names = " or ".join(vgg.MODELS)
    parser.add_argument("--vgg", default=vgg.DEFAULT, help=f"{names}, or a file of either")


def add_dino(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dino", default=dino.DEFAULT, help=f"{dino.DEFAULT}, or a file of it")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    with tqdm(desc=title, unit="step", leave=False, disable=None) as bar:

        def show(done: int, total: int, preview: Tensor) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
