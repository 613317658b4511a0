"""What a draft says about the settings that it was made with."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .filters import blur
from .sizes import mean_side, size_of

CHANCE = 5  # px; a smaller patch may equal the photo by chance
FEATHER = 0.008  # of the picture's side


def touched(draft: Tensor, photo: Tensor) -> Tensor:
    """[1, 1, H, W]: 0 where `draft` has the pixels of `photo`, and rising softly from there."""
    changed = ((draft - photo).abs().amax(1, keepdim=True) > 0.4 / 255).float()
    changed = -_widened(-_widened(changed))
    if changed.all():
        return changed
    soft = blur(changed, max(1, FEATHER * mean_side(size_of(draft))))
    return changed * torch.clamp(2.1 * soft - 1, 0, 1)


def _widened(mask: Tensor) -> Tensor:
    return F.max_pool2d(mask, CHANCE, 1, CHANCE // 2)
