"""Palette transfer as one smooth mapping of colours, which can cause no halo and no banding.

Colours here are rows [N, 3] of luma and two chroma axes, on the CPU.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.channels import to_rgb
from ..imaging.colour.spaces import Grade, fit_gamut, join, split
from ..imaging.colour.transfer import sinkhorn
from ..imaging.sizes import resize, size_of, with_mean_side

SIDE, SAMPLES = 128, 640
LUMA = torch.tensor([0.2126, 0.7152, 0.0722])
TONE_STRENGTH = 0.55  # how far the photo's tones go towards the painting's
# The limits of the coefficients of `_tone_basis`, within which the tone curve is monotonic.
MIN_TONE, MAX_TONE = torch.tensor([-0.12, -0.3, -0.2]), torch.tensor([0, 0.45, 0.2])
MAX_GAIN, MAX_SHIFT = 1.15, 0.36  # of chroma
LENGTH_SCALES = torch.tensor([0.3, 0.14, 0.11])  # of the kernel that smooths the mapping
GREY, COLOURFUL = 0.015, 0.05  # deviations of chroma; a grey palette leaves skin no colour
# Skin from dark to pale: its luma, its hue in radians from the warm axis, and its saturation.
SKINS = torch.linspace(0.14, 0.9, 9), torch.linspace(-0.35, 0.1, 3), torch.linspace(0.3, 0.85, 4)
SKIN_LENGTH_SCALES = torch.tensor([0.25, 0.06, 0.05])
SKIN_ANGLE, SKIN_GAINS = 0.14, (0.8, 1.08)  # the most that a grade changes its hue and saturation

Recolouring = Callable[[Tensor], Tensor]


class Palette(NamedTuple):
    recolouring: Recolouring
    colourful: float  # 0 for one ink, to 1


def as_colours(picture: Tensor) -> Tensor:
    """Convert RGB [1, 3, H, W] to rows of luma and chroma."""
    return torch.cat([LUMA[None] @ picture[0].flatten(1), split(picture)[1][0].flatten(1)]).T


def as_picture(colours: Tensor) -> Tensor:
    """Convert to RGB [1, 3, N, 1] in 0..1, half by clipping and half by desaturating."""
    tint = join(torch.zeros(()), colours[:, 1:].T[None, ..., None])
    picture = tint + (colours[:, 0] - LUMA @ tint[0, ..., 0])[:, None]
    return (picture.clamp(0, 1) + fit_gamut(picture)) / 2


def colours_of(picture: Tensor, area: Tensor | None = None) -> Tensor:
    """Sample the opaque colours of [1, C, H, W] within `area`, at even quantiles of luma."""
    size = with_mean_side(size_of(picture), SIDE)
    weights = torch.ones(1, 1, *size)
    for part in (area, picture[:, 3:] if picture.shape[1] == 4 else None):
        weights = weights if part is None else weights * resize(part, size, "bilinear")
    colours = as_colours(resize(to_rgb(picture), size, "bilinear"))
    order = colours[:, 0].argsort(stable=True)
    ranks = (weights.flatten()[order].double() + 1e-12).cumsum(0)
    wanted = (torch.arange(SAMPLES) + 0.5) / SAMPLES * ranks[-1]
    return colours[order[torch.searchsorted(ranks, wanted)]]


@cache
def usual_colours() -> Tensor:
    """Model the `colours_of` an average photo: all tones, mostly dull, from orange to blue."""
    luma = torch.linspace(0.02, 0.92, SAMPLES)[:, None]
    even = (torch.arange(SAMPLES)[:, None] * torch.tensor([0.754878, 0.569840]) + 0.5) % 1
    chroma = (1.98 * even - 0.99).erfinv() * torch.tensor([0.22, 0.09]) + torch.tensor([0.03, 0])
    return torch.cat([luma, chroma * (4 * luma * (1 - luma)).sqrt()], dim=1)


def palette_of(target: Tensor, source: Tensor) -> Palette:
    """Fit the mapping from a photo's colours, `source`, to a painting's, `target`."""
    curve = _fit_tone_curve(source[:, 0], target[:, 0])
    gain = min(_chroma_std(target) / (_chroma_std(source) + 0.005), MAX_GAIN)
    residual = _transport_chroma(source, target) - gain * source[:, 1:]
    cast = residual.mean(0)

    def recolour(colours: Tensor) -> Tensor:
        luma = colours[:, :1] + _tone_basis(colours[:, 0]) @ curve[:, None]
        shift = cast + _regress(colours, source, residual - cast, LENGTH_SCALES, 0.012)
        return torch.cat([luma, gain * colours[:, 1:] + _limit_shift(shift, colours)], dim=1)

    return Palette(recolour, min(max((_chroma_std(target) - GREY) / (COLOURFUL - GREY), 0), 1))


def palette_by(grade: Grade) -> Palette:
    colourful = min(max(2.5 * grade.saturation - 0.5, 0), 1)
    return Palette(lambda colours: as_colours(grade(as_picture(colours))), colourful)


def with_skin(recolouring: Recolouring, colours: Tensor, amount: float) -> Tensor:
    """Apply `recolouring`, corrected so that skin tones stay near their hue and saturation."""
    luma, hue, saturation = torch.cartesian_prod(*SKINS).T
    before = torch.polar(saturation * _skin_chroma(luma), hue)
    skins = torch.stack([luma, before.real, before.imag], dim=1)
    after = recolouring(skins)
    kept = before * _skin_chroma(after[:, 0]) / _skin_chroma(luma)  # lightened skin stays rich
    change = torch.complex(after[:, 1], after[:, 2]) / kept
    angle = SKIN_ANGLE * (change.imag / SKIN_ANGLE).tanh()
    limited = torch.view_as_real(kept * torch.polar(change.real.clamp(*SKIN_GAINS), angle))
    shift = _regress(colours, skins, limited - after[:, 1:], SKIN_LENGTH_SCALES, 0.002)
    return recolouring(colours) + amount * F.pad(_limit_shift(shift, colours), (1, 0))


def _limit_shift(shift: Tensor, colours: Tensor) -> Tensor:
    """Soft-clip a chroma shift, more for dark colours, so that black stays black."""
    most = MAX_SHIFT * (1.7 * colours[:, :1] / MAX_SHIFT).tanh().clamp_min(1e-6)
    return shift / (1 + (shift.norm(dim=1, keepdim=True) / most) ** 4) ** 0.25


def _skin_chroma(luma: Tensor) -> Tensor:
    """Return the chroma that skin of this luma has at a saturation of 1."""
    luma = luma.clamp(0.01, 1)
    return (luma * (1.1 - luma)).sqrt() * (luma + 0.3).clamp(max=0.8)


def _chroma_std(colours: Tensor) -> float:
    return float(colours[:, 1:].var(0).sum().sqrt())


def _tone_basis(luma: Tensor) -> Tensor:
    """Evaluate the three terms of a cubic tone curve: white point, midtones and contrast."""
    middle = luma * (1 - luma)
    return torch.stack([luma, middle, middle * (2 * luma - 1)], dim=1)


def _fit_tone_curve(source: Tensor, target: Tensor) -> Tensor:
    """Fit the coefficients of `_tone_basis` between quantiles of luma, by ridge regression."""
    basis = _tone_basis(source)
    gram = basis.T @ basis / len(source) + torch.diag(torch.tensor([0.05, 0.002, 0.002]))
    curve = torch.linalg.solve(gram, TONE_STRENGTH * (target - source) @ basis / len(source))
    return curve.clamp(MIN_TONE, MAX_TONE)


def _transport_chroma(source: Tensor, target: Tensor) -> Tensor:
    """Give each of `source` the chroma of its matches, by unbalanced optimal transport."""

    def standardise(colours: Tensor) -> Tensor:
        luma = (colours[:, :1] - colours[:, 0].mean()) / (colours[:, 0].std() + 0.05)
        chroma = (colours[:, 1:] - 0.6 * colours[:, 1:].mean(0)) / (_chroma_std(colours) + 0.04)
        return torch.cat([0.7 * luma, chroma], dim=1)

    logits = -torch.cdist(standardise(source), standardise(target)).square() / 0.12
    return sinkhorn(logits, steps=12, rate=0.85, decay=0.15) @ target[:, 1:]


def _regress(points: Tensor, known: Tensor, values: Tensor, scales: Tensor, noise: float) -> Tensor:
    """Evaluate at `points` a zero-mean Gaussian process through `values` at `known`."""

    def kernel(rows: Tensor) -> Tensor:
        distances = torch.cdist(rows / scales, known / scales)
        return distances.square_().mul_(-0.5).clamp_(min=-30).exp_()

    weights = torch.linalg.solve(kernel(known) + noise * len(known) * torch.eye(len(known)), values)
    return torch.cat([kernel(part) @ weights for part in points.split(4096)])
