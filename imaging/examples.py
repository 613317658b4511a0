"""The pictures that ship with the pack. assets/README.md credits them."""

from pathlib import Path

import torch
from torch import Tensor

from .files import read_picture

FOLDER = Path(__file__).parents[1] / "assets/examples"
EXAMPLES = {path.stem: path for path in sorted(FOLDER.glob("*.jpg"))}
CLIP = "rocket-pan"
FRAMES, SHIFT = 12, 6


def example(name: str) -> Tensor:
    """Read one of `EXAMPLES`, or make the frames of `CLIP` by panning over the rocket."""
    if name != CLIP:
        return read_picture(EXAMPLES[name])
    picture = read_picture(EXAMPLES["rocket"])
    width = picture.shape[-1] - FRAMES * SHIFT
    return torch.cat([picture[..., SHIFT * i : SHIFT * i + width] for i in range(FRAMES)])
