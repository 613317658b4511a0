"""Pictures in a few flat inks. A network blends those where it is unsure, which no artist does."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..imaging.filters import blur
from .recall import Seen

MAX_INKS = 12
SAME = 0.035  # the distance within which two colours are one ink
FLAT_SHARE = 0.9  # of the pixels away from edges, which must have one of the inks
SOFTNESS, NEARBY = 0.13, 3  # in colour, which keeps edges antialiased, and in pixels


def inks_of(pairs: Sequence[Seen]) -> Tensor:
    """Find the artist's inks [N, 3]. There are none if the pictures have shading or texture."""
    parts = []
    for _, after, known in pairs:
        edges = blur((after - blur(after, 1)).norm(dim=1, keepdim=True), 1)
        parts.append(after.movedim(1, 3)[((edges < SAME) & (known > 0.5))[:, 0]])
    pixels = torch.cat(parts)
    pixels = pixels[:: 1 + len(pixels) // 8192]
    inks, left = pixels[:0], pixels
    while len(inks) < MAX_INKS - 1 and len(left) > 0.003 * len(pixels):
        near = torch.cdist(left[:: 1 + len(left) // 256], left) < SAME
        members = near[near.sum(1).argmax()]
        inks = torch.cat([inks, left[members].median(0).values[None]])
        left = left[(left - inks[-1]).norm(dim=1) > 3 * SAME]
    exact = torch.cdist(pixels, inks).amin(1) < SAME if len(inks) else torch.zeros(1)
    if exact.float().mean() < FLAT_SHARE:
        return inks[:0]
    # The ink of thin lines has no calm pixels.
    colours = pairs[0].after[0].flatten(1).T
    darkest = colours[colours.sum(1).argsort()[: 1 + len(colours) // 100]].mean(0, keepdim=True)
    return torch.cat([inks, darkest]) if torch.cdist(darkest, inks).min() > 3 * SAME else inks


def flatten(picture: Tensor, inks: Tensor) -> Tensor:
    """Give each pixel the nearest of the `inks` that lie around it."""
    distances = (picture - inks[..., None, None]).square_().sum(1)[None]
    around = blur((-distances / (2 * (SOFTNESS / 2) ** 2)).exp(), NEARBY) + 1e-3
    shares = (around.log() - distances / (2 * SOFTNESS**2)).softmax(1)
    return torch.einsum("bkhw,kc->bchw", shares, inks)
