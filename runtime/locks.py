"""One run at a time for a place that results go to."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .atomic import PARTIAL
from .errors import InputError

LOCK = ".geodesic-style.lock"


@contextmanager
def sole_writer(folder: Path, name: str = "") -> Iterator[None]:
    """Hold `folder`, or only the file `name` in it. The system frees what a killed run held."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / (
        f".{hashlib.sha256(ascii(name).encode()).hexdigest()[:16]}.lock" if name else LOCK
    )
    try:
        (lock := FileLock(path)).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another run is writing {folder / name}: wait for it, or write somewhere else"
        ) from None
    try:
        if not name:
            remove_partial_files(folder)
        yield
    finally:
        with suppress(OSError):  # on Windows it is open, and goes when it is released
            path.unlink()
        lock.release()


def remove_partial_files(folder: Path) -> None:
    """Those that a killed run was writing."""
    for path in folder.glob(f".*{PARTIAL}"):
        if path.stem[1:].isdigit():
            path.unlink(missing_ok=True)
