"""Moving a picture's colours to another's mean and covariance."""

import torch
from torch import Tensor

LEAST_SPREAD = 0.03  # a colour axis that the picture barely uses holds noise: do not stretch it


def colour_spread(pixels: Tensor, inverse: bool = False) -> tuple[Tensor, Tensor]:
    """The mean [B, 1, 3] of pixels [B, N, 3], and the root [B, 3, 3] of their covariance."""
    with torch.autocast(pixels.device.type, enabled=False):
        mean = pixels.mean(1, keepdim=True)
        centred = pixels - mean
        variances, axes = torch.linalg.eigh((centred.mT @ centred / pixels.shape[1]).cpu())
    variances = variances.clamp_min(0)
    gains = (variances + LEAST_SPREAD**2).rsqrt() if inverse else variances.sqrt()
    root = (axes[:, :, None] * gains[:, None, None] * axes[:, None]).sum(3)
    return mean, root.to(pixels.device)


def recoloured(pixels: Tensor, own: tuple[Tensor, Tensor], new: tuple[Tensor, Tensor]) -> Tensor:
    """`own` is the inverse `colour_spread` of the pixels, and `new` the plain one to give them."""
    with torch.autocast(pixels.device.type, enabled=False):
        return (pixels - own[0]) @ (own[1] @ new[1]) + new[0]
