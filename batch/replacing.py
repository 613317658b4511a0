"""The one place that decides which files may be replaced."""

from collections.abc import Collection, Iterable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, Literal

from ..imaging.files import read_picture
from ..imaging.video.reading import is_clip, open_clip
from ..runtime.atomic import digest
from ..runtime.errors import InputError

Existing = Literal["refuse", "overwrite", "resume"]
Entry = Mapping[str, Any]  # a result's, in the record
HEAD = 32  # bytes of a result's start, by which a copy that was cut short is known


class Verdict(Enum):
    """What a resumed run does with a result. The values are what the user is told."""

    MAKE = "is made"
    KEEP = "is up to date"
    OUTDATED = (
        "is kept though its input has changed, since it may be retouched: delete it to remake it"
    )
    UNREADABLE = "cannot be read, and is not known to be this run's: delete it to remake it"


def require_replaceable(
    targets: Iterable[Path], inputs: Collection[Path], existing: Existing
) -> None:
    """Refuse a target that is an input under any name, or that exists and is not to be touched."""
    found = [target for target in targets if target.is_file()]
    protected = {_inode(path) for path in inputs if path.exists()} if found else ()
    for target in found:
        if _inode(target) in protected:
            raise InputError(f"{target} is an input, and inputs are never overwritten")
    if found and existing == "refuse":
        raise InputError(
            f"{found[0]} exists already: choose another name, or add --overwrite "
            '(in Python, existing="overwrite")'
        )


def judge(result: Path, entry: Entry | None, outdated: bool, scratch: bool = False) -> Verdict:
    """Remake only what the record knows to be ours and unchanged, or a part of such a file.

    `outdated` says that its inputs have changed. A `scratch` file is never the user's.
    """
    if not (result.is_file() and (size := result.stat().st_size)):
        return Verdict.MAKE
    made, now = (entry or {}).get("made"), digest(result)
    if entry and entry.get("replaces") == now:
        return Verdict.MAKE
    if made and made["digest"] == now:
        return Verdict.MAKE if outdated else Verdict.KEEP
    cut_short = made and size < made["size"] and made["head"].startswith(_head(result))
    if scratch or cut_short:
        if (scratch and outdated) or not _is_readable(result):
            return Verdict.MAKE
    elif not made and not _is_readable(result):
        return Verdict.UNREADABLE
    return Verdict.OUTDATED if outdated else Verdict.KEEP


def identify(result: Path) -> dict[str, Any]:
    """Describe a result that was just made, so that `judge` knows it again."""
    return {"digest": digest(result), "size": result.stat().st_size, "head": _head(result)}


def version_of(path: Path) -> tuple[int, int] | None:
    """Return a value that changes when anyone writes the file."""
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None


def _inode(path: Path) -> tuple[int, int]:
    return path.stat().st_dev, path.stat().st_ino


def _head(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(HEAD).hex()


def _is_readable(result: Path) -> bool:
    try:
        if is_clip(result):
            (clip := open_clip(result)).frame(len(clip) - 1)
        else:
            read_picture(result, as_stored=True)
    except InputError:
        return False
    return True
