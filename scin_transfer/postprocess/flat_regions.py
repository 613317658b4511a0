"""Plain areas. A network would draw out their noise and 8-bit steps as rings, plaid and halos."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import blur, joint_bilateral_upsample
from ...imaging.sizes import Size, resize, scale_size, size_of, with_mean_side
from ...imaging.tiles import Sample
from ...runtime.devices import to_device

PIECE = 48  # px, of the squares of brushwork that a ground is laid with
STROKES = 6.0  # px; the blur that parts brushwork from a painting's shapes
CALMEST = 0.25  # the share of the painting's squares that may serve
SQUARES = 256
CELL = 12


def texture_patches(samples: Sequence[Sample], weights: Sequence[float]) -> Tensor:
    """Squares [N, 3, PIECE, PIECE] of the paintings' calm parts, without their colour."""
    parts = zip(map(_calm_squares, samples), weights, strict=True)
    return torch.cat(
        [x[torch.linspace(0, len(x) - 1, math.ceil(SQUARES * w)).long()] for x, w in parts]
    )


def _calm_squares(sample: Sample) -> Tensor:
    small = resize(sample.picture, scale_size(size_of(sample.picture), 0.5), "bilinear")
    broad = blur(small, STROKES / 2)
    detail = sample.picture - resize(broad, size_of(sample.picture), "bilinear")
    # An edge or a figure shows as contrast that is broader than a stroke.
    unrest = F.avg_pool2d(
        (blur(small, 2) - blur(broad, 4)).square().mean(1, keepdim=True), PIECE // 2, PIECE // 4
    )
    if sample.visible is not None:
        hidden = 1 - F.avg_pool2d(to_device(sample.visible, detail), PIECE, PIECE // 2)
        unrest = unrest + (hidden - hidden.min() > 0.01)
    squares = F.unfold(detail, PIECE, stride=PIECE // 2)[0].T.unflatten(1, (3, PIECE, PIECE))
    order = unrest.flatten().argsort()
    share = CALMEST * (1 if sample.visible is None else float(sample.visible.mean()))
    return squares[order[: max(1, round(share * len(order)))]]


def overlap_add(squares: Tensor, size: Size, random: torch.Generator) -> Tensor:
    """[1, 3, *size] of `squares` at random. They overlap by half, and keep their contrast."""
    down, across = (-(-length // (PIECE // 2)) + 1 for length in size)
    chosen = to_device(torch.randint(len(squares), (down * across,), generator=random), squares)
    sine = to_device(torch.sin((torch.arange(PIECE) + 0.5) * torch.pi / PIECE), squares)
    votes = (squares[chosen] * torch.outer(sine, sine)).flatten(1).T[None]
    whole = F.fold(
        votes, ((down + 1) * PIECE // 2, (across + 1) * PIECE // 2), PIECE, stride=PIECE // 2
    )
    return whole[..., PIECE // 2 :, PIECE // 2 :][..., : size[0], : size[1]]


def smooth_flat_regions(painted: Tensor, photo: Tensor, plain: Tensor) -> Tensor:
    """The colours that `painted` has on the photo's `plain` areas, each as one soft gradient."""
    height, width = with_mean_side(size_of(photo), 20 * CELL, CELL)
    weights, broad = (
        resize(x, (height // CELL, width // CELL), "bilinear") for x in (plain, painted * plain)
    )
    return joint_bilateral_upsample(broad / (weights + 1e-6), photo, 1, 0.05, weights**2)
