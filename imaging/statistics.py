"""Statistics of feature maps, which say what a picture is made of and not where."""

from dataclasses import dataclass
from typing import Any

import torch
from einops import rearrange
from torch import Tensor

from ..runtime.devices import to_device
from ..runtime.gradients import select_rows
from .sizes import resize, size_of

RUN = 64


def tokens(features: Tensor, visible: Tensor | None = None) -> Tensor:
    """[B, C, H, W] -> [B, N, C]. With `visible` [1, 1, h, w], each place is kept by that chance."""
    rows = rearrange(features, "b c h w -> b (h w) c")
    if visible is None:
        return rows
    share = resize(visible.cpu(), size_of(features), "bilinear").flatten()
    kept = (share >= (1 - _golden_sequence(len(share))) * share.max()).nonzero()[:, 0]
    return rows.index_select(1, to_device(kept, rows))


def spread_sample(rows: Tensor, most: int, phase: float = 0) -> Tensor:
    """Pick at most `most` evenly spread rows of [B, N, C]. Another `phase` picks others."""
    count = rows.shape[1]
    if count <= most:
        return rows
    return select_rows(rows, to_device(((_golden_sequence(most) + phase) % 1 * count).long(), rows))


def _golden_sequence(count: int) -> Tensor:
    """Fill [0, 1) evenly, in steps of the golden ratio, which cannot align with a pattern."""
    return torch.arange(count, dtype=torch.float64) * 0.6180339887498949 % 1


def nearest(queries: Tensor, keys: Tensor) -> Tensor:
    """Find, for each of `queries` [N, D], the index of the key with the largest product."""
    keys = torch.cat([keys, keys[:1].expand(spare := -len(keys) % RUN, -1)])
    at_once = max(1, (2**20 if queries.is_cpu else 2**26) // len(keys))  # a CPU's stay in its cache
    return torch.cat([_argmax(part @ keys.T) for part in queries.split(at_once)]) % (
        len(keys) - spare
    )


def _argmax(scores: Tensor) -> Tensor:
    """On a CPU `amax` is vectorised and `argmax` is not, so that searches only the best run."""
    runs = scores.unflatten(1, (RUN, -1))
    column = runs.amax(1).argmax(1)
    return (
        runs.take_along_dim(column[:, None, None], 2).flatten(1).argmax(1) * runs.shape[2] + column
    )


def mean_and_deviation(rows: Tensor, floor: float) -> tuple[Tensor, Tensor]:
    """[B, N, C] -> two of [B, 1, C] in float32. No deviation is under `floor`."""
    mean = rows.mean(1, keepdim=True, dtype=torch.float32)
    variance = (rows - mean.to(rows.dtype)).square().mean(1, keepdim=True, dtype=torch.float32)
    return mean, (variance + floor**2).sqrt()


def standardise(rows: Tensor, floor: float) -> Tensor:
    mean, deviation = mean_and_deviation(rows, floor)
    return (rows - mean.to(rows.dtype)) / deviation.to(rows.dtype)


class _MeanAndCovariance(torch.autograd.Function):
    """Its gradient is one product, where autograd would go over the rows seven times."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor) -> tuple[Tensor, Tensor]:
        mean = rows.mean(1, dtype=torch.float32)
        ctx.save_for_backward(centred := rows - mean[:, None].to(rows.dtype))
        with torch.autocast(rows.device.type, enabled=False):
            return mean, (centred.mT @ centred).float() / rows.shape[1]

    @staticmethod
    def backward(ctx: Any, mean: Tensor, covariance: Tensor) -> Tensor:
        (centred,) = ctx.saved_tensors
        parts = mean[:, None], covariance + covariance.mT
        shift, matrix = ((x / centred.shape[1]).to(centred.dtype) for x in parts)
        return torch.baddbmm(shift, centred, matrix)


@dataclass(frozen=True)
class Moments:
    mean: Tensor  # [B, C]
    covariance: Tensor  # [B, C, C]

    @staticmethod
    def of(rows: Tensor) -> "Moments":
        """Measure [B, N, C]. Products are taken in its precision."""
        return Moments(*_MeanAndCovariance.apply(rows))

    @property
    def deviation(self) -> Tensor:
        return (self.covariance.diagonal(dim1=1, dim2=2) + 1e-5).sqrt()

    def __getitem__(self, index: Tensor) -> "Moments":
        return Moments(self.mean[index], self.covariance[index])
