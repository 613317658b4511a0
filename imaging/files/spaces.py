"""ICC conversion between a file's own colours and sRGB."""

import io
import struct
from functools import cache, lru_cache

import numpy as np
from PIL import ImageCms

from .stored import from_unit, image_of, pixels_of, pyvips, to_unit

MODES = {"GRAY": "L", "RGB": "RGB", "CMYK": "CMYK"}
REPAINTED = 0.25  # a pixel that changed this much keeps none of the colour that sRGB could not hold
# By way of XYZ: between two profiles, 16-bit values go through a table too coarse for shadows.
PATH = {"pcs": "xyz", "intent": "relative", "black_point_compensation": True}


@cache
def srgb_profile() -> bytes:
    return pyvips.Image.profile_load("srgb")


def gamma_profile(gamma: float) -> bytes:
    """Return sRGB's profile with a plain power curve. Its three channels share one."""
    profile = bytearray(
        srgb_profile().replace("sRGB".encode("utf-16be"), "gAMA".encode("utf-16be"))
    )
    struct.pack_into(">Ii", profile, profile.index(b"para") + 8, 0, round(gamma * 65536))
    profile[84:100] = bytes(16)  # no checksum
    return bytes(profile)


@lru_cache(8)
def space_of(profile: bytes) -> str | None:
    """Return one of `MODES`, or None if the profile cannot be used."""
    try:
        parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        space = parsed.profile.xcolor_space.strip()
        ImageCms.buildTransform(parsed, ImageCms.createProfile("sRGB"), MODES[space], "RGB")
    except (OSError, KeyError, ImageCms.PyCMSError):
        return None
    return space


@lru_cache(8)
def holds_results(profile: bytes) -> bool:
    """Tell whether RGB can be converted into the profile. A scanner's converts only out of it."""
    parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile
    writable = parsed.is_intent_supported(ImageCms.Intent.PERCEPTUAL, ImageCms.Direction.OUTPUT)
    return space_of(profile) == "RGB" and bool(writable)


@lru_cache(8)
def _is_srgb(profile: bytes | None) -> bool:
    """Tell whether the profile is within a level of sRGB, whose copies differ in rounding."""
    if profile is None or space_of(profile) != "RGB":
        return profile is None
    colours = np.mgrid[0.2:0.81:0.2, 0.2:0.81:0.2, 0.2:0.81:0.2].reshape(3, 1, -1).T
    probe = np.concatenate([colours, np.linspace([[0, 0, 0]], [[1, 1, 1]], 32)])
    return bool(abs(_convert(probe, profile) - probe).max() < 1 / 255)


def _convert(colours: np.ndarray, profile: bytes) -> np.ndarray:
    kind = {1: "grey16", 3: "rgb16", 4: "cmyk"}[colours.shape[2]]
    image = image_of(from_unit(colours, np.uint16), kind, profile)
    return to_unit(pixels_of(image.icc_import(embedded=True, **PATH).colourspace("rgb16")))


def to_srgb(colours: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Convert stored grey, RGB or CMYK to float32 [H, W, 3] in 0..1."""
    values = to_unit(colours).clip(0, 1)
    if profile and not _is_srgb(profile):
        return _convert(values, profile)
    if values.shape[2] == 4:  # as browsers show CMYK that has no profile
        return (1 - values[..., :3]) * (1 - values[..., 3:])
    return np.broadcast_to(values, (*values.shape[:2], 3))


def from_srgb(rgb: np.ndarray, profile: bytes | None) -> np.ndarray:
    if _is_srgb(profile):
        return rgb
    image = image_of(from_unit(rgb, np.uint16), "rgb16", profile).colourspace("xyz")
    return to_unit(pixels_of(image.icc_export(depth=16, **PATH)))


def apply_change(rgb: np.ndarray, colours: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Convert `rgb` to the profile, keeping the stored `colours` exactly where it equals them.

    What sRGB clipped fades as a pixel changes, or a vivid flower would show through its new paint.
    """
    before, own = to_srgb(colours, profile), to_unit(colours)
    change = abs(rgb - before).max(2, keepdims=True)
    lost = own - from_srgb(before, profile)
    kept = (1 - change / REPAINTED).clip(0, 1)
    return np.where(change == 0, own, from_srgb(rgb, profile) + kept * lost)
