"""Knowing files by their content, wherever they are and whatever they are called."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

PREFIX = "sha256:"


def digest(path: Path) -> str:
    found = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            found.update(chunk)
    return PREFIX + found.hexdigest()


def digest_of_all(parts: Iterable[str]) -> str:
    """Of digests or other text, in any order."""
    return PREFIX + hashlib.sha256(ascii(sorted(parts)).encode()).hexdigest()
