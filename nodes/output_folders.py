"""The folders in ComfyUI's output that hold looks and LUTs. No name leads out of them."""

import re
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import folder_paths
from comfy_api.latest import io, ui
from server import PromptServer  # type: ignore[import-not-found]

from ..runtime.atomic import atomic_write
from ..runtime.errors import InputError

PART = r'[^\x00-\x1f<>:"/\\|?*.\s][^\x00-\x1f<>:"/\\|?*]*'  # of a name that every system allows
MAX_BYTES = 200


class OutputFolder(NamedTuple):
    folder: str
    suffix: str

    @property
    def home(self) -> Path:
        return Path(folder_paths.get_output_directory(), self.folder)

    def names(self) -> list[str]:
        paths = self.home.rglob(f"[!.]*{self.suffix}")
        return sorted(path.relative_to(self.home).as_posix() for path in paths)

    def path(self, name: str) -> Path:
        """Return where `name` belongs, with or without its suffix."""
        stem = name.strip().removesuffix(self.suffix)
        path = self.home / f"{stem}{self.suffix}"
        plain = len(stem.encode(errors="replace")) <= MAX_BYTES and re.fullmatch(
            f"({PART}/)*{PART}", stem
        )
        if not (plain and folder_paths.is_within_directory(str(self.home), str(path))):
            raise InputError(
                f"{name[:80]!r} is not a name inside output/{self.folder}: try one such as 'warm'"
            )
        return path

    def save(self, name: str, data: bytes, node: str) -> dict[str, Any]:
        """Save `data`, and return what `node` reports. A name that is taken gets a number."""
        first = path = self.path(name)
        numbers = count(2)
        while path.exists() and path.read_bytes() != data:
            path = first.with_stem(f"{first.stem} {next(numbers)}")
        if not path.exists():
            with atomic_write(path) as file:
                file.write(data)
        place = path.relative_to(self.home.parent)
        PromptServer.instance.send_progress_text(f"Saved as output/{place.as_posix()}", node)
        return {"files": [ui.SavedResult(path.name, place.parent.as_posix(), io.FolderType.output)]}


LOOKS, LUTS = OutputFolder("looks", ".look"), OutputFolder("luts", ".cube")
