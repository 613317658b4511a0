"""Masks and regions, in which 1 means restyle, and the rule for batches of any input."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

import torch
from torch import Tensor

from ..runtime.errors import InputError
from .files import read_picture
from .sizes import Size, check_pixel_limit, resize, size_of

T = TypeVar("T")
FAINT = 0.03


@dataclass(frozen=True)
class MaskFrames:
    """A batch of masks that stays in its file or folder, and is read a frame at a time."""

    path: Path
    count: int
    read: Callable[[int], Tensor] = field(compare=False)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, frames: slice) -> Tensor:
        return torch.cat([self.read(number) for number in range(self.count)[frames]])


Masks = Tensor | MaskFrames
AnyMasks = TypeVar("AnyMasks", bound=Masks | None)


def as_masks(mask: AnyMasks) -> AnyMasks:
    """Reshape [H, W], [B, H, W] or [B, 1, H, W] to [B, 1, H, W]."""
    if not isinstance(mask, Tensor):
        return mask
    if not mask.numel() or mask.ndim < 2 or mask.shape[1:-2].numel() != 1:
        raise InputError(f"a mask must be [H, W] or [batch, H, W], not {list(mask.shape)}")
    check_pixel_limit(*size_of(mask))
    masks = mask.reshape(-1, 1, *size_of(mask))
    if not all(each.isfinite().all() for each in masks):
        raise InputError("the mask holds NaN or infinity")
    return cast(AnyMasks, masks)


def mask_for(masks: Masks | None, index: int, size: Size) -> Tensor | None:
    """Stretch frame `index` of `masks` to `size`. None stands for the whole picture."""
    if masks is None:
        return None
    return resize(item(masks, index).float().cpu(), size, "bilinear").clamp(0, 1)


def group_by_region(
    pairs: Iterable[tuple[T, Masks | None]],
) -> list[tuple[list[T], Masks | None]]:
    """Gather the things that have equal regions."""
    groups: list[tuple[list[T], Masks | None]] = []
    for thing, region in pairs:
        for things, known in groups:
            if _equal(known, region):
                things.append(thing)
                break
        else:
            groups.append(([thing], region))
    return groups


def _equal(first: Masks | None, second: Masks | None) -> bool:
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        return first.equal(second)
    return type(first) is type(second) and first == second


def region_shares(regions: Sequence[Tensor | None], weights: Sequence[float]) -> list[Tensor]:
    """Give each region its share of every pixel, whatever their order.

    Where regions overlap they divide by weight. None takes what the others leave.
    """
    nothing = torch.zeros(())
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
    """Read white on black, or white on transparent, as [1, 1, H, W]. White is 1."""
    return to_mask(read_picture(path, as_stored=True), path)


def to_mask(picture: Tensor, path: str | Path) -> Tensor:
    rgb, alpha = picture[:, :3], picture[:, 3:] if picture.shape[1] == 4 else torch.ones(1)
    light, dark = rgb.amax(1, keepdim=True), rgb.amin(1, keepdim=True)
    colour, mask = (light - dark) * alpha, (light + dark) / 2

    def unclear(cause: str) -> InputError:
        advice = "save the mask as white (restyle) on black (keep)"
        return InputError(f"{path} {cause}, so what it selects is unclear: {advice}")

    if alpha.min() < 1 - FAINT:  # one editor means what is left by it, and another what is erased
        if not alpha.any() or (dark < alpha - 0.1).any():
            raise unclear("has transparency, and the rest of it is not white")
        mask = alpha
    if colour.max() > 0.1 or colour.mean() > 0.01:
        raise unclear("is coloured")
    if 0 < (peak := float(mask.max())) < FAINT:
        is_one = any(math.isclose(peak * white, 1, rel_tol=1e-3) for white in (255, 65535))
        if not is_one or mask[mask > 0].min() < peak:
            raise unclear("is all but black, as a map of labels is")
        mask = mask / peak  # 0 and 1, as a segmenter saves it
    # JPEG leaves faint specks around an edge, which would touch pixels that are meant to stay.
    return mask.masked_fill(mask < FAINT, 0).masked_fill(mask > 1 - FAINT, 1)


def frame_count(batches: Iterable[tuple[str, Masks | None]]) -> int:
    """Count the frames of named `batches`. Each has one item for all frames, or one for each."""
    counts = [(name, len(batch)) for name, batch in batches if batch is not None]
    many = {count: name for name, count in counts if count != 1}
    if len(many) > 1:
        listed = " and ".join(f"{count} {name}" for count, name in many.items())
        raise InputError(f"{listed} do not match: give one for all frames, or one for each")
    return next(iter(many), 1)


def item(batch: Masks, index: int) -> Tensor:
    """Return what frame `index` gets of `batch`, as a batch of one."""
    return batch[:1] if len(batch) == 1 else batch[index : index + 1]
