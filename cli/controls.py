"""The options of the Style Controls node, and of mixing styles."""

import argparse
from pathlib import Path
from typing import TypeVar

from torch import Tensor

from ..imaging.controls import FRAMES, MAX_STROKE, MIN_STROKE, Controls
from ..imaging.masks import read_mask
from ..runtime.errors import InputError

T = TypeVar("T")
EVERYWHERE = Path("-")


def add_controls(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("controls").add_argument
    add("--keep-colours", type=float, default=0, metavar="X", help="0 to 1, default 0")
    strokes = f"{MIN_STROKE} to {MAX_STROKE:g}, default 1"
    add("--stroke-size", type=float, default=1, metavar="X", help=strokes)
    add("--frames", choices=FRAMES, default=FRAMES[0], help="sequence is for a folder of video")
    add("--weights", type=float, nargs="+", metavar="X", help="one for each style")
    regions = "a mask for each style, or - for wherever the others are not"
    add("--regions", type=Path, nargs="+", default=[], metavar="FILE", help=regions)


def controls_of(arguments: argparse.Namespace) -> Controls:
    return Controls(arguments.keep_colours, arguments.stroke_size, arguments.frames)


def one_each(option: str, values: list[T] | None, styles: int, default: T) -> list[T]:
    if values and len(values) != styles:
        raise InputError(f"{option} needs one value for each style: {styles}, not {len(values)}")
    return values or [default] * styles


def region_files(arguments: argparse.Namespace) -> list[Path]:
    return [path for path in arguments.regions if path != EVERYWHERE]


def mix_of(arguments: argparse.Namespace, styles: int) -> list[tuple[float, Tensor | None]]:
    """The weight and the region of each style."""
    paths = one_each("--regions", arguments.regions, styles, EVERYWHERE)
    regions = [None if path == EVERYWHERE else read_mask(path) for path in paths]
    return list(zip(one_each("--weights", arguments.weights, styles, 1.0), regions, strict=True))
