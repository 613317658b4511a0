"""Broad colour that stops at a picture's edges, and the plain areas between them."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.devices import to_device
from .filters import blur
from .sizes import Size, mean_side, resize, scaled, size_of, with_mean_side

SIDE = 160  # washes are worked out at no more than this mean side
PLAIN, BUSY = 0.5 / 255, 1.2 / 255  # slopes a pixel; noise and 8-bit steps stay under the first
SAME = 0.1  # a colour that differs by more from an area's is not part of it


def wash(
    values: Tensor, photo: Tensor, reach: float, tolerance: float, weights: Tensor | None = None
) -> Tensor:
    """Spread `values` [1, C <= 8, h, w] over `photo`: each pixel takes those of cells like it.

    Such cells lie within about `reach` of its side and `tolerance` of its colour.
    """
    size = with_mean_side(size_of(photo), min(SIDE, mean_side(size_of(photo))))
    small, cells = (resize(photo, each, "bilinear") for each in (size, size_of(values)))
    ours, theirs = (
        torch.cat([(x - 0.5) / tolerance, _places(size_of(x), size, x) / reach], 1).flatten(2).mT
        for x in (small, cells)
    )
    bias = -theirs.square().sum(2, keepdim=True) / 2
    if weights is not None:
        bias = bias + (weights + 1e-6).log().flatten(2).mT
    # Attention with these is a Gaussian in colour and place. Its fused kernel wants equal widths.
    parts = F.pad(ours, (0, 1), value=1), torch.cat([theirs, bias], dim=2), values.flatten(2).mT
    q, k, v = (F.pad(x, (0, 8 - x.shape[2]))[:, None].contiguous() for x in parts)
    spread = F.scaled_dot_product_attention(q, k, v, scale=1.0)[:, 0, :, : values.shape[1]]
    return resize(spread.mT.unflatten(2, size), size_of(photo), "bilinear")


def _places(cells: Size, size: Size, like: Tensor) -> Tensor:
    """The centres [1, 2, *cells] of a grid over a picture of `size`, in its mean sides."""
    axes = [
        ((torch.arange(count, device=like.device) + 0.5) / count - 0.5) * length / mean_side(size)
        for count, length in zip(cells, size, strict=True)
    ]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"))[None]


def mottle(like: Tensor, width: float, random: torch.Generator) -> Tensor:
    """Noise [1, 1, H, W] of about unit deviation, in patches of `width` pixels."""
    noise = torch.randn(1, 1, *scaled(size_of(like), 1 / width), generator=random)
    return resize(to_device(noise, like), size_of(like))


def plainness(photo: Tensor) -> Tensor:
    """[1, 1, H, W]: 1 on a backdrop or a clear sky, and 0 on anything with detail."""
    soft = F.pad(blur(photo, 1.5), [1] * 4, "replicate")
    across, down = (
        soft[..., 1:-1, 2:] - soft[..., 1:-1, :-2],
        soft[..., 2:, 1:-1] - soft[..., :-2, 1:-1],
    )
    slope = ((across.square() + down.square()).mean(1, keepdim=True) / 4).sqrt()
    even = ((BUSY - slope) / (BUSY - PLAIN)).clamp(0, 1)
    # Only wide areas count, but those right up to their edge.
    coarse = F.avg_pool2d(torch.cat([even, photo], dim=1), 8, ceil_mode=True)
    core = ((blur(coarse[:, :1], 3.5) - 0.82) / 0.13).clamp(0, 1)
    colours = blur(core * coarse[:, 1:], 3) / (blur(core, 3) + 1e-6)
    wide = torch.cat([blur(F.max_pool2d(core, 17, 1, 8), 1), colours], dim=1)
    wide, colours = resize(wide, size_of(even), "bilinear").split([1, 3], dim=1)
    same = (2 - (photo - colours).abs().amax(1, keepdim=True) / SAME).clamp(0, 1)
    return blur(even * wide * same, 1.5)
