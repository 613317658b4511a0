"""Coherence-enhancing filtering (Kyprianidis and Kang 2011) makes clean planes and lines."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour.spaces import fit_gamut, join, ramp, split
from ..imaging.filters import blur, guided_blur
from ..imaging.orientation import coherence, pixel_centres, sample, structure_tensor, tangents
from ..imaging.sizes import size_of

ROUNDS = 2
STEP = 1.0  # px between the samples of a filter
ACROSS, ALONG = 0.05, 0.6  # colours that differ by more are not averaged across an edge, and along
SHOCK, SHOCK_SIGMA = 2.0, 1.2  # the gain of the unsharp mask that steepens edges, and its width
EDGE = 0.015, 0.05  # how much lighter than its surroundings a place is, beside a dark shape
TONES, SATURATION = 5, 1.15  # of a posterised picture
OUTLINE = 0.013, 0.03  # the line strengths that give no ink, and full ink


def abstract(picture: Tensor, reach: Tensor | float = 1, rounds: int = ROUNDS) -> Tensor:
    """Smooth `picture` along its edges and within its planes, and steepen the edges between.

    `reach`, a number or a map [H, W], scales the smoothing.
    """
    size, places = size_of(picture), pixel_centres(picture)
    for _ in range(rounds):
        tensor = blur(structure_tensor(picture), 2)
        along = tangents(tensor, places, size) * (STEP * reach)
        picture = _bilateral(picture, places, along * 1j, ACROSS)
        picture = _bilateral(picture, places, along * (0.4 + coherence(tensor)[0, 0]), ALONG)
        picture = _shock(picture)
    ends = sample(picture, torch.stack([places - along / 2, places + along / 2]), size)
    return (picture + ends.sum(1)) / 3  # which antialiases the edges


def follow_flow(picture: Tensor, tensor: Tensor, reach: int) -> Tensor:
    """Average `picture` over `reach` pixels each way, along the curves of a structure `tensor`."""
    size, places = size_of(picture), pixel_centres(picture)
    heading = tangents(tensor, places, size)
    heading, total = torch.stack([heading, -heading]), picture[0].clone()
    for _ in range(reach):
        places = places + heading
        total += sample(picture, places, size).sum(1)
        ahead = tangents(tensor, places, size)
        heading = ahead * (ahead * heading.conj()).real.sign()
    return total[None] / (2 * reach + 1)


def outlines(picture: Tensor, care: Tensor | float = 1) -> Tensor:
    """Draw the dark side of each edge, as a mask [1, 1, H, W]. More `care` draws fainter ones."""
    return ramp(care * line_strength(picture, 0.8), *OUTLINE)


def line_strength(picture: Tensor, width: float) -> Tensor:
    """Measure how much darker each place is than its surroundings, along its edge (Kang 2007)."""
    lightness = picture.mean(1, keepdim=True)
    darker = blur(lightness, 1.6 * width) - blur(lightness, width)
    darker = darker / (blur(lightness, 4) + 0.25).sqrt()
    return follow_flow(darker, blur(structure_tensor(picture), 2.5), 3)


def posterise(picture: Tensor, amount: Tensor | float, steepness: float) -> Tensor:
    """Move lightness by `amount` to a few tones, with soft steps (Winnemöller et al. 2006)."""
    lightness, chroma = split(picture)
    middle = (lightness * TONES).floor() + 0.5
    tones = (middle + 0.5 * (steepness * (lightness * TONES - middle)).tanh()) / TONES
    tones = lightness.lerp(tones, amount)
    return fit_gamut(join(tones, SATURATION * chroma * (tones + 0.1) / (lightness + 0.1)))


def remove_halos(draft: Tensor, photo: Tensor) -> Tensor:
    """Darken `draft` where it overshoots on the light side of the photo's edges."""
    ours, theirs = (x.mean(1, keepdim=True) for x in (draft, photo))
    beside = ramp(blur(theirs, 2) - blur(theirs, 6), *EDGE)
    return draft - beside * (ours - guided_blur(ours, theirs, 5, 0.03)).relu()


def _bilateral(picture: Tensor, places: Tensor, step: Tensor, tolerance: float) -> Tensor:
    """Average five samples on a line through each pixel, as far as they are of its colour."""
    total, weights = picture[0].clone(), torch.ones_like(picture[0, 0])
    for distance in (-2, -1, 1, 2):
        other = sample(picture, places + distance * step, size_of(picture))
        weight = (other - picture[0]).square_().sum(0).div_(-6 * tolerance**2).exp_()
        total.addcmul_(other, weight)
        weights += weight
    return total.div_(weights)[None]


def _shock(picture: Tensor) -> Tensor:
    """Sharpen within the range of each pixel's neighbours, so that no halo forms."""
    both = F.pad(torch.cat([picture, -picture]), [1] * 4, "replicate")
    both = both[..., :-2].maximum(both[..., 1:-1]).maximum(both[..., 2:])
    high, low = both[..., :-2, :].maximum(both[..., 1:-1, :]).maximum(both[..., 2:, :])
    return blur(picture, SHOCK_SIGMA).lerp_(picture, 1 + SHOCK).clamp_(-low, high)
