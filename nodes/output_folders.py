"""The places in ComfyUI's output that the nodes write to. No name leads out of them."""

import re
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import folder_paths
from comfy_api.latest import io, ui
from server import PromptServer

from ..imaging.sizes import Size
from ..runtime.atomic import atomic_write
from ..runtime.errors import InputError

FORBIDDEN = r'\x00-\x1f<>:"\\|?*'  # in a name, by some system
PART = rf"[^{FORBIDDEN}/.\s][^{FORBIDDEN}/]*"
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
            unfit = re.search(f"[{FORBIDDEN}]", stem)
            advice = f"take out the {unfit[0]!r}" if unfit else "try one such as 'warm'"
            raise InputError(f"{name[:80]!r} is not a name inside output/{self.folder}: {advice}")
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
        return {"files": [saved_result(path)]}


def numbered_path(prefix: str, suffix: str, size: Size) -> Path:
    """Name the next file of `prefix` in the output folder, as Save Image does."""
    output = folder_paths.get_output_directory()
    folder, name, number, *_ = folder_paths.get_save_image_path(prefix, output, *size[::-1])
    return Path(folder, f"{name}_{number:05}_{suffix}")


def saved_result(path: Path) -> ui.SavedResult:
    folder = path.parent.relative_to(folder_paths.get_output_directory())
    return ui.SavedResult(path.name, "/".join(folder.parts), io.FolderType.output)


LOOKS, LUTS = OutputFolder("looks", ".look"), OutputFolder("luts", ".cube")
