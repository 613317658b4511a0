"""Colour transfer: by covariance, by histogram matching and by optimal transport."""

from collections.abc import Sequence
from math import ceil, cos, pi, sin

import torch
import torch.nn.functional as F
from torch import Tensor

from ...runtime.devices import to_device
from ..filters import guided_blur
from ..sizes import resize, size_of, with_mean_side
from ..statistics import spread_sample, tokens
from ..tiles import Sample, in_strips
from .spaces import fit_gamut, join, ramp, split

# Three pairs of perpendicular chroma axes, whose limits make a polygon of twelve sides.
CHROMA_AXES = torch.tensor([[[cos(a), sin(a)], [-sin(a), cos(a)]] for a in (0, pi / 6, pi / 3)])
MIN_SPREAD = 0.03  # a colour axis that the picture barely uses holds noise: do not stretch it
TONE_SIDE, TONE_KNOTS, TONE_ROUNDS = 96, 32, 2  # of `match_tones`
FINE_KNOTS, PIXEL_SAMPLES = 96, 32_768  # of `match_histogram`
MIN_CONTRAST, MAX_GAIN = 0.11, 1.5  # a painting whose lightness deviates less is boosted
# Lightness and the two chroma axes, then red, green and blue.
BASES = F.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [-1, 2, -1]]), dim=1), torch.eye(3)
ColourMoments = tuple[Tensor, Tensor]


def colour_moments(pixels: Tensor, inverse: bool = False) -> ColourMoments:
    """Return the mean [B, 1, 3] of pixels [B, N, 3] and the square root of their covariance."""
    with torch.autocast(pixels.device.type, enabled=False):
        mean = pixels.mean(1, keepdim=True)
        centred = pixels - mean
        variances, axes = torch.linalg.eigh((centred.mT @ centred / pixels.shape[1]).cpu())
    variances = variances.clamp_min(0)
    gains = (variances + MIN_SPREAD**2).rsqrt() if inverse else variances.sqrt()
    root = (axes[:, :, None] * gains[:, None, None] * axes[:, None]).sum(3)
    return mean, root.to(pixels.device)


def transfer_covariance(pixels: Tensor, source: ColourMoments, target: ColourMoments) -> Tensor:
    """Whiten `pixels` by their inverse `colour_moments`, `source`, and colour them by `target`."""
    with torch.autocast(pixels.device.type, enabled=False):
        return (pixels - source[0]) @ (source[1] @ target[1]) + target[0]


def chroma_limits(picture: Tensor) -> Tensor:
    """Measure how far the visible colours of [1, C, H, W] reach along each axis: [2, 3, 2]."""
    stride = max(1, max(picture.shape[2:]) // 256)
    picture = picture[..., ::stride, ::stride].float().cpu()
    chroma = split(picture[:, :3].expand(-1, 3, -1, -1))[1][0].flatten(1)
    if picture.shape[1] == 4:
        chroma = chroma[:, picture[0, 3].flatten() >= picture[0, 3].max() / 2]
    return torch.stack([(-CHROMA_AXES @ chroma).amax(2), (CHROMA_AXES @ chroma).amax(2)])


def clamp_chroma(picture: Tensor, limits: Tensor) -> Tensor:
    """Bring each chroma of RGB `picture` inside the polygon that `chroma_limits` gave."""
    lightness, chroma = split(picture)
    flat, limits = chroma.flatten(2), to_device(limits, chroma)[..., None]
    for axes, down, up in zip(to_device(CHROMA_AXES, flat), *limits, strict=True):
        flat = axes.T @ (axes @ flat).clamp(-down, up)
    return fit_gamut(join(lightness, flat.view(chroma.shape)))


def colour_range(picture: Tensor) -> Tensor:
    """Measure the dark and the light end of each channel, without specks: [2, 1, 3, 1, 1]."""
    ends = picture[..., ::2, ::2].flatten(2).quantile(to_device([0.01, 0.99], picture), dim=2)
    return ends[..., None, None]


def _shrink(picture: Tensor) -> Tensor:
    return resize(picture, with_mean_side(size_of(picture), TONE_SIDE), "bilinear")


def tone_quantiles(picture: Tensor, visible: Tensor | None) -> Tensor:
    """Measure the quantiles [bases, 3, knots] of a shrunken [1, 3, H, W] along each axis."""
    rgb = tokens(_shrink(picture), visible)[0].T
    return torch.stack([quantiles(to_device(basis, rgb) @ rgb, TONE_KNOTS) for basis in BASES])


def match_tones(picture: Tensor, area: Tensor | None, wanted: Tensor) -> Tensor:
    """Match the `tone_quantiles` of `area` to `wanted`, blurred so as not to sharpen strokes."""
    small = before = _shrink(picture)
    for _ in range(TONE_ROUNDS):
        moved = small
        for basis, target in zip(BASES, wanted, strict=True):
            moved = _match(basis, moved, tokens(moved, area)[0].T, target, 0.01)
        small = small + guided_blur(moved - small, before.mean(1, keepdim=True), 1.5, 0.15)
    return picture + resize(small - before, size_of(picture), "bilinear")


def boost_low_contrast(picture: Tensor, visible: Tensor | None) -> Sample:
    """Stretch a very pale painting's contrast, or no subject would stand out in its tones."""
    colours = tokens(picture, visible)
    gain = (MIN_CONTRAST / colours.mean(2).std().clamp_min(1e-3)).sqrt().clamp(1, MAX_GAIN)
    return Sample(torch.lerp(colours.mean(1)[..., None, None], picture, gain).clamp(0, 1), visible)


def sample_pixels(
    samples: Sequence[Sample], weights: Sequence[float], total: int = PIXEL_SAMPLES
) -> Tensor:
    """Draw pixels [3, total] from all over the `samples`, in the proportions of `weights`."""
    parts = []
    for sample, weight in zip(samples, weights, strict=True):
        rows, count = tokens(*sample), ceil(weight * total)
        parts.append(spread_sample(rows.repeat(1, ceil(count / rows.shape[1]), 1), count)[0].T)
    return torch.cat(parts, dim=1)


def match_histogram(picture: Tensor, area: Tensor | None, pixels: Tensor) -> Tensor:
    """Match the histogram of `area` to that of `pixels` [3, N], one axis at a time."""
    for basis in BASES:
        target = quantiles(to_device(basis, pixels) @ pixels, FINE_KNOTS)
        own = sample_pixels([Sample(picture, area)], [1])
        picture = _match(basis, picture, own, target, 0.002)
    return picture


def _match(basis: Tensor, picture: Tensor, own: Tensor, target: Tensor, spread: float) -> Tensor:
    """Move `picture`, sampled as `own` [3, N], to the quantiles `target` along each axis."""
    basis = to_device(basis, picture)
    source = quantiles(basis @ own, target.shape[1])

    def move(strip: Tensor) -> Tensor:
        shift = interpolate_curve(basis @ strip[0].flatten(1), source, target - source, spread)
        return strip + (basis.T @ shift).view(strip.shape)

    return in_strips(move, picture)


def quantiles(values: Tensor, knots: int) -> Tensor:
    ranks = ((torch.arange(knots) + 0.5) * values.shape[1] / knots).long()
    return values.sort().values[:, to_device(ranks, values)]


def interpolate_curve(x: Tensor, knots: Tensor, values: Tensor, spread: float) -> Tensor:
    """Interpolate linearly, row by row. The knots are spread a little, so that none coincide."""
    knots = knots + torch.linspace(-spread, spread, knots.shape[1], device=x.device)
    right = torch.searchsorted(knots, x.contiguous()).clamp(1, knots.shape[1] - 1)
    share = ramp(x, knots.gather(1, right - 1), knots.gather(1, right))
    return torch.lerp(values.gather(1, right - 1), values.gather(1, right), share)


def sinkhorn(logits: Tensor, steps: int, rate: float, decay: float = 0) -> Tensor:
    """Turn `logits` [N, M] into rows that sum to 1 and use the columns more evenly than softmax.

    These are Sinkhorn iterations, damped by `rate`. A `decay` makes the transport unbalanced.
    """
    potential = torch.zeros_like(logits[:1])
    for _ in range(steps):
        logits = logits.log_softmax(1)
        step = rate * logits.logsumexp(0, keepdim=True) - decay * potential
        logits, potential = logits - step, potential + step
    return logits.softmax(1)
