"""Crops of a content and a style, as SCIN trains on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.data import Dataset

from ..imaging.channels import to_rgb
from ..imaging.files import read_picture
from ..imaging.filters import blur
from ..imaging.sizes import resize, size_of
from ..runtime.seeds import stream
from .folders import jitter_colours


@dataclass(eq=False)
class Pairs(Dataset[Tensor]):
    """An endless series of [2, 3, crop, crop]. Pair `i` depends on the seed and on `i` alone.

    Each picture is cropped as if its short side were somewhere in the range `sides`. With `vary`,
    styles are also turned, recoloured and sharpened, which makes a small folder go further.
    """

    folders: tuple[Sequence[Path], Sequence[Path]]
    crop: int
    sides: tuple[int, int]
    vary: bool
    seed: int

    def __getitem__(self, index: int) -> Tensor:
        random = stream(self.seed, "pair", index)
        content, style = (self._crop(pictures, random) for pictures in self.folders)
        return torch.cat([content, _augment(style, random) if self.vary else style])

    def _crop(self, pictures: Sequence[Path], random: torch.Generator) -> Tensor:
        which, zoom, down, across, flip = torch.rand(5, generator=random).tolist()
        picture = to_rgb(read_picture(pictures[int(which * len(pictures))]))
        (height, width), (least, most) = size_of(picture), self.sides
        share = min(1, self.crop / (least * (most / least) ** zoom))
        side = max(1, round(share * min(height, width)))
        top, left = int(down * (height - side + 1)), int(across * (width - side + 1))
        crop = resize(picture[..., top : top + side, left : left + side], (self.crop, self.crop))
        return (crop.flip(-1) if flip < 0.5 else crop).clamp(0, 1)


def _augment(style: Tensor, random: torch.Generator) -> Tensor:
    turn, contrast, sharpness = torch.rand(3, generator=random).tolist()
    style = jitter_colours(style.rot90(int(4 * turn), (2, 3)), random)
    style = style + max(0, 2.5 * sharpness - 1.25) * (style - blur(style, 1.0))
    return torch.lerp(style.mean(), style, max(1, 1.6 * contrast)).clamp(0, 1)
