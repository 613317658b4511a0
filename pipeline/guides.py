"""Guides are maps of a photo that every method obeys, above all the likeness map."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour.spaces import join, split
from ..imaging.controls import DEFAULT_LIKENESS
from ..imaging.filters import blur, guided_blur
from ..imaging.sizes import STROKE_SIDE, mean_side, resize, scale_size, size_of, with_mean_side

FACES = 0.55  # how far a face goes from the picture's likeness towards 1
SKIN = 0.7  # the share of that for its cheeks and brow, which can bear more paint than its eyes
SOFT = 0.028  # features of more contrast survive the paint with less help
PLAIN, BUSY = 0.5 / 255, 1.2 / 255  # slopes a pixel; noise and 8-bit steps stay under the first
SAME = 0.1  # a colour that differs by more from an area's is not part of it
FINEST, BROADEST = 0.6, 7.0  # px; the blurs between which features lie
CHANCE = 5  # px; a smaller patch may equal the photo by chance
FEATHER = 0.008  # of the picture's side


def likeness_map(
    photo: Tensor, level: float, faces: Tensor | None, likeness_mask: Tensor | None
) -> Tensor:
    """Build the map [1, 1, h, w]: `level`, more on `faces`, and 1 where `likeness_mask`."""
    size = with_mean_side(size_of(photo), STROKE_SIDE / 2)
    lightness = split(resize(photo, size, "bilinear"))[0]
    likeness = torch.full_like(lightness, level)
    if faces is not None:
        faces = blur(resize(faces, size, "bilinear"), 2)
        features = blur((blur(lightness, 0.5) - blur(lightness, 2)).abs(), 1.5)
        contrast = blur(features, 8) + 0.002
        faces, features = faces * (SOFT / contrast).clamp(0.6, 1), features / contrast
        likeness += (1 - level) * FACES * faces * (SKIN + (1 - SKIN) * (features - 0.5).clamp(0, 1))
    if likeness_mask is not None:
        likeness += (1 - likeness) * resize(likeness_mask, size, "bilinear")
    return likeness


def preserve_weight(likeness: Tensor, like: Tensor) -> Tensor:
    """Measure at the size of `like` how far `likeness` is above its default, from 0 to 1."""
    above = resize(likeness.to(like), size_of(like), "bilinear") - DEFAULT_LIKENESS
    return (above / (1 - DEFAULT_LIKENESS)).clamp(0, 1)


def remove_detail(photo: Tensor, likeness: Tensor) -> Tensor:
    """Smooth `photo` with a guided filter, as far as `likeness` is below its default."""
    likeness = resize(likeness.to(photo), size_of(photo), "bilinear")
    below = (1 - likeness / DEFAULT_LIKENESS).clamp_min(0)
    if not below.any():
        return photo
    half = resize(photo, scale_size(size_of(photo), 0.5), "bilinear")
    simple = guided_blur(half, half.mean(1, keepdim=True), 2, 0.15)
    return torch.lerp(photo, resize(simple, size_of(photo), "bilinear"), below)


def restore_detail(painted: Tensor, photo: Tensor, amount: Tensor) -> Tensor:
    """Put a middle band of the photo's frequencies into `painted`, at the contrast found there.

    Broad colour and the finest grain stay, so nothing looks pasted in.
    """
    unit = mean_side(size_of(painted)) / STROKE_SIDE
    both = torch.cat([torch.cat(split(x), dim=1) for x in (painted, photo)])
    own, wanted = (blur(both, FINEST * unit) - blur(both, BROADEST * unit)).split(1)
    powers = blur(torch.cat([own[:, :1], wanted[:, :1]], dim=1).square(), 12 * unit) + 1e-5
    gain = (powers[:, :1] / powers[:, 1:]).sqrt().clamp(0.6, 1.8)
    change = amount * (torch.cat([gain * wanted[:, :1], wanted[:, 1:]], dim=1) - own)
    return painted + join(change[:, :1], change[:, 1:])


def flat_mask(photo: Tensor) -> Tensor:
    """Find wide areas of low gradient, such as a backdrop or a clear sky, as [1, 1, H, W]."""
    soft = F.pad(blur(photo, 1.5), [1] * 4, "replicate")
    across = soft[..., 1:-1, 2:] - soft[..., 1:-1, :-2]
    down = soft[..., 2:, 1:-1] - soft[..., :-2, 1:-1]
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


def changed_mask(draft: Tensor, photo: Tensor) -> Tensor:
    """Estimate a foreign draft's mask: 0 where it equals `photo`, and feathered from there."""
    changed = ((draft - photo).abs().amax(1, keepdim=True) > 0.4 / 255).float()
    changed = -_dilate(-_dilate(changed))
    if changed.all():
        return changed
    soft = blur(changed, max(1, FEATHER * mean_side(size_of(draft))))
    return changed * torch.clamp(2.1 * soft - 1, 0, 1)


def _dilate(mask: Tensor) -> Tensor:
    return F.max_pool2d(mask, CHANCE, 1, CHANCE // 2)
