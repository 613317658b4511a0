"""Picture files in and out, looking as they do in a viewer."""

import io
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageCms, ImageOps
from torch import Tensor

from ..runtime.atomic import atomic_write
from ..runtime.errors import InputError
from .sizes import check_pixel_limit

FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".webp": "WEBP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
}


def read_picture(path: str | Path) -> Tensor:
    """The file as upright sRGB in 0..1: [1, 3, H, W], or [1, 4, H, W] if it has transparency."""
    try:
        with Image.open(path) as file:
            check_pixel_limit(file.height, file.width)
            picture = _to_srgb(ImageOps.exif_transpose(file))
    except Image.DecompressionBombError as error:
        raise InputError(f"cannot read {path}: it is over the 150 megapixel limit") from error
    except (OSError, SyntaxError, ValueError, ImageCms.PyCMSError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    return from_pil(picture)


def _to_srgb(picture: Image.Image) -> Image.Image:
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip and not scale
        picture = Image.fromarray((np.asarray(picture) / 257).round().astype(np.uint8))
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    if profile:
        embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = {"GRAY": "L", "CMYK": "CMYK"}.get(embedded.profile.xcolor_space.strip(), "RGB")
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(embedded, srgb, mode, "RGB")
        picture = transform.apply(picture.convert(mode))
    picture = picture.convert("RGB")
    if alpha is not None and alpha.getextrema() != (255, 255):
        picture.putalpha(alpha)
    return picture


def picture_format(path: Path, alpha: bool) -> str:
    """The format that the name of `path` asks for, if it can hold the picture."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path} must end in one of {', '.join(FORMATS)}")
    kind = FORMATS[path.suffix.lower()]
    if alpha and kind in ("JPEG", "BMP"):
        raise InputError(f"{path} cannot hold the picture's transparency: save it as .png")
    return kind


def write_picture(picture: Tensor, path: str | Path) -> None:
    """Save [1, C, H, W] in 0..1. A failed write leaves whatever was at `path` before."""
    kind = picture_format(path := Path(path), alpha=picture.shape[1] == 4)
    options = {"quality": 95} if kind in ("JPEG", "WEBP") else {}
    with atomic_write(path) as file:
        to_pil(picture).save(file, kind, **options)


def from_pil(picture: Image.Image) -> Tensor:
    """An RGB or RGBA image as [1, C, H, W] in 0..1."""
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)[None] / 255


def to_pil(picture: Tensor) -> Image.Image:
    """The first frame of [B, 3 or 4, H, W] in 0..1 as an 8-bit image."""
    pixels = picture[0].detach().float().clamp(0, 1).mul(255).round().byte()
    return Image.fromarray(pixels.permute(1, 2, 0).cpu().numpy())
