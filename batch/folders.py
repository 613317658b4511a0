"""Listing the pictures that a path names, and finding the files that go with them."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ..imaging.files import FORMATS
from ..imaging.video.reading import is_clip
from ..runtime.atomic import digest, digest_of_all
from ..runtime.errors import InputError

log = logging.getLogger(__name__)
PICTURES = (*FORMATS, ".jfif", ".gif", ".avif", ".heic", ".heif")  # the last two fail by name


def fold_name(name: str) -> str:
    """Remove what differs between systems: capitals, and how an accent is encoded."""
    return unicodedata.normalize("NFC", name.casefold())


def pictures_at(place: Path, clips: bool = False) -> list[Path]:
    """List the file, or a folder's pictures in natural order: frame 10 follows frame 9."""
    if not place.is_dir():
        return [place]
    files = [path for path in place.iterdir() if path.is_file() and not path.name.startswith(".")]
    pictures = [x for x in files if x.suffix.lower() in PICTURES or (clips and is_clip(x))]
    if not pictures:
        raise InputError(f"{place} holds no pictures ({', '.join(PICTURES)}){' or clips' * clips}")
    for path in sorted({*files} - {*pictures}):
        log.info("Passed over %s, which is not named as a picture", path)
    return sorted(pictures, key=_place_in_order)


def _place_in_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), fold_name(path.name)), path.name


def companions(
    sources: Sequence[Path], place: Path, kind: str, per_frame: bool = False
) -> list[Path]:
    """Find for each source the file `place`, or the one in that folder that is named like it.

    If `per_frame`, a clip may have a clip, and a clip that is painted alone the whole folder.
    """
    if not place.is_dir():
        return [place] * len(sources)
    by_stem: dict[str, list[Path]] = {}
    for path in pictures_at(place, clips=per_frame):
        by_stem.setdefault(fold_name(path.stem), []).append(path)
    found = []
    for source in sources:
        fitting = by_stem.get(fold_name(source.name)) or by_stem.get(fold_name(source.stem), [])
        fitting = [path for path in fitting if path.stem in (source.name, source.stem)] or fitting
        if not fitting and per_frame and len(sources) == 1 and is_clip(source):
            fitting = [place]
        if len(fitting) != 1:
            count = "more than one" if fitting else "no"
            raise InputError(f"{place} has {count} {kind} named like {source.name}")
        found += fitting
    return found


def digest_at(place: Path) -> str:
    """Hash a file, or the names and contents of a folder's pictures."""
    if not place.is_dir():
        return digest(place)
    return digest_of_all(path.name + digest(path) for path in pictures_at(place))
