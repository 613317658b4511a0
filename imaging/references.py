"""Reference pictures, and the style that several of them make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from ..runtime.errors import InputError, require_range
from .channels import check_pictures, to_rgb
from .colour.transfer import chroma_limits, clamp_chroma
from .masks import as_masks, group_by_region, item
from .sizes import mean_side, resize, size_of, with_mean_side
from .tiles import Sample, in_strips, sample_patches

MAX_WEIGHT = 100.0
MIN_SCALE, MAX_SCALE = 0.25, 4.0
MULTIPLE = 64  # of the sides that networks read a style at
MAX_SIDE = 2048  # the mean side that a larger reference is reduced to


@dataclass(frozen=True, eq=False)
class Reference:
    pictures: Tensor  # [1 or one per frame, C, H, W] in 0..1
    weight: float = 1.0
    scale: float = 1.0  # at 1, the reference is as large as the picture that it styles
    region: Tensor | None = None

    def __post_init__(self) -> None:
        check_pictures(self.pictures)
        require_range("a reference's weight", self.weight, 0, MAX_WEIGHT)
        require_range("a reference's scale", self.scale, MIN_SCALE, MAX_SCALE)
        object.__setattr__(self, "pictures", _as_kept(self.pictures))
        if self.pictures.shape[1] == 4 and not self.pictures[:, 3].flatten(1).any(1).all():
            raise InputError("a reference picture is wholly transparent")
        object.__setattr__(self, "region", as_masks(self.region))

    @cached_property
    def chroma_limits(self) -> Tensor:
        """Of each frame."""
        return torch.stack([chroma_limits(each) for each in self.pictures.split(1)])

    def sample(self, index: int, side: float, sharp: bool = False) -> Sample:
        """Frame `index`, for a picture of mean `side`. If `sharp`, it is never enlarged."""
        picture = item(self.pictures, index).cpu()
        side = min(side * self.scale, mean_side(size_of(picture))) if sharp else side * self.scale
        return sample_at(picture, side)


def _as_kept(pictures: Tensor) -> Tensor:
    """At 8 bits and up to `MAX_SIDE`, as a look holds them, so that a look repeats a picture."""
    pictures = pictures.detach().cpu().float()
    large = mean_side(size_of(pictures)) > MAX_SIDE
    if large or not all(_kept(each).equal(each) for each in pictures.split(1)):
        pictures = torch.cat([_kept(each) for each in pictures.split(1)])
    return pictures.contiguous(memory_format=torch.channels_last)  # resampling rounds by layout


def _kept(picture: Tensor) -> Tensor:
    if (factor := MAX_SIDE / mean_side(size_of(picture))) < 1:
        height, width = (max(1, int(factor * side)) for side in size_of(picture))
        if picture.shape[1] == 4:
            picture = torch.cat([to_rgb(picture), picture[:, 3:]], dim=1)
        picture = resize(picture, (height, width))
    picture = picture.expand(-1, max(3, picture.shape[1]), -1, -1)
    return picture.clamp(0, 1).mul_(255).round_().div_(255)


def sample_at(picture: Tensor, side: float) -> Sample:
    """What networks read of `picture` as a style, once it is scaled to a mean `side`."""
    size, visible = with_mean_side(size_of(picture), max(side, MULTIPLE), MULTIPLE), None
    if picture.shape[1] == 4:
        visible = resize(picture[:, 3:].float(), size, "bilinear").clamp(0, 1)
    return sample_patches(resize(to_rgb(picture), size).clamp(0, 1), visible)


Style = Sequence[Reference]


def normalise_mix(style: Style) -> list[Reference]:
    """The references that count, with weights that sum to 1, in an order of their own."""
    total = sum(reference.weight for reference in style)
    if not total:
        raise InputError("a style needs at least one reference with a weight above 0")
    counting = [replace(each, weight=each.weight / total) for each in style if each.weight]
    return sorted(counting, key=_rank)


def _rank(reference: Reference) -> tuple[float, ...]:
    means = reference.pictures.mean((0, 2, 3)).tolist()
    return reference.weight, reference.scale, float(reference.pictures.mean()), *means


def cache_key(style: Style, index: int, side: float, sharp: bool) -> tuple[int, int, bool]:
    """Arguments for `sample` that are equal for as many frames and sizes as can be."""
    per_frame = any(len(reference.pictures) > 1 for reference in style)
    return index * per_frame, round(side / 32) * 32, sharp


def limit_chroma(picture: Tensor, style: Style, index: int, amount: float = 1) -> Tensor:
    """Take out hues that no reference has, so that an ink drawing gives no coloured speck."""
    limits = torch.cat([item(reference.chroma_limits, index) for reference in style]).amax(0)
    return in_strips(lambda x: torch.lerp(x, clamp_chroma(x, limits), amount), picture)


def by_region(style: Style) -> list[tuple[list[Reference], Tensor | None, float]]:
    """The mixture in each region, the region, and its weight."""
    groups = group_by_region((each, each.region) for each in normalise_mix(style))
    return [
        (normalise_mix(group), region, sum(each.weight for each in group))
        for group, region in groups
    ]
