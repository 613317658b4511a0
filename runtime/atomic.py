"""Atomic writes leave the old file or the whole new one, and digests know a file by content."""

import hashlib
import os
import secrets
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".partial"
PREFIX = "sha256:"


def hidden(name: str) -> str:
    """Return the prefix of a file's temporary companions. Its own name may leave no room."""
    return f".{zlib.crc32(os.fsencode(name)):010}"


def remove_partial_files(folder: Path, name: str = "") -> None:
    """Remove the files that a killed run was writing, for the file `name` or for any."""
    for path in folder.glob(f"{hidden(name) if name else '.'}*{PARTIAL}"):
        if path.stem[1:].isdigit():
            path.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a hidden sibling of `path` that takes its place if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    token = secrets.randbits(64)  # processes of several machines may have one id
    partial = path.with_name(f"{hidden(path.name)}{token}{PARTIAL}")
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def digest(path: Path) -> str:
    found = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            found.update(chunk)
    return PREFIX + found.hexdigest()


def digest_of_all(parts: Iterable[str]) -> str:
    """Hash digests or other text, whatever their order."""
    return PREFIX + hashlib.sha256(ascii(sorted(parts)).encode()).hexdigest()
