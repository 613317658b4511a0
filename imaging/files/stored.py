"""What a picture file holds."""

from typing import Any, NamedTuple

import numpy as np

from ...runtime.imports import lazy_import
from .tags import Credit

pyvips = lazy_import("pyvips", "pyvips pyvips-binary")
SAMPLES = {"uchar": np.uint8, "ushort": np.uint16, "float": np.float32, "double": np.float64}
NO_DPI = 72.0, 72.0  # what programs assume
STRIP = 2**20  # pixels that are converted at a time


class Stored(NamedTuple):
    colours: np.ndarray  # [H, W, 1, 3 or 4]: grey, RGB or CMYK, upright, in the file's own type
    alpha: np.ndarray | None = None  # [H, W, 1]
    profile: bytes | None = None
    dpi: tuple[float, float] = NO_DPI  # across, down
    credit: Credit = Credit()


def strips(height: int, width: int) -> list[slice]:
    rows = max(1, STRIP // width)
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


def to_unit(samples: np.ndarray) -> np.ndarray:
    """Return a float32 copy in which 1 is white."""
    white = 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max
    return samples.astype(np.float32) / np.float32(white)


def from_unit(values: np.ndarray, kind: np.dtype | type) -> np.ndarray:
    if np.dtype(kind).kind == "f":
        return values.astype(kind)
    return (values.clip(0, 1) * np.iinfo(kind).max).round().astype(kind)


def pixels_of(image: Any) -> np.ndarray:
    """Compute [H, W, C] on this thread, since libvips's own threads do not survive a fork."""
    pixels = np.empty((image.height, image.width, image.bands), SAMPLES[image.format])
    region = pyvips.Region.new(image)
    for rows in strips(image.height, image.width):
        data = region.fetch(0, rows.start, image.width, rows.stop - rows.start)
        pixels[rows] = np.frombuffer(data, pixels.dtype).reshape(pixels[rows].shape)
    return pixels


def image_of(pixels: np.ndarray, interpretation: str, profile: bytes | None) -> Any:
    pyvips.cache_set_max(0)  # libvips would keep the pixels of its last hundred operations
    image = pyvips.Image.new_from_array(pixels, interpretation=interpretation).copy()
    if profile:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image
