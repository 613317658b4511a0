"""A palette as one smooth mapping of colours, which can draw no halo and no band.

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
from ..imaging.sizes import resize, size_of, with_mean_side

SIDE, SAMPLES = 128, 640
LUMA = torch.tensor([0.2126, 0.7152, 0.0722])
TONE = 0.55  # how far the photo's tones go towards the painting's
# Of the three `_bends`. Within these, the curve rises everywhere.
MIN_BENDS, MAX_BENDS = torch.tensor([-0.12, -0.3, -0.2]), torch.tensor([0, 0.45, 0.2])
MAX_GAIN, MAX_SHIFT = 1.15, 0.36  # of chroma
REACH = torch.tensor([0.3, 0.14, 0.11])  # the distances over which a mapping may turn
GREY, COLOURFUL = 0.015, 0.05  # spreads of chroma; in a drawing's palette, skin has no colour
# Skin from dark to pale: its luma, its hue in radians from the warm axis, and its vividness.
SKINS = torch.linspace(0.14, 0.9, 9), torch.linspace(-0.35, 0.1, 3), torch.linspace(0.3, 0.85, 4)
SKIN_REACH = torch.tensor([0.25, 0.06, 0.05])
SKIN_TURN, SKIN_GAINS = 0.14, (0.8, 1.08)  # what a grade may do to its hue and its vividness

Recolouring = Callable[[Tensor], Tensor]


class Palette(NamedTuple):
    recolouring: Recolouring
    colourful: float  # 0 for one ink, to 1


def as_colours(picture: Tensor) -> Tensor:
    """Of RGB [1, 3, H, W]."""
    return torch.cat([LUMA[None] @ picture[0].flatten(1), split(picture)[1][0].flatten(1)]).T


def as_picture(colours: Tensor) -> Tensor:
    """RGB [1, 3, N, 1] in 0..1. Clipping alone would shift hues, and greying alone is abrupt."""
    tint = join(torch.zeros(()), colours[:, 1:].T[None, ..., None])
    picture = tint + (colours[:, 0] - LUMA @ tint[0, ..., 0])[:, None]
    return (picture.clamp(0, 1) + fit_gamut(picture)) / 2


def colours_of(picture: Tensor, area: Tensor | None = None) -> Tensor:
    """Colours of [1, C, H, W] from all over `area`, dark to light. None is from a clear pixel."""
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
    """The `colours_of` no photo in particular: all tones, mostly dull, from orange to blue."""
    luma = torch.linspace(0.02, 0.92, SAMPLES)[:, None]
    even = (torch.arange(SAMPLES)[:, None] * torch.tensor([0.754878, 0.569840]) + 0.5) % 1
    chroma = (1.98 * even - 0.99).erfinv() * torch.tensor([0.22, 0.09]) + torch.tensor([0.03, 0])
    return torch.cat([luma, chroma * (4 * luma * (1 - luma)).sqrt()], dim=1)


def palette_of(theirs: Tensor, own: Tensor) -> Palette:
    """That which gives a photo with the colours `own` a painting's, `theirs`."""
    bends, gain = _tone(own[:, 0], theirs[:, 0]), _spread(theirs) / (_spread(own) + 0.005)
    gain = min(gain, MAX_GAIN)
    left = _partners(own, theirs) - gain * own[:, 1:]

    def recolouring(colours: Tensor) -> Tensor:
        luma = colours[:, :1] + _bends(colours[:, 0]) @ bends[:, None]
        shift = left.mean(0) + _smoothly(colours, own, left - left.mean(0), REACH, 0.012)
        return torch.cat([luma, gain * colours[:, 1:] + _limited(shift, colours)], dim=1)

    return Palette(recolouring, min(max((_spread(theirs) - GREY) / (COLOURFUL - GREY), 0), 1))


def palette_by(grade: Grade) -> Palette:
    return Palette(
        lambda colours: as_colours(grade(as_picture(colours))),
        min(max(2.5 * grade.saturation - 0.5, 0), 1),
    )


def with_skin(recolouring: Recolouring, colours: Tensor, amount: float) -> Tensor:
    """`recolouring(colours)`, bent so that skin stays near to its own hue and vividness."""
    luma, hue, vividness = torch.cartesian_prod(*SKINS).T
    before = torch.polar(vividness * _room(luma), hue)
    skins = torch.stack([luma, before.real, before.imag], dim=1)
    after = recolouring(skins)
    kept = before * _room(after[:, 0]) / _room(luma)  # or lightened dark skin would turn ashen
    change = torch.complex(after[:, 1], after[:, 2]) / kept
    turn = SKIN_TURN * (change.imag / SKIN_TURN).tanh()
    held = torch.view_as_real(kept * torch.polar(change.real.clamp(*SKIN_GAINS), turn))
    bend = _smoothly(colours, skins, held - after[:, 1:], SKIN_REACH, 0.002)
    return recolouring(colours) + amount * F.pad(_limited(bend, colours), (1, 0))


def _limited(shift: Tensor, colours: Tensor) -> Tensor:
    """The darker a colour, the less it moves, so that black stays and noise does not grow."""
    most = MAX_SHIFT * (1.7 * colours[:, :1] / MAX_SHIFT).tanh().clamp_min(1e-6)
    return shift / (1 + (shift.norm(dim=1, keepdim=True) / most) ** 4) ** 0.25


def _room(luma: Tensor) -> Tensor:
    """The chroma that skin of this luma has at a vividness of 1."""
    luma = luma.clamp(0.01, 1)
    return (luma * (1.1 - luma)).sqrt() * (luma + 0.3).clamp(max=0.8)


def _spread(colours: Tensor) -> float:
    return float(colours[:, 1:].var(0).sum().sqrt())


def _bends(luma: Tensor) -> Tensor:
    """What white, the midtones and contrast each add."""
    middle = luma * (1 - luma)
    return torch.stack([luma, middle, middle * (2 * luma - 1)], dim=1)


def _tone(own: Tensor, theirs: Tensor) -> Tensor:
    """The amounts of `_bends` that bring equal ranks of luma towards each other."""
    bends = _bends(own)
    stiff = bends.T @ bends / len(own) + torch.diag(torch.tensor([0.05, 0.002, 0.002]))
    amounts = torch.linalg.solve(stiff, TONE * (theirs - own) @ bends / len(own))
    return amounts.clamp(MIN_BENDS, MAX_BENDS)


def _partners(own: Tensor, theirs: Tensor) -> Tensor:
    """For each of `own`, the chroma of its likes among `theirs`, by a soft optimal transport."""

    def standard(colours: Tensor) -> Tensor:
        luma = (colours[:, :1] - colours[:, 0].mean()) / (colours[:, 0].std() + 0.05)
        chroma = (colours[:, 1:] - 0.6 * colours[:, 1:].mean(0)) / (_spread(colours) + 0.04)
        return torch.cat([0.7 * luma, chroma], dim=1)

    logits = -torch.cdist(standard(own), standard(theirs)).square() / 0.12
    used = torch.zeros(1, len(theirs))
    for _ in range(12):  # Sinkhorn's steps, eased so that not every colour must be used
        used = 0.85 * (logits - (logits - used).logsumexp(1, keepdim=True)).logsumexp(0, True)
    return (logits - used).softmax(1) @ theirs[:, 1:]


def _smoothly(
    colours: Tensor, known: Tensor, values: Tensor, reach: Tensor, stiffness: float
) -> Tensor:
    """At `colours`, a Gaussian process through `values` at `known`. Far from those it is 0."""

    def kernel(places: Tensor) -> Tensor:
        return (
            torch.cdist(places / reach, known / reach).square_().mul_(-0.5).clamp_(min=-30).exp_()
        )

    pulls = torch.linalg.solve(
        kernel(known) + stiffness * len(known) * torch.eye(len(known)), values
    )
    return torch.cat([kernel(part) @ pulls for part in colours.split(4096)])
