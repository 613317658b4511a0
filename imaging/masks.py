"""Masks and regions. 1 means restyle."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor

from ..runtime.errors import InputError
from .counts import item
from .files import read_picture
from .sizes import Size, check_pixel_limit, resize, size_of

log = logging.getLogger(__name__)
T = TypeVar("T")
PLACEHOLDER = (64, 64)  # of the zeros that Load Image gives for a picture without transparency


def as_masks(mask: Tensor | None) -> Tensor | None:
    """[H, W], [B, H, W] or [B, 1, H, W] -> [B, 1, H, W]."""
    if mask is None:
        return None
    if not mask.numel() or mask.ndim < 2 or mask.shape[1:-2].numel() != 1:
        raise InputError(f"a mask must be [H, W] or [batch, H, W], not {list(mask.shape)}")
    check_pixel_limit(*size_of(mask))
    masks = mask.reshape(-1, 1, *size_of(mask))
    if not all(each.isfinite().all() for each in masks):
        raise InputError("the mask holds NaN or infinity")
    return masks


def mask_for(masks: Tensor | None, index: int, size: Size) -> Tensor | None:
    """Frame `index` of `masks`, stretched to `size`; None stands for the whole picture."""
    if masks is None:
        return None
    if size_of(masks) == PLACEHOLDER != size and not masks.any():
        if index == 0:
            log.info("An empty 64x64 mask is Load Image's way to say there is none: ignoring it")
        return None
    return resize(item(masks, index).float().cpu(), size, "bilinear").clamp(0, 1)


def grouped(pairs: Iterable[tuple[T, Tensor | None]]) -> list[tuple[list[T], Tensor | None]]:
    """Gather the things that have equal regions."""
    groups: list[tuple[list[T], Tensor | None]] = []
    for thing, region in pairs:
        for things, known in groups:
            if known is region or (not (known is None or region is None) and known.equal(region)):
                things.append(thing)
                break
        else:
            groups.append(([thing], region))
    return groups


def shares(regions: Sequence[Tensor | None], weights: Sequence[float], size: Size) -> list[Tensor]:
    """Each region's part [1, 1, H, W] of every pixel, whatever their order.

    Where regions overlap they divide by weight. None takes what the others leave.
    """
    nothing = torch.zeros(1, 1, *size)
    pairs = list(zip(regions, weights, strict=True))
    covered = sum((region for region in regions if region is not None), nothing).clamp(max=1)
    claims = sum((region * weight for region, weight in pairs if region is not None), nothing)
    rest = sum(weight for region, weight in pairs if region is None)
    return [
        (1 - covered) * (weight / rest)
        if region is None
        else covered * (region * weight / claims.clamp_min(1e-12))
        for region, weight in pairs
    ]


def read_mask(path: str | Path) -> Tensor:
    """A grey picture as [1, 1, H, W]. White is 1; black and transparent are 0."""
    picture = read_picture(path)
    rgb, transparent = picture[:, :3], picture.shape[1] == 4
    rgb = rgb * picture[:, 3:] if transparent else rgb
    mask = rgb.mean(1, keepdim=True)
    if (rgb - mask).abs().mean() > 0.005 or (transparent and not mask.any()):
        raise InputError(
            f"{path} is coloured, or black on transparent, so what it selects is unclear: "
            "save the mask as white (restyle) on black (keep)"
        )
    # JPEG leaves faint specks around an edge, which would touch pixels that are meant to stay.
    return mask.masked_fill(mask < 0.03, 0).masked_fill(mask > 0.97, 1)
