"""Reference pictures, and the style that several of them make."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from ..runtime.devices import device_of
from ..runtime.errors import InputError
from ..runtime.settings import Checked, same_as
from ..settings.painting import Weighting
from .channels import check_pictures, to_rgb
from .colour.transfer import chroma_limits, clamp_chroma
from .masks import Masks, as_masks, group_by_region, item
from .sizes import mean_side, resize, size_of, with_mean_side
from .tiles import Sample, in_strips, sample_patches

T = TypeVar("T")
MAX_ENCODINGS = 12
MULTIPLE = 64  # of the sides that networks read a style at
MAX_SIDE = 2048  # the mean side that a larger reference is reduced to


@dataclass(frozen=True, eq=False)
class Reference(Checked):
    pictures: Tensor  # [1 or one per frame, C, H, W] in 0..1
    weight: float = same_as(Weighting, "weight")
    scale: float = same_as(Weighting, "scale")
    region: Masks | None = None

    def __post_init__(self) -> None:
        check_pictures(self.pictures)
        super().__post_init__()
        object.__setattr__(self, "pictures", _as_kept(self.pictures))
        if self.pictures.shape[1] == 4 and not self.pictures[:, 3].flatten(1).any(1).all():
            raise InputError("a reference picture is wholly transparent")
        object.__setattr__(self, "region", as_masks(self.region))

    @cached_property
    def encodings(self) -> dict[Any, Any] | None:
        """What `cached` has made of it, if it is `remembering`."""
        return None

    def remembering(self, encodings: dict[Any, Any]) -> "Reference":
        """Keep its encodings there for later pipelines, whose models must be unchanged."""
        vars(self)["encodings"] = encodings
        return self

    def weighted(self, weight: float) -> "Reference":
        vars(other := copy(self))["weight"] = weight
        return other

    @cached_property
    def chroma_limits(self) -> Tensor:
        return torch.stack([chroma_limits(each) for each in self.pictures.split(1)])

    def sample(self, index: int, side: float, sharp: bool = False) -> Sample:
        """Scale frame `index` for a picture of mean `side`. If `sharp`, never enlarge it."""
        picture = item(self.pictures, index).cpu()
        side = min(side * self.scale, mean_side(size_of(picture))) if sharp else side * self.scale
        return sample_at(picture, side)


def _as_kept(pictures: Tensor) -> Tensor:
    """Quantise to 8 bits and up to `MAX_SIDE` as a look does, so that a look repeats a picture."""
    pictures = pictures.detach().cpu().float()
    large = mean_side(size_of(pictures)) > MAX_SIDE
    if large or not all(_kept(each).equal(each) for each in pictures.split(1)):
        pictures = torch.cat([_kept(each) for each in pictures.split(1)])
    # Kernels round by strides, even by that of a batch of one, which `contiguous` leaves as it is.
    return (
        pictures.movedim(1, 3).contiguous().flatten().view_as(pictures.movedim(1, 3)).movedim(3, 1)
    )


def _kept(picture: Tensor) -> Tensor:
    if (factor := MAX_SIDE / mean_side(size_of(picture))) < 1:
        height, width = (max(1, int(factor * side)) for side in size_of(picture))
        if picture.shape[1] == 4:
            picture = torch.cat([to_rgb(picture), picture[:, 3:]], dim=1)
        picture = resize(picture, (height, width))
    picture = picture.expand(-1, max(3, picture.shape[1]), -1, -1)
    return picture.clamp(0, 1).mul_(255).round_().div_(255)


def sample_at(picture: Tensor, side: float) -> Sample:
    """Scale `picture` to a mean `side`, and take the patches that networks read as a style."""
    size, visible = with_mean_side(size_of(picture), max(side, MULTIPLE), MULTIPLE), None
    if picture.shape[1] == 4:
        visible = resize(picture[:, 3:].float(), size, "bilinear").clamp(0, 1)
    return sample_patches(resize(to_rgb(picture), size).clamp(0, 1), visible)


Style = Sequence[Reference]


def normalise_mix(style: Style) -> list[Reference]:
    """Drop references of weight 0, scale the weights to sum to 1, and sort by content."""
    total = sum(reference.weight for reference in style)
    if not total:
        raise InputError("a style needs at least one reference with a weight above 0")
    counting = [each.weighted(each.weight / total) for each in style if each.weight]
    return sorted(counting, key=_rank)


def _rank(reference: Reference) -> tuple[float, ...]:
    means = reference.pictures.mean((0, 2, 3)).tolist()
    return reference.weight, reference.scale, float(reference.pictures.mean()), *means


def cached(
    encode: Callable[..., T], style: Style, *keys: object, most: int = 2
) -> Callable[..., T]:
    """Cache the `most` recent results of `encode`, which depend on `style` and on `keys`.

    `keys` name the encoding, and hold its models. With references that are `remembering`, the
    results outlast the function.
    """

    @lru_cache(most)
    def lookup(*arguments: Any) -> T:
        stores = [each.encodings for each in style if each.encodings is not None]
        if not style or len(stores) < len(style):
            return encode(*arguments)
        known, *others = stores  # the others are held, so that their ids stay theirs
        devices = [device_of(x) for x in keys if isinstance(x, nn.Module)]
        mix = [(id(each.encodings), each.weight, each.scale) for each in style]
        if (key := (*keys, *devices, *mix, *arguments)) not in known:
            known[key] = encode(*arguments), others
            if len(known) > MAX_ENCODINGS:
                del known[next(iter(known))]
        return known[key][0]

    return lookup


def mean_scale(style: Style) -> float:
    return sum(each.weight * each.scale for each in style)


def style_index(style: Style, index: int) -> int:
    """Return the frame `index`, or 0 if all frames have the same references."""
    return index * any(len(reference.pictures) > 1 for reference in style)


def cache_key(style: Style, index: int, side: float) -> tuple[int, int]:
    """Round the arguments of `sample`, so that many frames and sizes share one encoding."""
    return style_index(style, index), round(side / 32) * 32


def limit_chroma(picture: Tensor, style: Style, index: int, amount: float = 1) -> Tensor:
    """Take out hues that no reference has, so that an ink drawing gives no coloured speck."""
    limits = torch.cat([item(reference.chroma_limits, index) for reference in style]).amax(0)
    return in_strips(lambda x: torch.lerp(x, clamp_chroma(x, limits), amount), picture)


def by_region(style: Style) -> list[tuple[list[Reference], Masks | None, float]]:
    """List each region's normalised mix, with the region and its weight."""
    groups = group_by_region((each, each.region) for each in normalise_mix(style))
    return [
        (normalise_mix(group), region, sum(each.weight for each in group))
        for group, region in groups
    ]
