"""Ordinary picture folders as training data."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Dataset

from ..imaging.files import read_picture
from ..imaging.sizes import resize, scale_size, size_of
from ..runtime.atomic import digest, digest_of_all
from ..runtime.errors import InputError
from ..runtime.seeds import stream

log = logging.getLogger(__name__)
MAX_SHORT_SIDE = 512  # larger pictures are reduced to the scale that the models work at


def find_pictures(folders: Sequence[Path], least_side: int) -> list[Path]:
    """List every usable picture under `folders`, and log the files that are skipped."""
    pictures, skipped = [], 0
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            try:
                if min(size_of(read_picture(path))) < least_side:
                    raise InputError(f"{path} is under {least_side} px on a side")
                pictures.append(path)
            except InputError as error:
                log.warning("Skipped: %s", error)
                skipped += 1
    log.info("Found %d pictures; skipped %d files", len(pictures), skipped)
    if not pictures:
        raise InputError(f"no usable pictures in {', '.join(map(str, folders))}")
    return pictures


def settings_of(*sets: Sequence[Path]) -> dict[str, Any]:
    """Count and digest each set of pictures, for a run's record."""
    counts = [len(pictures) for pictures in sets]
    digests = [digest_of_all(map(digest, pictures)) for pictures in sets]
    return {"pictures": counts if len(sets) > 1 else counts[0], "picture_digests": digests}


def jitter_colours(picture: Tensor, random: torch.Generator) -> Tensor:
    """Jitter the hue, saturation and gamma of half of all pictures, which are mostly brown."""
    chance, hue, saturation, gamma = torch.rand(4, generator=random).tolist()
    if chance < 0.5:
        return picture
    # Imported here, so that a broken torchvision stops no other command.
    from torchvision.transforms.v2.functional import adjust_hue, adjust_saturation

    picture = adjust_saturation(adjust_hue(picture, hue - 0.5), max(0, 3 * saturation - 0.5))
    return picture ** (2 ** (2 * gamma - 1))


class RandomCrops(Dataset[Tensor]):
    """An endless series of crops in 0..1. Crop `i` depends on the seed and on `i` alone."""

    def __init__(self, pictures: Sequence[Path], side: int, seed: int) -> None:
        self.pictures, self.side, self.seed = pictures, side, seed

    def __getitem__(self, index: int) -> Tensor:
        draws = torch.rand(4, generator=stream(self.seed, "crop", index), dtype=torch.float64)
        which, down, across, flip = draws.tolist()
        picture = read_picture(self.pictures[int(which * len(self.pictures))])[:, :3]
        factor = min(1, max(MAX_SHORT_SIDE, self.side) / min(size_of(picture)))
        picture = resize(picture, scale_size(size_of(picture), factor)).clamp(0, 1)
        height, width = size_of(picture)
        top, left = int(down * (height - self.side + 1)), int(across * (width - self.side + 1))
        crop = picture[0, :, top : top + self.side, left : left + self.side]
        return crop.flip(-1) if flip < 0.5 else crop
