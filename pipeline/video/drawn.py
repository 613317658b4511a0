"""The artist's keyframes: each is fitted to its frame, and its retouches are cut out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import torch
from torch import Tensor

from ...imaging.colour.spaces import ramp
from ...imaging.filters import blur
from ...imaging.registration import MismatchError, Registration, register
from ...imaging.sizes import Size, require_same_shape, resize, shrink, size_of
from .decals import Decal, Pose, cut_decals, track_decals

COMPARED_SIDE = 256  # px
OTHER_COLOUR = 0.09  # a key whose usual colour is further from the method's has a look of its own
OTHER_TEXTURE = 2.0  # and so has one with this many times its fine contrast, or a half
RETOUCHED, SURELY = (0.12, 0.22), 0.3  # differences from the method's paint
CHUNK = 24  # frames that are read forwards to be tracked backwards


def fit_key(frame: Tensor, key: Tensor) -> Registration | None:
    """Register `key` on its `frame`. A layer of retouches, or a free drawing, lies as it is."""
    if key[:, 3:].prod(1).mean() > frame[:, 3:].prod(1).mean() / 2:
        with suppress(MismatchError):
            return register(frame, key)
    require_same_shape(keyframe=key, frame=frame)
    return None


class Drawn(NamedTuple):
    rgb: Tensor
    opacity: Tensor

    @staticmethod
    def on(frame: Tensor, key: Tensor, fit: Registration | None) -> "Drawn":
        """Lay `key` on its `frame`. Where the frame is as clear as the key, the key is opaque."""
        rgb, own = (fit or Registration.none()).aligned(key.cpu(), size_of(frame))
        behind = frame[:, 3:].prod(1, keepdim=True)
        return Drawn(rgb, torch.where(own > behind - 1.5 / 255, 1, own / behind))

    @property
    def is_picture(self) -> bool:
        """Whether it is a whole picture, and not a layer of retouches."""
        return bool(self.opacity.mean() > 0.5)

    def over(self, picture: Tensor, exact: bool = False) -> Tensor:
        """Composite it. If `exact`, only what it covers wholly."""
        rgb = torch.lerp(picture[:, :3], self.rgb, self.opacity.floor() if exact else self.opacity)
        return torch.cat([rgb, picture[:, 3:]], dim=1)

    def has_own_look(self, paint: Tensor) -> bool:
        """Tell a picture in another look than the method's `paint` from a retouched one."""
        ours, theirs = (shrink(x, COMPARED_SIDE) for x in (self.over(paint), paint))
        colour = blur(ours - theirs, 3).abs().amax(1).median()
        a, b = (blur((x - blur(x, 1.5)).abs(), 3).median() + 2e-3 for x in (ours, theirs))
        return self.is_picture and bool(colour > OTHER_COLOUR or max(a / b, b / a) > OTHER_TEXTURE)

    def split(self, paint: Tensor) -> tuple[Tensor, list[Decal]]:
        """Composite it over the method's `paint`, but for its decals, which are returned."""
        opacity, cores = self.opacity, self.opacity > 0
        if self.is_picture:
            change = (self.over(paint) - paint).abs().amax(1, keepdim=True)
            broad = resize(blur(shrink(change, COMPARED_SIDE), 1), size_of(paint), "bilinear")
            opacity, cores = ramp(change, *RETOUCHED) * (broad > RETOUCHED[0]), broad > SURELY
        decals, taken = cut_decals(self.rgb, opacity, cores)
        return self._replace(opacity=self.opacity * (taken == 0)).over(paint), decals


class Placed(NamedTuple):
    decal: Decal
    pose: Pose
    opacity: float


def place_decals(
    decals: list[Decal],
    numbers: Sequence[int],
    photo: Callable[[int], Tensor],
    others: Mapping[int, Drawn],
) -> Iterator[tuple[int, Placed]]:
    """Track the `decals` of frame `numbers[0]` through the rest, until `others` paint them over."""

    def photos() -> Iterator[Tensor]:
        for start in range(0, len(numbers), CHUNK):
            read = {number: photo(number) for number in sorted(numbers[start : start + CHUNK])}
            yield from (read[number] for number in numbers[start : start + CHUNK])

    paths: list[list[Pose]] = [[] for _ in decals]
    ends = [0] * len(decals)
    for step, poses in enumerate(track_decals(decals, photos()) if decals else ()):
        for n, (decal, pose) in enumerate(zip(decals, poses, strict=True)):
            paths[n] += [] if ends[n] else [pose]
            if step and not ends[n] and (other := others.get(numbers[step])):
                ends[n] = step * _covers(other, decal.at(pose, size_of(other.rgb))[:, 3:])
        if all(ends):
            break
    for decal, path, end in zip(decals, paths, ends, strict=True):
        for step, pose in enumerate(path):
            yield numbers[step], Placed(decal, pose, min(1, 2 - 2 * step / end) if end else 1)


def _covers(key: Drawn, mask: Tensor) -> bool:
    return key.is_picture or bool((key.opacity * mask).sum() > 0.2 * mask.sum())


def decal_layer(placed: Sequence[Placed], size: Size) -> Tensor:
    """Composite decals into one premultiplied layer [1, 4, H, W]."""
    layer = torch.zeros(1, 4, *size)
    for decal, pose, opacity in placed:
        top = opacity * decal.at(pose, size)
        layer = top + layer * (1 - top[:, 3:])
    return layer
