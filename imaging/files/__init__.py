"""Picture files in and out, looking as they do in a viewer."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ...runtime.atomic import atomic_write
from ...runtime.errors import InputError
from ...settings.names import FORMATS
from ..channels import check_pictures
from ..sizes import Size, size_of
from .reading import read_stored
from .spaces import to_srgb
from .stored import strips, to_unit
from .writing import stored_like, write_stored

logging.getLogger("pyvips").setLevel(logging.ERROR)  # it remarks on every tag that it does not know
log = logging.getLogger(__name__)
LONGEST_SIDES = {"JPEG": 65500, "WEBP": 16383}


def read_picture(path: str | Path, as_stored: bool = False) -> Tensor:
    """Read a file as upright sRGB in 0..1: [1, 3, H, W], or [1, 4, H, W] if it has transparency.

    `as_stored` is for values that are no colours, such as a mask's: it ignores the profile.
    """
    stored = read_stored(Path(path))
    height, width = stored.colours.shape[:2]
    picture = np.empty((height, width, 3 if stored.alpha is None else 4), np.float32)
    for rows in strips(height, width):
        picture[rows, :, :3] = to_srgb(stored.colours[rows], None if as_stored else stored.profile)
        if stored.alpha is not None:
            picture[rows, :, 3:] = to_unit(stored.alpha[rows]).clip(0, 1)
    return torch.from_numpy(picture).permute(2, 0, 1)[None]


def picture_format(path: Path, alpha: bool = False, size: Size = (1, 1)) -> str:
    """Return the format that the name of `path` asks for, if it can hold the picture."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path} must end in one of {', '.join(FORMATS)}")
    kind = FORMATS[path.suffix.lower()]
    if alpha and kind in ("JPEG", "BMP"):
        raise InputError(f"{path} cannot hold the picture's transparency: save it as .png")
    if kind in LONGEST_SIDES and max(size) > (longest := LONGEST_SIDES[kind]):
        raise InputError(
            f"{path} cannot hold a side of {max(size)} px, only {longest}: save it as .png or .tif"
        )
    return kind


def write_picture(
    picture: Tensor,
    path: str | Path,
    like: str | Path | None = None,
    quick: bool = False,
    texts: Mapping[str, str] = {},
) -> None:
    """Save sRGB [1, C, H, W] in 0..1. A failed write leaves whatever was at `path` before.

    `like` is the file that the picture was made from. The result gets its depth, profile, DPI
    and credits, and its exact values where the picture is unchanged. A `quick` PNG is packed
    loosely, for a file that will not last. A PNG also holds `texts`.
    """
    check_pictures(picture)
    kind = picture_format(path := Path(path), picture.shape[1] == 4, size_of(picture))
    original = None if like is None else read_stored(Path(like))
    if original and original.colours.shape[2] == 4:
        log.warning("%s is CMYK, and %s is RGB, tagged as sRGB", like, path)
    frame = picture[0].detach().float().cpu().expand(max(3, picture.shape[1]), -1, -1)
    stored = stored_like(frame.permute(1, 2, 0).numpy(), original, kind)
    with atomic_write(path) as file:
        write_stored(stored, file, kind, quick, texts)


def from_pil(picture: Image.Image) -> Tensor:
    """Convert an RGB or RGBA image to [1, C, H, W] in 0..1."""
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)[None] / 255


def to_pil(picture: Tensor) -> Image.Image:
    """Convert the first frame of [B, 3 or 4, H, W] in 0..1 to an 8-bit image."""
    pixels = picture[0].detach().float().clamp(0, 1).mul(255).round().byte()
    return Image.fromarray(pixels.permute(1, 2, 0).cpu().numpy())
