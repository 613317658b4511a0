"""The options of the Style Controls node, and of mixing styles."""

import argparse
from pathlib import Path
from typing import NamedTuple, TypeVar

from torch import Tensor

from ..imaging.controls import FRAMES, MAX_KEY_EVERY, MAX_STROKE, MIN_STROKE, Controls
from ..imaging.files import read_picture
from ..imaging.masks import read_mask
from ..imaging.references import Reference
from ..runtime.errors import InputError

T = TypeVar("T")
EVERYWHERE = Path("-")


class Inputs(NamedTuple):
    """The files that one picture's style is made of."""

    paintings: tuple[Path, ...]
    regions: tuple[Path, ...]  # of each style, or none


def add_controls(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("controls").add_argument
    colours = "higher keeps more of the photo's colours; 0 to 1, default 0"
    add("--keep-colours", type=float, default=0, metavar="X", help=colours)
    strokes = f"higher paints with a broader brush; {MIN_STROKE} to {MAX_STROKE:g}, default 1"
    add("--stroke-size", type=float, default=1, metavar="X", help=strokes)
    likeness = "higher follows the photo more closely; 0 to 1, default %(default)s"
    add("--likeness", type=float, default=Controls.likeness, metavar="X", help=likeness)
    add(
        "--faces", action=argparse.BooleanOptionalAction, default=True, help="more likeness on them"
    )
    marked = "white has full likeness; a folder holds one for each picture"
    add("--likeness-mask", type=Path, metavar="FILE", help=marked)
    kinds = "sequence is for video, and a clip's default; series gives a set one mapping of colour"
    add("--frames", choices=FRAMES, help=kinds)
    every = f"paint every Nth frame of a sequence, 1 to {MAX_KEY_EVERY}; by the motion by default"
    add("--key-every", type=int, default=0, metavar="N", help=every)
    add("--seamless", action="store_true", help="a texture that tiles still tiles")
    add("--weights", type=float, nargs="+", metavar="X", help="one for each style")
    add("--scales", type=float, nargs="+", metavar="X", help="of each painting's strokes")
    regions = "a mask or a folder of them for each style, or - for wherever the others are not"
    add("--regions", type=Path, nargs="+", default=[], metavar="FILE", help=regions)


def controls_of(arguments: argparse.Namespace) -> Controls:
    names = "keep_colours", "stroke_size", "likeness", "faces", "key_every", "seamless"
    settings = {name: getattr(arguments, name) for name in names}
    return Controls(frames=arguments.frames or FRAMES[0], **settings)


def mix_of(
    arguments: argparse.Namespace, inputs: Inputs, prompts: int = 0
) -> tuple[list[tuple[float, Tensor | None]], list[Reference]]:
    """The weight and the region of each of the `prompts`, and the paintings that follow them."""
    styles = prompts + len(inputs.paintings)
    paths = _one_each("--regions", list(inputs.regions), styles, EVERYWHERE)
    regions = [None if path == EVERYWHERE else read_mask(path) for path in paths]
    mix = list(zip(_one_each("--weights", arguments.weights, styles, 1.0), regions, strict=True))
    scales = _one_each("--scales", arguments.scales, len(inputs.paintings), 1.0, "painting")
    paintings = zip(inputs.paintings, scales, mix[prompts:], strict=True)
    return mix[:prompts], [Reference(read_picture(p), w, s, r) for p, s, (w, r) in paintings]


def _one_each(
    option: str, values: list[T] | None, count: int, default: T, kind: str = "style"
) -> list[T]:
    if values and len(values) != count:
        raise InputError(f"{option} needs one value for each {kind}: {count}, not {len(values)}")
    return values or [default] * count
