"""Muon (Jordan et al. 2024): orthogonalised momentum. Unlike torch's, it takes conv kernels."""

from collections.abc import Iterable

import torch
from torch import Tensor

from ..runtime.devices import mixed_precision

MOMENTUM, WEIGHT_DECAY = 0.93, 0.1


def suits_muon(parameter: Tensor) -> bool:
    """Tell hidden layers from vectors and from layers on pixels, which are left to Adam."""
    return parameter.ndim >= 2 and min(parameter.shape[:2]) >= 16


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for parameter in group["params"]:
            average = self.state[parameter].setdefault("average", torch.zeros_like(parameter))
            average.lerp_(parameter.grad, 1 - MOMENTUM)
            update = _orthogonalise(parameter.grad.lerp(average, MOMENTUM).flatten(1))
            adam_rms = 0.2 * max(update.shape) ** 0.5
            parameter.mul_(1 - group["lr"] * WEIGHT_DECAY)
            parameter.sub_(update.reshape_as(parameter), alpha=group["lr"] * adam_rms)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, by a quintic Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    with mixed_precision(x.device):
        for _ in range(5):
            gram = x @ x.T
            polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
            x = torch.addmm(x, polynomial, x, beta=3.4445)
    return x
