"""Reading a file's pixels and metadata. What libvips would misread is refused by name."""

import logging
import mmap
import os
import re
import struct
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from ...runtime.errors import InputError
from ..channels import MAX_VALUE, MIN_VALUE
from ..sizes import MAX_MEGAPIXELS, check_pixel_limit
from . import tags
from .spaces import gamma_profile, space_of, srgb_profile
from .stored import NO_DPI, SAMPLES, Stored, pixels_of, pyvips
from .tags import Credit

log = logging.getLogger(__name__)
LOADERS = "png", "jpeg", "uhdr", "webp", "tiff", "gif", "heif"
TIFFS = b"II*\0", b"MM\0*", b"II+\0"
FIELDS = "icc-", "exif-data", "xmp-", "iptc-", "png-", "heif-", "orientation", "n-pages", "vips-l"
CONVERT = "export it as PNG, TIFF or JPEG"
UNREAD = "If it is whole, this variant is not read: export it as PNG, or 8- or 16-bit LZW TIFF"
MOVING = "it is an animation, and not one picture: restyle it as a clip"
HEIC = (
    f"HEIC is not read: {CONVERT}, as `heif-convert IN.heic OUT.png` does, "
    "or on a Mac `sips -s format png IN.heic --out OUT.png`"
)
GREY_12, LAB_8 = (1, (12,)), (8, (8, 8, 8))
PREVIEW = 1  # the bit of NewSubfileType that marks a reduced copy
DAMAGED_TAGS = SyntaxError, ValueError, TypeError, LookupError, struct.error
Tags = Mapping[int, Any]


def read_stored(path: Path) -> Stored:
    try:
        with path.open("rb") as file:  # Pillow reads a TIFF's tags only when they are asked for
            return _read(path, file)
    except Image.DecompressionBombError as error:
        limit = f"it is over the {MAX_MEGAPIXELS} megapixel limit"
        raise InputError(f"cannot read {path}: {limit}") from error
    except (OSError, SyntaxError, ValueError, struct.error) as error:
        cause = getattr(error, "strerror", None) or error
        advice = f". {UNREAD}" if isinstance(error, OSError) and not error.errno else ""
        raise InputError(f"cannot read {path}: {cause}{advice}") from error
    except pyvips.Error as error:
        cause = error.detail.strip().partition("\n")[0] or "it ends too soon"
        raise InputError(f"cannot read {path}: {cause.rstrip('.')}. {UNREAD}") from error


def open_with_pillow(path: Path, formats: list[str] | None = None) -> Image.Image:
    """Open a file without Pillow's warning of its size, which `check_pixel_limit` judges."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        return Image.open(path, formats=formats)


def _read(path: Path, file: BinaryIO) -> Stored:
    if not (start := file.read(4)):
        raise InputError("it is empty")
    file.seek(0)
    page = _only_page(list(tags.directories(file))) if start in TIFFS else {}
    samples = page.get(Tag.PhotometricInterpretation), page.get(Tag.BitsPerSample)
    if start.startswith(b"BM") or samples in (GREY_12, LAB_8):
        image = _load_with_pillow(path)
    else:
        image = _load(path)
    check_pixel_limit(image.height, image.width)
    fields = {name: image.get(name) for name in image.get_fields() if name.startswith(FIELDS)}
    fields |= {name.split("-", 3)[3]: fields[name] for name in fields if name.startswith("png-com")}
    _check_kind(image, fields)
    profile = fields.get("icc-profile-data")
    if fields.get("vips-loader", "").startswith(("png", "heif")):
        profile = _read_header(path, fields)
    if image.interpretation in ("lab", "labs"):
        image, profile = image.icc_export(output_profile="srgb", depth=16), srgb_profile()
    pixels, dpi = pixels_of(image), [round(25.4 * x, 2) for x in (image.xres, image.yres)]
    if pixels.dtype.kind == "f" and not MIN_VALUE <= pixels.min() <= pixels.max() <= MAX_VALUE:
        span = f"its values run from {pixels.min():g} to {pixels.max():g}, and 0..1 is read"
        raise InputError(f"{span}: if it is HDR, tone-map it and export it at 16 bits")

    turn = fields.get("orientation", 1)
    if turn > 4:
        pixels, dpi = pixels.swapaxes(0, 1), dpi[::-1]
    pixels = pixels[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]
    colours, alpha = _split_alpha(path, pixels, image.interpretation, page)
    if profile:
        space = space_of(profile)
        if space == "RGB" and colours.shape[2] == 1:
            colours = np.broadcast_to(colours, (*colours.shape[:2], 3))
        elif space != {1: "GRAY", 3: "RGB", 4: "CMYK"}[colours.shape[2]]:
            _warn(path.absolute(), "its colour profile is damaged or does not fit, and is ignored")
            profile = None
    across, down = dpi if min(dpi) > 25.4 else NO_DPI  # libvips's value where a file has none
    return Stored(colours, alpha, profile, (across, down), _find_credit(path, fields, page))


def _only_page(pages: list[Tags]) -> Tags:
    if not pages:
        raise InputError("it is a TIFF without a picture")
    if pages[0].get(Tag.NewSubfileType, 0) & PREVIEW:
        raise InputError(f"it is a camera's raw file: develop it, and {CONVERT}")
    if more := sum(not page.get(Tag.NewSubfileType, 0) & PREVIEW for page in pages[1:]):
        raise InputError(f"it is a TIFF of {more + 1} pages: save each as a file of its own")
    return pages[0]


def _load(path: Path) -> Any:
    pyvips.cache_set_max(0)  # libvips would keep the file open
    pyvips.vips_lib.vips_error_clear()  # and would report an earlier file's fault for this one
    source = pyvips.Source.new_from_file(os.fsencode(path))
    found = pyvips.vips_lib.vips_foreign_find_load_source(source.pointer)
    name = pyvips.ffi.string(found).decode().lower() if found else ""
    if not any(kind in name for kind in LOADERS):
        raise InputError(f"it is no picture of a kind that is read: {CONVERT}")
    return pyvips.Image.new_from_source(source, "", access="sequential", fail_on="error")


def _load_with_pillow(path: Path) -> Any:
    """Load BMP, 12-bit grey and 8-bit Lab, which pyvips's own build of libvips cannot read."""
    with open_with_pillow(path) as file:
        check_pixel_limit(file.height, file.width)
        if file.mode == "I;16":
            pixels, kind = (np.asarray(file) / 4095 * 65535).round().astype(np.uint16), "grey16"
        else:
            pixels, kind = np.asarray(file.convert("RGBA")), "srgb"
        across, down = (max(1, float(x) / 25.4) for x in file.info.get("dpi", (0, 0)))
    return pyvips.Image.new_from_array(pixels, interpretation=kind).copy(xres=across, yres=down)


def _check_kind(image: Any, fields: Mapping[str, Any]) -> None:
    loader = fields.get("vips-loader", "")
    if fields.get("heif-compression", "av1") != "av1":
        raise InputError(HEIC)
    if image.format not in SAMPLES and image.interpretation != "labs":
        raise InputError("its samples are signed or 32-bit integers: export it at 8 or 16 bits")
    if fields.get("n-pages", 1) > 1 and not loader.startswith("tiff"):
        raise InputError(MOVING)


def _read_header(path: Path, fields: dict[str, Any]) -> bytes | None:
    """Return the profile of a PNG or AVIF, and heed the chunks that libvips passes over."""
    profile = fields.get("icc-profile-data")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        header = data[: data.find(b"IDAT" if "png" in fields["vips-loader"] else b"mdat")]
    if re.search(rb"\x08acTL(?!\0\0\0\x01)", header, re.DOTALL):
        raise InputError(MOVING)
    if code := re.search(rb"(?:\x04cICP|colrnclx\0)(.)\0?(.)", header, re.DOTALL):
        primaries, curve = ord(code[1]), ord(code[2])
        if curve in (16, 18) or (primaries > 2 and not profile):
            raise InputError("it is HDR, or wide gamut with no profile: export it with a profile")
    if b"eXIf" in header and "exif-data" not in fields:
        _warn(path.absolute(), "its EXIF data is damaged, and is ignored")
    if "exif-data" not in fields and (text := fields.get("Raw profile type exif")):
        with suppress(*DAMAGED_TAGS):  # ImageMagick's form: a name, a length and hexadecimal
            fields["exif-data"] = exif = bytes.fromhex("".join(text.split()[2:]))
            fields["orientation"] = int(tags.exif_tags(exif).get(Tag.Orientation, 1))
    gamma = re.search(rb"\0\0\0\x04gAMA(....)", header, re.DOTALL)
    if gamma and not (profile or code or b"\x01sRGB" in header):
        exponent = 1e5 / max(1, int.from_bytes(gamma[1], "big"))
        if 0.1 < exponent < 10 and abs(exponent - 2.2) > 0.1:  # 2.2 stands for sRGB
            return gamma_profile(exponent)
    return profile


def _split_alpha(
    path: Path, pixels: np.ndarray, interpretation: str, page: Tags
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the colours, and the alpha if it hides anything. A TIFF says which channel that is."""
    count = 4 if interpretation == "cmyk" else 1 if pixels.shape[2] < 3 else 3
    extras = page.get(Tag.ExtraSamples) or [2] * (pixels.shape[2] - count)
    if page and page.get(Tag.PhotometricInterpretation) in (0, 1):
        count = 1
    if 0 in extras:
        _warn(path.absolute(), "its extra channels, such as saved selections, are left out")
    alphas = (pixels[..., i : i + 1] for i, meaning in enumerate(extras, count) if meaning)
    alpha, opaque = next(alphas, None), 1 if pixels.dtype.kind == "f" else 256**pixels.itemsize - 1
    return pixels[..., :count], None if alpha is None or (alpha >= opaque).all() else alpha


def _find_credit(path: Path, fields: Mapping[str, Any], page: Tags) -> Credit:
    """Take each field from the first place that has it. Only XMP holds every alphabet."""
    places: list[tuple[str, Callable[[Any], Credit], Any]] = [
        ("XMP", tags.from_xmp, fields.get("xmp-data")),
        ("EXIF", lambda data: tags.from_tags(tags.exif_tags(data)), fields.get("exif-data")),
        ("TIFF", tags.from_tags, page),
        ("IPTC", tags.from_iptc, fields.get("iptc-data")),
    ]
    found = []
    for name, parse, data in places:
        try:
            found += [parse(data)] if data else []
        except DAMAGED_TAGS:
            _warn(path.absolute(), f"its {name} data is damaged, and is ignored")
    found.append(tags.from_png(fields))
    return Credit(*(next(filter(None, values), "") for values in zip(*found, strict=True)))


@cache
def _warn(path: Path, fault: str) -> None:
    """Warn only once, since a file is read again for its result and for each training crop."""
    log.warning("%s: %s", path, fault)
