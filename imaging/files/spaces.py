"""Between a file's own colours and sRGB."""

import io
from functools import cache, lru_cache

import numpy as np
import pyvips
from PIL import ImageCms

from .stored import from_unit, image_of, pixels_of, to_unit

MODES = {"GRAY": "L", "RGB": "RGB", "CMYK": "CMYK"}
REPAINTED = 0.25  # a pixel that changed this much keeps none of the colour that sRGB could not hold
# By way of XYZ: between two profiles, 16-bit values go through a table too coarse for shadows.
PATH = {"pcs": "xyz", "intent": "relative", "black_point_compensation": True}


@cache
def srgb_profile() -> bytes:
    return pyvips.Image.profile_load("srgb")


@lru_cache(8)
def space_of(profile: bytes) -> str | None:
    """One of `MODES`, or None if the profile cannot be used."""
    try:
        parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        space = parsed.profile.xcolor_space.strip()
        ImageCms.buildTransform(parsed, ImageCms.createProfile("sRGB"), MODES[space], "RGB")
    except (OSError, KeyError, ImageCms.PyCMSError):
        return None
    return space


@lru_cache(8)
def holds_results(profile: bytes) -> bool:
    """Whether any colour can be taken to the profile. A scanner's leads only one way."""
    parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile
    writable = parsed.is_intent_supported(ImageCms.Intent.PERCEPTUAL, ImageCms.Direction.OUTPUT)
    return space_of(profile) == "RGB" and bool(writable)


@lru_cache(8)
def _is_srgb(profile: bytes | None) -> bool:
    """Its many copies differ in their rounding, and a tagged file should equal an untagged one."""
    if profile is None or space_of(profile) != "RGB":
        return profile is None
    colours = np.mgrid[0.2:0.81:0.2, 0.2:0.81:0.2, 0.2:0.81:0.2].reshape(3, 1, -1).T
    probe = np.concatenate([colours, np.linspace([[0, 0, 0]], [[1, 1, 1]], 32)])
    return bool(abs(_converted(probe, profile) - probe).max() < 1 / 255)


def _converted(colours: np.ndarray, profile: bytes) -> np.ndarray:
    kind = {1: "grey16", 3: "rgb16", 4: "cmyk"}[colours.shape[2]]
    image = image_of(from_unit(colours, np.uint16), kind, profile)
    return to_unit(pixels_of(image.icc_import(embedded=True, **PATH).colourspace("rgb16")))


def to_srgb(colours: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Stored grey, RGB or CMYK as float32 [H, W, 3] in 0..1."""
    values = to_unit(colours).clip(0, 1)
    if profile and not _is_srgb(profile):
        return _converted(values, profile)
    if values.shape[2] == 4:  # as browsers show CMYK that has no profile
        return (1 - values[..., :3]) * (1 - values[..., 3:])
    return np.broadcast_to(values, (*values.shape[:2], 3))


def from_srgb(rgb: np.ndarray, profile: bytes | None) -> np.ndarray:
    if _is_srgb(profile):
        return rgb
    image = image_of(from_unit(rgb, np.uint16), "rgb16", profile).colourspace("xyz")
    return to_unit(pixels_of(image.icc_export(depth=16, **PATH)))


def changed_to(rgb: np.ndarray, colours: np.ndarray, profile: bytes | None) -> np.ndarray:
    """The stored RGB `colours`, changed as `rgb` differs from their sRGB: exact where it does not.

    What sRGB clipped fades as a pixel changes, or a vivid flower would show through its new paint.
    """
    before, own = to_srgb(colours, profile), to_unit(colours)
    change = abs(rgb - before).max(2, keepdims=True)
    lost = own - from_srgb(before, profile)
    kept = (1 - change / REPAINTED).clip(0, 1)
    return np.where(change == 0, own, from_srgb(rgb, profile) + kept * lost)
