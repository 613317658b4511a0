"""A guidance chain at work on one picture: its terms, and their gradient."""

import math

import torch
from torch import Tensor

from ..runtime.devices import to_device
from ..runtime.errors import NonFiniteError
from ..runtime.seeds import stream
from .guidance import Guidance
from .losses.base import Run, Term, View
from .priors.base import Prior

History = dict[str, list[float]]  # each term's unweighted value at each step


class Objective:
    def __init__(self, guidance: Guidance, prior: Prior, run: Run) -> None:
        self.prior, self.size, self.tuning = prior, run.size, run.tuning
        self.history: History = {}
        self._links = []
        losses = guidance.in_order()
        for i, loss in enumerate(losses):
            title = loss.identity[0]
            earlier = sum(other.identity[0] == title for other in losses[:i])
            evaluate = loss.start(run, stream(run.seed, title, earlier))
            share = guidance.style_share if loss.is_style else 1
            self._links.append((f" {earlier + 1}" if earlier else "", evaluate, share))

    def view(self, picture: Tensor) -> View:
        return View(picture, self.prior, self.size)

    @torch.enable_grad()
    def gradient(self, picture: Tensor, source: View | None) -> Tensor:
        """Differentiate L_total (Eq. 6), the weighted sum, at `picture` [1, 3, H, W] in -1..1."""
        picture = picture.detach().requires_grad_()
        result = self.view(picture)
        terms = {
            name + suffix: Term(term.value, share * term.weight)
            for suffix, evaluate, share in self._links
            for name, term in evaluate(result, source).items()
        }
        excess = (picture - picture.clamp(-1, 1)).square().mean()
        terms["range"] = Term(excess, self.tuning.range)

        values = torch.stack([term.value for term in terms.values()])
        total = values @ to_device([term.weight for term in terms.values()], values)
        (gradient,) = torch.autograd.grad(total, picture, retain_graph=True)
        *numbers, steepest = torch.cat([values, gradient.abs().max()[None]]).detach().cpu().tolist()
        if not math.isfinite(sum(numbers) + steepest):
            require_finite(picture, "the picture that the model predicts")
            for name, term in terms.items():
                require_finite(term.value, f"the {name} term")
                (own,) = torch.autograd.grad(term.value * term.weight, picture, retain_graph=True)
                require_finite(own, f"the gradient of the {name} term")
            raise NonFiniteError("the sum of the terms is not finite")
        for name, value in zip(terms, numbers, strict=True):
            self.history.setdefault(name, []).append(value)
        return gradient


def require_finite(tensor: Tensor, what: str) -> None:
    if not tensor.isfinite().all():
        raise NonFiniteError(f"{what} is not finite (NaN or infinity)")


def unit(x: Tensor) -> Tensor:
    """Scale `x` to a root mean square of 1. Zero stays zero."""
    return x / x.square().mean().sqrt().clamp_min(1e-15)
