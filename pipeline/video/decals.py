"""A small retouch is a decal: it moves, turns and grows with what it lies on, but keeps its shape.

Optical flow alone would smear it within a few frames on anything as plain as skin.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import blur
from ...imaging.orientation import pixel_centres, sample
from ...imaging.sizes import Size, mean_side, size_of, with_mean_side
from .flow import optical_flow

LABELLED_SIDE = 112  # px; marks that touch at this size are one decal
MAX_RADIUS, MAX_DECALS = 0.16, 24  # of the frame's side; what is larger bends with the flow
MIN_AROUND = 0.035  # of the side: the least radius of what is tracked
PATCH = 32  # samples across what is tracked
OUTLIER = 0.003  # of the side: flow that differs by more from the decal's counts half
STIFFNESS = 1.0  # against turning and growing, which a few pixels tell less well than a shift
HIDDEN, ADAPTION = 0.22, 0.5  # a sudden change of colour that hides it; a slow one is light


class Pose(NamedTuple):
    """Places are complex numbers, in mean sides of the frame."""

    centre: Tensor
    turn: Tensor  # with the growth as its modulus
    visible: Tensor  # [1, 1, PATCH, PATCH]


class Decal(NamedTuple):
    rgba: Tensor  # [1, 4, h, w], premultiplied: a crop of its keyframe, with a clear rim
    corner: complex  # of that crop
    pixel: float  # its pixels' size
    centre: Tensor
    radius: float

    def at(self, pose: Pose, size: Size) -> Tensor:
        """Draw it on a clear frame of `size`."""
        places = (pixel_centres(torch.empty(size)) / mean_side(size) - pose.centre) / pose.turn
        near = places.abs() < self.radius
        layer, places = torch.zeros(4, *size), places[near]
        own = (places + self.centre - self.corner) / self.pixel
        inside = (own.real > 0) & (own.imag > 0)
        inside &= (own.real < self.rgba.shape[3]) & (own.imag < self.rgba.shape[2])
        visible = sample(pose.visible, places / self.radius + 1 + 1j, (2, 2))
        layer[:, near] = sample(self.rgba, own, size_of(self.rgba)) * visible * inside
        return layer[None]


def cut_decals(rgb: Tensor, opacity: Tensor, cores: Tensor) -> tuple[list[Decal], Tensor]:
    """Cut out the small patches of `opacity` that hold any `cores`. Also return their mask."""
    size, decals, taken = size_of(rgb), [], torch.zeros_like(opacity)
    labels = _components(F.adaptive_max_pool2d(opacity, with_mean_side(size, LABELLED_SIDE)) > 0.05)
    labels, side = F.interpolate(labels, size, mode="nearest-exact"), mean_side(size)
    found, counts = labels[cores & (labels > 0)].unique(return_counts=True)
    for label in found[counts.argsort(descending=True, stable=True)][:MAX_DECALS]:
        own = opacity * (labels == label)
        y, x = own[0, 0].nonzero().T
        places = torch.complex(x + 0.5, y + 0.5) / side
        radius = float((places - places.mean()).abs().max()) + 3 / side
        if radius < MAX_RADIUS:
            box = ..., slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1)
            rgba = F.pad(torch.cat([rgb[box] * own[box], own[box]], dim=1), [1] * 4)
            corner = complex(x.min() - 1, y.min() - 1) / side
            decals.append(Decal(rgba, corner, 1 / side, places.mean(), max(radius, MIN_AROUND)))
            taken += own
    return decals, taken


def _components(mask: Tensor) -> Tensor:
    """Label the connected parts of `mask`, each with a number above 0."""
    labels = torch.arange(1.0, mask.numel() + 1).view_as(mask) * mask
    while not (grown := F.max_pool2d(labels, 3, 1, 1) * mask).equal(labels):
        labels = grown
    return labels


def track_decals(decals: list[Decal], photos: Iterable[Tensor]) -> Iterator[list[Pose]]:
    """Yield the poses of `decals` in each of `photos`, of which the first is their keyframe."""
    before, (disc, weights) = next(photos := iter(photos)), _disc()
    poses = [Pose(x.centre, torch.tensor(1 + 0j), torch.ones(1, 1, PATCH, PATCH)) for x in decals]
    size, side = size_of(before), mean_side(size_of(before))

    def read(picture: Tensor, pose: Pose, decal: Decal) -> Tensor:
        return sample(picture, side * (pose.centre + pose.turn * decal.radius * disc), size)[None]

    grounds = [read(blur(before, 1.5), *pair) for pair in zip(poses, decals, strict=True)]
    yield list(poses)
    for now in photos:
        flow, soft = optical_flow(now, before) / side, blur(now, 1.5)
        for n, decal in enumerate(decals):
            centre, turn, visible = pose = poses[n]
            moves = torch.complex(*read(flow, pose, decal)[0])
            shift, change = _similarity(turn * decal.radius * disc, moves, weights * visible[0, 0])
            pose = Pose(centre + shift, turn * (1 + change), visible)
            ground = read(soft, pose, decal)
            error = (ground - grounds[n]).abs().amax(1, keepdim=True)
            visible = blur((-((error / HIDDEN) ** 4)).exp(), 1)
            grounds[n] = grounds[n].lerp(ground, ADAPTION * visible)
            poses[n] = pose._replace(visible=(2 * visible - 0.5).clamp(0, 1))
        before = now
        yield list(poses)


def _disc() -> tuple[Tensor, Tensor]:
    places = 2 * pixel_centres(torch.empty(PATCH, PATCH)) / PATCH - 1 - 1j
    return places, (1 - places.abs() ** 2).relu()


def _similarity(places: Tensor, moves: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Fit moves = shift + change * places, by iteratively reweighted least squares."""
    trust = weights
    for _ in range(4):
        trust = trust / (trust.sum() + 1e-3 * weights.numel() ** 0.5)
        middle, shift = (trust * places).sum(), (trust * moves).sum()
        spread = (trust * (places - middle).abs() ** 2).sum() + STIFFNESS * places.abs().var()
        change = (trust * (places - middle).conj() * (moves - shift)).sum() / spread
        shift = shift - change * middle
        trust = weights / (1 + ((moves - shift - change * places).abs() / OUTLIER) ** 2)
    return shift, change
