"""What a loss is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ...backbones.dino import Dino
from ...imaging.colour.spaces import Grade
from ...imaging.masks import Masks
from ...imaging.sizes import Size, mean_side, resize, with_mean_side
from ...runtime.settings import Checked
from ..priors.base import Prior
from ..tuning import TUNED, Tuning

CONTENT_SIDE = 256  # content is compared at no more than this size, which leaves strokes free


class View:
    """A picture [1, 3, H, W] in -1..1, with what several losses derive from it."""

    def __init__(self, picture: Tensor, prior: Prior, run_size: Size) -> None:
        self.picture, self.prior, self.run_size = picture, prior, run_size

    @cached_property
    def small(self) -> Tensor:
        side = min(mean_side(self.run_size), CONTENT_SIDE)
        return resize(self.picture, with_mean_side(self.run_size, side, self.prior.side_multiple))

    @cached_property
    def features(self) -> list[Tensor]:
        return self.prior.features(self.small)


@dataclass(frozen=True)
class Run:
    """What stays the same over the steps of one picture."""

    size: Size
    tuning: Tuning = TUNED
    seed: int = 0
    index: int = 0  # of the frame
    stroke_size: float = 1.0
    dino: Dino | None = None
    share: float = 1.0  # of the usual area, if a small picture is painted at less


class Term(NamedTuple):
    value: Tensor
    weight: float


Evaluate = Callable[[View, View | None], dict[str, Term]]
"""The named terms of a result against its source. An unchanged source is the same `View`."""


class Loss(Checked, ABC):
    """An immutable description of work. `start` makes the state for one picture."""

    title: ClassVar[str]
    kind: ClassVar[str]  # its name in a look's file
    is_style: ClassVar[bool] = False  # else it is a content loss

    @property
    def identity(self) -> tuple[str, ...]:
        """The title, then what tells losses of one kind apart. Chains are sorted by it."""
        return (self.title,)

    @property
    def batches(self) -> list[tuple[str, Masks]]:
        """Named inputs that may hold one item for each frame."""
        return []

    @property
    def models(self) -> tuple[nn.Module, ...]:
        """The networks that must be on the device, besides the prior."""
        return ()

    @property
    def needs_source(self) -> bool:
        return True

    @property
    def style_weight(self) -> float:
        """The weight of a style loss."""
        return 0

    @property
    def lay_in(self) -> str:
        """The one of `LAY_INS` that this loss wants to start from."""
        return "none"

    def grade(self, source: Tensor, index: int) -> Grade | None:
        """Return the colour grade that this loss wants `source`, in 0..1, to start with."""
        return None

    @abstractmethod
    def start(self, run: Run, random: torch.Generator) -> Evaluate: ...
