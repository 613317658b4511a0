"""An opponent colour space, and a colour grade of four numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ...runtime.devices import to_device

# Rows: grey, warm minus cool, green minus magenta. Orthogonal; white has lightness 1.
_AXES = torch.tensor([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / torch.tensor([[3], [2**0.5], [6**0.5]])


def ramp(x: Tensor, low: Tensor | float, high: Tensor | float) -> Tensor:
    """Map `low` to 0 and `high` to 1 linearly, and clamp."""
    return ((x - low) / (high - low)).clamp(0, 1)


def split(picture: Tensor) -> tuple[Tensor, Tensor]:
    """Split RGB [B, 3, H, W] into lightness [B, 1, H, W] and chroma [B, 2, H, W]."""
    planes = torch.einsum("ij,bjhw->bihw", to_device(_AXES, picture), picture)
    return planes[:, :1], planes[:, 1:]


def join(lightness: Tensor, chroma: Tensor) -> Tensor:
    return lightness + torch.einsum("ji,bjhw->bihw", to_device(_AXES[1:], chroma), chroma)


def normalise(picture: Tensor, mean: Sequence[float], deviation: Sequence[float]) -> Tensor:
    """Normalise as torchvision does, without its check of `deviation`, which waits for CUDA."""
    centre, scale = (to_device(x, picture)[:, None, None] for x in (mean, deviation))
    return (picture - centre) / scale


def fit_gamut(picture: Tensor) -> Tensor:
    """Bring RGB into 0..1 by giving up saturation. Clipping each channel would shift the hue."""
    grey = picture.mean(1, keepdim=True)
    colour, grey = picture - grey, grey.clamp(0, 1)
    room = torch.where(colour > 0, 1 - grey, grey) / colour.abs().clamp_min(1e-6)
    room = room.masked_fill(colour.abs() < 1e-6, 1).amin(1, keepdim=True).clamp(max=1)
    return (grey + colour * room).clamp(0, 1)


def keep_chroma(picture: Tensor, source: Tensor, amount: float) -> Tensor:
    """Move the chroma towards that of `source`. Lightness gives way where it would not fit."""
    if not amount:
        return picture
    grey = picture.mean(1, keepdim=True)
    colour = torch.lerp(picture - grey, source - source.mean(1, keepdim=True), amount)
    return colour + grey.clamp(-colour.amin(1, keepdim=True), 1 - colour.amax(1, keepdim=True))


@dataclass(frozen=True)
class Grade:
    """A change of colour that treats every pixel alike. The defaults change nothing."""

    exposure: float = 0.0  # added to the logit of lightness, so black and white stay
    saturation: float = 1.0
    tint: tuple[float, float] = (0.0, 0.0)  # chroma added to the midtones

    def scaled(self, amount: float) -> "Grade":
        return Grade.mixed([self], [amount])

    @staticmethod
    def mixed(grades: Sequence["Grade"], amounts: Sequence[float]) -> "Grade":
        """Add up the changes that `grades` make, each times its amount."""
        changes = [(each.exposure, each.saturation - 1, *each.tint) for each in grades]
        exposure, saturation, warm, green = (
            math.fsum(amount * change[i] for amount, change in zip(amounts, changes, strict=True))
            for i in range(4)
        )
        return Grade(exposure, 1 + saturation, (warm, green))

    def __call__(self, picture: Tensor) -> Tensor:
        before, chroma = split(picture)
        gain = math.exp(self.exposure)
        lightness = (before * gain / (1 + before * (gain - 1))).clamp(0, 1)
        midtones = (4 * lightness * (1 - lightness)).sqrt()
        toning = picture.new_tensor(self.tint)[:, None, None] * midtones
        return fit_gamut(join(lightness, self.saturation * chroma + toning))
