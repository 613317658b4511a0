"""A look's file: a ZIP archive of one JSON document and the pictures that it names."""

import io
import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..imaging.files import from_pil, to_pil
from ..imaging.masks import as_masks
from ..runtime.errors import InputError

FORMAT, VERSION = "geodesic-style look", 1
DOCUMENT = "look.json"
MAX_TEXT, MAX_BYTES, MAX_PIXELS = 2**20, 256 * 10**6, 64 * 10**6
# The settings that hold a picture: its format, and the modes that it may have.
PICTURES = {"pictures": ("PNG", ("RGB", "RGBA")), "region": ("TIFF", ("F",))}
DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, SyntaxError, RuntimeError, ArithmeticError),
    *(LookupError, TypeError, ValueError, Image.DecompressionBombError),
)


class NewerLookError(InputError):
    """A look in a format that this release does not know."""


def write_archive(document: Mapping[str, Any]) -> bytes:
    names: dict[bytes, str] = {}
    sizes = []

    def stored(value: Any, key: str = "") -> Any:
        if isinstance(value, Mapping):
            return {name: stored(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [stored(each) for each in value]
        if not isinstance(value, Tensor):
            return value
        image, kind = _as_image(value, key), PICTURES[key][0]
        sizes.append(image.width * image.height)
        _require_within(sum(sizes), MAX_PIXELS, "pixels")
        image.save(data := io.BytesIO(), kind)
        return names.setdefault(data.getvalue(), f"{len(names) + 1}.{kind.lower()}")

    whole = {"format": FORMAT, "version": VERSION, **stored(document)}
    text = json.dumps(whole, indent=1, ensure_ascii=False).encode(errors="backslashreplace")
    _require_within(len(text), MAX_TEXT, "bytes of text")
    _require_within(len(text) + sum(map(len, names)), MAX_BYTES, "bytes")
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for data, name in {text: DOCUMENT, **names}.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)  # with no date in it
    return file.getvalue()


def _as_image(pictures: Tensor, key: str) -> Image.Image:
    if key == "region":
        pictures = as_masks(pictures)[:, 0]  # type: ignore[index]
    if len(pictures) > 1:
        raise InputError(
            f"a look holds one {'region' if key == 'region' else 'painting'} for each style, and "
            f"here each of {len(pictures)} frames has its own"
        )
    if key == "region":
        return Image.fromarray(pictures[0].detach().float().cpu().numpy())
    return to_pil(pictures)


@contextmanager
def read_archive(path: Path) -> Iterator[dict[str, Any]]:
    """The document with its pictures in place. What fails in the block is blamed on the file."""
    if not path.is_file():
        raise InputError(f"there is no look at {path}")
    try:
        _require_within(path.stat().st_size, MAX_BYTES, "bytes")
        with ZipFile(path) as archive:
            yield _document(archive, path)
    except NewerLookError:
        raise
    except DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged, or is not a look of this release: {cause}") from error


def _document(archive: ZipFile, path: Path) -> dict[str, Any]:
    entries, sizes = {entry.filename: entry for entry in archive.infolist()}, []
    _require_within(sum(entry.file_size for entry in entries.values()), MAX_BYTES, "bytes")
    _require_within(entries[DOCUMENT].file_size, MAX_TEXT, "bytes of text")

    def read(name: str) -> bytes:
        if entries[name].compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # others have no bound
            raise InputError(f"{name} is not stored or deflated")
        with archive.open(name) as file:
            return file.read(entries[name].file_size)

    def with_pictures(settings: dict[str, Any]) -> dict[str, Any]:
        for key, (kind, modes) in PICTURES.items():
            if (name := settings.get(key)) is not None:
                image = Image.open(io.BytesIO(read(name)), formats=[kind])
                sizes.append(image.width * image.height)
                _require_within(sum(sizes), MAX_PIXELS, "pixels")
                if image.mode not in modes:
                    raise InputError(f"{name} is not {' or '.join(modes)}")
                region = key == "region"
                settings[key] = (
                    as_masks(torch.tensor(np.array(image))) if region else from_pil(image)
                )
        return settings

    heading = json.loads(text := read(DOCUMENT))
    if heading["format"] != FORMAT or heading["version"] < 1:
        raise InputError(f"it is not called a {FORMAT}")
    if heading["version"] > VERSION:
        raise NewerLookError(
            f"{path} is a look of version {heading['version']}, and this release reads up to "
            f"version {VERSION}: update Geodesic Style"
        )
    return json.loads(text, object_hook=with_pictures)


def _require_within(amount: int, most: int, unit: str) -> None:
    if amount > most:
        raise InputError(f"a look may hold {most:,} {unit}, and this one has more")
