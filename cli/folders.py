"""The pictures that an argument names, and the files that go with them."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ..imaging.files import FORMATS
from ..runtime.errors import InputError

log = logging.getLogger(__name__)
PICTURES = (*FORMATS, ".jfif", ".gif", ".avif", ".heic", ".heif")  # the last two fail by name


def plain(name: str) -> str:
    """Without what differs between systems: capitals, and how an accent is encoded."""
    return unicodedata.normalize("NFC", name.casefold())


def pictures_at(place: Path, suffixes: Sequence[str] = PICTURES) -> list[Path]:
    """The file, or a folder's pictures in the order of their numbers: frame 10 follows frame 9."""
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
    return re.sub(r"\d+", lambda number: number[0].zfill(20), plain(path.name)), path.name


def companions(sources: Sequence[Path], place: Path, kind: str) -> list[Path]:
    """For each source, the file `place`, or the one in that folder that is named like it."""
    if not place.is_dir():
        return [place] * len(sources)
    by_stem: dict[str, list[Path]] = {}
    for path in pictures_at(place):
        by_stem.setdefault(plain(path.stem), []).append(path)
    found = []
    for source in sources:
        fitting = by_stem.get(plain(source.name)) or by_stem.get(plain(source.stem), [])
        fitting = [path for path in fitting if path.stem in (source.name, source.stem)] or fitting
        if len(fitting) != 1:
            count = "more than one" if fitting else "no"
            raise InputError(f"{place} has {count} {kind} named like {source.name}")
        found += fitting
    return found
