"""A chain of losses, and its gradient."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..backbones.clip import Clip
from ..backbones.vgg import Vgg
from ..imaging.colour import Grade
from ..imaging.sizes import Size
from ..runtime.errors import NonFiniteError
from ..runtime.seeds import stream
from .losses.base import Loss, Run, Term, View, Weight
from .losses.content import ContentLoss
from .losses.self_correlation import SelfCorrelationLoss
from .losses.style import StyleLoss
from .priors.base import Prior
from .windows import Surface, Windows

RANGE = Weight(tuned=5.0, paper=50)
History = dict[str, list[float]]  # each term's unweighted value at each step


@dataclass(frozen=True)
class Guidance:
    losses: tuple[Loss, ...] = ()

    def plus(self, loss: Loss) -> "Guidance":
        return Guidance((*self.losses, loss))

    @property
    def models(self) -> list[nn.Module]:
        return list(dict.fromkeys(model for loss in self.losses for model in loss.models))

    @property
    def boldness(self) -> float:
        return max((loss.boldness for loss in self.losses), default=0)

    def grade(self, source: Tensor) -> Grade:
        """The first palette that the chain asks for."""
        return next(filter(None, (loss.grade(source) for loss in self.losses)), Grade())

    def delicate(self, source: Tensor) -> Tensor:
        """The first map of delicate places that the chain offers."""
        maps = (loss.delicate(source) for loss in self.losses)
        return next((each for each in maps if each is not None), torch.zeros_like(source[:, :1]))


def text_guidance(prompt: str, clip: Clip, vgg: Vgg, paper: bool = False) -> Guidance:
    """Every term of the method at its default weight. The paper takes all 49 windows a step."""
    windows = Windows(per_step=49, surface=Surface()) if paper else Windows(surface=Surface())
    structure = SelfCorrelationLoss(detail="fine") if paper else SelfCorrelationLoss()
    return Guidance((StyleLoss(clip, prompt, windows), structure, ContentLoss(vgg)))


class Objective:
    """A guidance chain at work on one picture."""

    def __init__(
        self, guidance: Guidance, prior: Prior, size: Size, paper: bool, seed: int
    ) -> None:
        self.prior, self.size = prior, size
        self.history: History = {}
        self._range_weight = RANGE.paper if paper else RANGE.tuned
        # Streams are named by kind, so that the order of a chain's kinds does not change the draws.
        self._links = []
        for i, loss in enumerate(guidance.losses):
            earlier = sum(other.title == loss.title for other in guidance.losses[:i])
            evaluate = loss.start(Run(size, paper, stream(seed, loss.title, earlier)))
            self._links.append((loss.title, f" {earlier + 1}" if earlier else "", evaluate))
        self._links.sort(key=lambda link: link[:2])

    def view(self, picture: Tensor) -> View:
        return View(picture, self.prior, self.size)

    @torch.enable_grad()
    def gradient(self, picture: Tensor, source: View | None) -> Tensor:
        """The gradient of the weighted sum of all terms at `picture` [1, 3, H, W] in -1..1."""
        require_finite(picture, "the picture that the model predicts")
        picture = picture.detach().requires_grad_()
        result = self.view(picture)
        terms = {
            name + suffix: term
            for _, suffix, evaluate in self._links
            for name, term in evaluate(result, source).items()
        }
        excess = (picture - picture.clamp(-1, 1)).square().mean()
        terms["range"] = Term(excess, self._range_weight)

        values = torch.stack([term.value for term in terms.values()])
        total = values @ values.new_tensor([term.weight for term in terms.values()])
        (gradient,) = torch.autograd.grad(total, picture, retain_graph=True)
        if not (total.isfinite() & gradient.isfinite().all()):
            for name, term in terms.items():
                require_finite(term.value, f"the {name} term")
                (own,) = torch.autograd.grad(term.value * term.weight, picture, retain_graph=True)
                require_finite(own, f"the gradient of the {name} term")
            raise NonFiniteError("the sum of the terms is not finite")
        for name, value in zip(terms, values.tolist(), strict=True):
            self.history.setdefault(name, []).append(value)
        return gradient


def require_finite(tensor: Tensor, what: str) -> None:
    if not tensor.isfinite().all():
        raise NonFiniteError(f"{what} is not finite (NaN or infinity)")


def unit(x: Tensor) -> Tensor:
    """`x` at a root mean square of 1. Zero stays zero."""
    return x / x.square().mean().sqrt().clamp_min(1e-15)
