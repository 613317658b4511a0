"""Listing the pictures that a path names, and finding the files that go with them."""

import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from torch import Tensor

from ..imaging.files import FORMATS, read_picture
from ..pipeline.core import Lazy
from ..runtime.errors import InputError

log = logging.getLogger(__name__)
PICTURES = (*FORMATS, ".jfif", ".gif", ".avif", ".heic", ".heif")  # the last two fail by name


def fold_name(name: str) -> str:
    """Remove what differs between systems: capitals, and how an accent is encoded."""
    return unicodedata.normalize("NFC", name.casefold())


def pictures_at(place: Path, suffixes: Sequence[str] = PICTURES) -> list[Path]:
    """List the file, or a folder's pictures in natural order: frame 10 follows frame 9."""
    if not place.is_dir():
        return [place]
    files = [path for path in place.iterdir() if path.is_file() and not path.name.startswith(".")]
    pictures = [path for path in files if path.suffix.lower() in suffixes]
    if not pictures:
        raise InputError(f"{place} holds no pictures ({', '.join(suffixes)})")
    for path in sorted({*files} - {*pictures}):
        log.info("Passed over %s, which is not named as a picture", path)
    return sorted(pictures, key=_place_in_order)


def _place_in_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), fold_name(path.name)), path.name


def companions(sources: Sequence[Path], place: Path, kind: str) -> list[Path]:
    """Find for each source the file `place`, or the one in that folder that is named like it."""
    if not place.is_dir():
        return [place] * len(sources)
    by_stem: dict[str, list[Path]] = {}
    for path in pictures_at(place):
        by_stem.setdefault(fold_name(path.stem), []).append(path)
    found = []
    for source in sources:
        fitting = by_stem.get(fold_name(source.name)) or by_stem.get(fold_name(source.stem), [])
        fitting = [path for path in fitting if path.stem in (source.name, source.stem)] or fitting
        if len(fitting) != 1:
            count = "more than one" if fitting else "no"
            raise InputError(f"{place} has {count} {kind} named like {source.name}")
        found += fitting
    return found


def frame_number(path: Path) -> int:
    return int([-1, *re.findall(r"\d+", path.stem)][-1])


def read_keyframes(place: Path | None, frames: Mapping[int, int]) -> Mapping[int, Tensor]:
    """Key the pictures at `place` by position. `frames` maps a frame's number to its position."""
    files: dict[int, Path] = {}
    for path in pictures_at(place) if place else ():
        if (position := frames.get(frame_number(path))) is None or position in files:
            raise InputError(
                f"the keyframe {path} is not named by the number of a frame of its own"
            )
        files[position] = path
    return Lazy(files, lambda position: read_picture(files[position]))
