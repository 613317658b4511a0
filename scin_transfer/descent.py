"""Gradient descent on a picture."""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour import join
from ..imaging.sizes import scaled, size_of
from ..runtime.devices import to_device

BANDS = (0.5, 0.8, 0.8, 0.6)  # each band's share of the step, from single pixels up by doubling
CHROMA = (0.3, 0.8, 1.2, 1.5)  # and of that, chroma's: fine chroma is coloured grain


def descend(
    start: Tensor,
    gradient: Callable[[Tensor], Tensor],
    mend: Callable[[Tensor, int], Tensor],
    steps: int,
    rate: float,
) -> Iterator[Tensor]:
    """Adam on a pyramid that is added to `start`. Yields the picture after each step.

    `mend` may change it then, and is told how many steps are left.
    """
    size = size_of(start)
    bands = [
        start.new_zeros(1, 3, *scaled(size, 0.5**i)).requires_grad_() for i in range(len(BANDS))
    ]
    optimiser = torch.optim.Adam(bands, betas=(0.7, 0.95), eps=1e-12)

    @torch.enable_grad()
    def compose() -> Tensor:
        total = torch.zeros_like(bands[-1])
        for band, share, chroma in reversed(list(zip(bands, BANDS, CHROMA, strict=True))):
            total = F.interpolate(total, size_of(band), mode="bilinear")
            total = total + band * (share * to_device([1, chroma, chroma], band)[:, None, None])
        return start + join(total[:, :1], total[:, 1:])

    picture = compose()
    for step in range(steps):
        optimiser.zero_grad()
        picture.backward(gradient(picture.detach()))
        optimiser.param_groups[0]["lr"] = rate * min(1, 1.5 * (1 - step / steps))
        optimiser.step()
        picture = compose()
        mended = mend(picture.detach(), steps - step - 1)
        start = start + (mended - picture.detach())
        picture = compose()
        yield mended.clamp(0, 1)
