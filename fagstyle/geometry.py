"""Kendall's pre-shape space, and curves and surfaces on it (Eq. 7 to 14 of the paper)."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

EPSILON = 1e-6


def project(features: Tensor) -> Tensor:
    """Eq. 7, 8: read consecutive pairs of [..., D] as points, centre them, scale to unit norm."""
    points = features.unflatten(-1, (-1, 2))
    return F.normalize((points - points.mean(-2, keepdim=True)).flatten(-2), dim=-1)


def distance(a: Tensor, b: Tensor) -> Tensor:
    """Measure the geodesic distance [...], the angle, between unit vectors [..., D].

    Unlike the arc cosine, this form is accurate and has finite gradients at 0 and at pi.
    """
    return 2 * torch.atan2((a - b).norm(dim=-1), (a + b).norm(dim=-1))


def curve(start: Tensor, end: Tensor, fraction: Tensor) -> Tensor:
    """Eq. 9: the point `fraction` [...] of the way along the arc between unit vectors [..., D]."""
    # Opposite points have no single arc; the clamp keeps them, and equal points, finite.
    angle = distance(start, end).clamp(EPSILON, math.pi - 1e-3)[..., None]
    along = angle * fraction[..., None]
    return F.normalize(((angle - along).sin() * start + along.sin() * end) / angle.sin(), dim=-1)


def surface(preshapes: Tensor, weights: Tensor) -> Tensor:
    """Eq. 13, 14: a point of the surface through `preshapes` [N, D] for each of `weights` [M, N].

    It is a chain of `curve`s. Each point on the way is a mix of the preshapes, so the chain runs
    on the N shares of that mix, and for all M rows together. Returns [M, D].
    """
    fractions = weights / weights.cumsum(-1).clamp_min(torch.finfo(weights.dtype).tiny)
    cosines = preshapes @ preshapes.T
    first, *others = torch.eye(len(cosines), dtype=cosines.dtype, device=cosines.device)
    shares = first.expand(len(weights), -1)
    for end, cosine, fraction in zip(others, cosines[1:], fractions.T[1:], strict=True):
        angle = (shares @ cosine).clamp(EPSILON - 1, 1 - EPSILON).acos()[:, None]
        along = angle * fraction[:, None]
        shares = ((angle - along).sin() * shares + along.sin() * end) / angle.sin()
    return F.normalize(shares @ preshapes, dim=-1)


def dirichlet(rows: int, columns: int, concentration: float, random: torch.Generator) -> Tensor:
    """Draw Dirichlet weights [rows, columns] with numpy, as torch's sampler takes no generator."""
    seed = int(torch.randint(2**62, (), generator=random))
    draws = np.random.default_rng(seed).dirichlet([concentration] * columns, rows)
    return torch.from_numpy(draws).float()
