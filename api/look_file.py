"""A look's file is a ZIP archive: one JSON document, and the pictures and tensors it names."""

import io
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo, is_zipfile

import numpy as np
import safetensors.torch
import torch
from PIL import Image, UnidentifiedImageError
from torch import Tensor

from ..analogy.lesson import Lesson
from ..backbones.store import ModelRef
from ..imaging.controls import Controls
from ..imaging.files import from_pil, to_pil
from ..imaging.masks import Masks, as_masks
from ..pipeline.core import Pipeline
from ..runtime.atomic import atomic_write
from ..runtime.errors import InputError
from ..runtime.settings import settings_of
from .look_json import from_json, to_json
from .looks import Look
from .specs import Spec

FORMAT, VERSION = "geodesic-style look", 2
DOCUMENT = "look.json"
MAX_STEPS, MAX_TEXT, MAX_BYTES, MAX_PIXELS = 4, 2**20, 256 * 10**6, 64 * 10**6
# The keys that name a picture, with its format and the modes that it may have.
PICTURES = {"pictures": ("PNG", "RGB", "RGBA"), "region": ("TIFF", "F"), "series": ("TIFF", "F")}
NO_REGION = 64, 64  # an empty one of this size is Load Image's lack of a mask, as 0.2.0 saved it
CONTROLS = settings_of(Controls)  # the others, such as masks, belong to one photo
DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, SyntaxError, RuntimeError, ArithmeticError),
    *(
        LookupError,
        TypeError,
        ValueError,
        Image.DecompressionBombError,
        safetensors.SafetensorError,
    ),
)


class NewerLookError(InputError):
    """A look in a format that this release does not know."""


def save_look(paint: Pipeline | Look, path: str | Path) -> None:
    """Write the look of `paint`. It replaces only another look, and a failed write nothing."""
    data = look_bytes(paint)
    require_look_or_nothing(path := Path(path))
    with atomic_write(path) as file:
        file.write(data)


def require_look_or_nothing(path: Path) -> None:
    if is_zipfile(path):
        with ZipFile(path) as archive:
            if DOCUMENT in archive.namelist():
                return
    if path.exists() and path.stat().st_size:
        raise InputError(f"{path} exists and is not a look, so it is never overwritten")


def look_bytes(paint: Pipeline | Look) -> bytes:
    """Encode a look's file. Equal looks give equal bytes."""
    (look := Look.of(paint)).require_repeatable()
    names, sizes = dict[bytes, str](), list[int]()

    def store(value: Any, key: str) -> Any:
        if isinstance(value, Lesson):
            data = safetensors.torch.save(value.tensors)
            return names.setdefault(data, f"{len(names) + 1}.safetensors")
        if key not in PICTURES:
            return ModelRef.of(value)._asdict()
        image, kind = _as_image(value, key), PICTURES[key][0]
        sizes.append(image.width * image.height)
        _require_within(sum(sizes), MAX_PIXELS, "pixels")
        image.save(file := io.BytesIO(), kind)
        return names.setdefault(file.getvalue(), f"{len(names) + 1}.{kind.lower()}")

    controls = {name: x.kind(getattr(look.controls, name)) for name, x in CONTROLS.items()}
    steps = [
        {x: y for x, y in step.items() if y is not None} for step in to_json(look.specs, store)
    ]
    document = {"format": FORMAT, "version": VERSION, "controls": controls, "steps": steps}
    if look.mapping is not None:
        document["series"] = store(look.mapping, "series")
    text = json.dumps(document, indent=1, ensure_ascii=False).encode(errors="backslashreplace")
    _require_within(len(text), MAX_TEXT, "bytes of text")
    _require_within(len(text) + sum(map(len, names)), MAX_BYTES, "bytes")
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for data, name in {text: DOCUMENT, **names}.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)  # with no date in it
    with ZipFile(file) as archive:
        _read(archive)  # what could not be read again is not saved
    return file.getvalue()


def _as_image(batch: Masks, key: str) -> Image.Image:
    if len(batch := batch if key == "pictures" else as_masks(batch)) > 1:
        raise InputError(
            f"a look holds one {'region' if key == 'region' else 'painting'} for each style, and "
            f"here each of {len(batch)} frames has its own"
        )
    if key == "pictures":
        return to_pil(batch[:1])
    plane = batch[:1][0, 0].detach().float().cpu()
    return Image.fromarray((plane if plane.any() else plane[:1, :1]).numpy())


def read_look(path: str | Path) -> Look:
    if not (path := Path(path)).is_file():
        raise InputError(f"there is no look at {path}")
    try:
        _require_within(path.stat().st_size, MAX_BYTES, "bytes")
        with ZipFile(path) as archive:
            return _read(archive)
    except NewerLookError:
        raise
    except DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged, or is not a look of this release: {cause}") from error


def _read(archive: ZipFile) -> Look:
    entries, sizes = {entry.filename: entry for entry in archive.infolist()}, []
    _require_within(sum(entry.file_size for entry in entries.values()), MAX_BYTES, "bytes")
    _require_within(entries[DOCUMENT].file_size, MAX_TEXT, "bytes of text")

    def read(name: str) -> bytes:
        if entries[name].compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # others have no bound
            raise InputError(f"{name} is not stored or deflated")
        with archive.open(name) as file:
            return file.read(entries[name].file_size)

    def picture(name: str, kind: str, *modes: str) -> Tensor | None:
        try:
            image = Image.open(io.BytesIO(read(name)), formats=[kind])
        except UnidentifiedImageError:
            raise InputError(f"{name} is not a {kind} file") from None
        sizes.append(image.width * image.height)
        _require_within(sum(sizes), MAX_PIXELS, "pixels")
        if image.mode not in modes:
            raise InputError(f"{name} is not {' or '.join(modes)}")
        if kind == "PNG":
            return from_pil(image)
        plane = torch.tensor(np.array(image))
        return None if image.size == NO_REGION and not plane.any() else as_masks(plane)

    def with_files(members: dict[str, Any]) -> dict[str, Any]:
        if "lesson" in members:
            members["lesson"] = Lesson(safetensors.torch.load(read(members["lesson"])))
        named = (key for key in PICTURES if members.get(key) is not None)
        return members | {key: picture(members[key], *PICTURES[key]) for key in named}

    heading = json.loads(text := read(DOCUMENT))
    if heading["format"] != FORMAT or heading["version"] < 1:
        raise InputError(f"it is not called a {FORMAT}")
    if heading["version"] > VERSION:
        raise NewerLookError(
            f"{archive.filename} is a look of version {heading['version']}, and this release "
            f"reads up to version {VERSION}: update Geodesic Style"
        )
    document = json.loads(text, object_hook=with_files)
    if unknown := [key for key in document["controls"] if key not in CONTROLS]:
        raise InputError(f"this release has no setting {unknown[0][:40]!r}")
    if not 1 <= len(document["steps"]) <= MAX_STEPS:
        raise InputError(f"a look has 1 to {MAX_STEPS} steps, not {len(document['steps'])}")
    specs = from_json(Sequence[Spec], document["steps"], "steps")
    controls = {x: from_json(CONTROLS[x].kind, y, x) for x, y in document["controls"].items()}
    return Look(specs, Controls(**controls), document.get("series"))


def _require_within(amount: int, most: int, unit: str) -> None:
    if amount > most:
        raise InputError(f"a look may hold {most:,} {unit}, and this one has more")
