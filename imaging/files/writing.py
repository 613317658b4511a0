"""Writing an sRGB result with the depth, profile and credits of its input."""

from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from . import tags
from .spaces import apply_change, from_srgb, holds_results, srgb_profile
from .stored import Stored, from_unit, image_of, pyvips, strips

# Pillow writes the 8-bit formats: libvips has no BMP, and would spell an artist's name in ASCII.
SHALLOW: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True, "exact": True},
    "BMP": {},
}


def stored_like(picture: np.ndarray, like: Stored | None, kind: str) -> Stored:
    """Convert sRGB [H, W, 3 or 4] to the depth and profile of `like`, as far as `kind` can."""
    like = like or Stored(np.empty((0, 0, 3), np.uint8))
    depth: np.dtype | type = like.colours.dtype
    if kind != "TIFF":
        depth = np.uint16 if kind == "PNG" and like.colours.itemsize > 1 else np.uint8
    cmyk, profile = like.colours.shape[2] == 4, like.profile
    if retagged := cmyk or bool(profile and (kind == "BMP" or not holds_results(profile))):
        profile = srgb_profile()
    aligned = like.colours.shape == (*picture.shape[:2], 3) and not retagged
    colours = np.empty((*picture.shape[:2], 3), depth)
    for rows in strips(*picture.shape[:2]):
        rgb = picture[rows, :, :3].clip(0, 1)
        own = apply_change(rgb, like.colours[rows], profile) if aligned else from_srgb(rgb, profile)
        colours[rows] = from_unit(own, depth)
    alpha = from_unit(picture[..., 3:], depth) if picture.shape[2] == 4 else None
    return Stored(colours, alpha, profile, like.dpi, like.credit)


def write_stored(
    stored: Stored, file: BinaryIO, kind: str, quick: bool = False, texts: Mapping[str, str] = {}
) -> None:
    """Write `stored` alone, so that no other metadata of the input can reach the file."""
    pixels = stored.colours if stored.alpha is None else np.dstack([stored.colours, stored.alpha])
    exif, xmp = tags.as_exif(stored.credit, stored.dpi), tags.as_xmp(stored.credit)
    if kind in SHALLOW:
        metadata = {"icc_profile": stored.profile, "dpi": stored.dpi, "exif": exif, "xmp": xmp}
        Image.fromarray(pixels).save(file, kind, **SHALLOW[kind], **metadata)
        return
    image = image_of(pixels, "rgb16" if pixels.itemsize == 2 else "srgb", stored.profile)
    image = image.copy(xres=stored.dpi[0] / 25.4, yres=stored.dpi[1] / 25.4)
    if kind == "PNG":
        packing = {"filter": "up", "compression": 1} if quick else {"filter": "paeth"}
        tags.write_png(
            file, image.pngsave_buffer(keep="icc", **packing), stored.credit, exif, texts
        )
        return
    if xmp:
        image.set_type(pyvips.GValue.blob_type, "xmp-data", xmp)
    file.write(image.tiffsave_buffer(compression="deflate", resunit="inch"))
    tags.add_to_tiff(file, stored.credit)
