"""The training settings of the models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..runtime.errors import require_range

PALETTE_SAMPLES = 2000


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int  # for each process
    crop: int
    learning_rate: float
    seed: int
    optimiser: Literal["adam", "muon"] = "adam"
    schedule: Literal["trapezoid", "inverse"] = "trapezoid"

    def __post_init__(self) -> None:
        require_range("steps", self.steps, 1, 10**8)
        require_range("batch", self.batch, 1, 4096)
        require_range("crop", self.crop, 16, 2048)
        require_range("learning rate", self.learning_rate, 1e-8, 1)

    def rate_at(self, step: int) -> float:
        """Return the learning rate. A trapezoid warms up for 2% of the run and decays for 40%."""
        if self.schedule == "inverse":
            return self.learning_rate / (1 + 5e-5 * step)
        done = (step + 0.5) / self.steps
        return self.learning_rate * min(done / 0.02, 1, (1 - done) / 0.4)


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    weights: Mapping[str, float]
    sides: tuple[int, int]  # the range of short sides that pictures are cropped at
    vary_styles: bool
    relative_style: bool  # in a small batch, one bold pair would drown the rest


_PAPERS_LOSSES = {"style": 1, "content": 1, "identity": 5, "adversarial": 1, "contrastive": 0.3}
_ADDED_LOSSES = {"texture": 2, "grain": 0.5, "colour": 28, "tone": 1, "range": 5, "steadiness": 75}
PLANS = {
    "starter": Plan(
        Recipe(steps=1000, batch=2, crop=128, learning_rate=3e-4, seed=0, optimiser="muon"),
        {"style": 30, "content": 1.4, "identity": 0.02, "adversarial": 0.1, "contrastive": 0.1}
        | _ADDED_LOSSES,
        sides=(176, 480),
        vary_styles=True,
        relative_style=True,
    ),
    "paper": Plan(
        Recipe(steps=160_000, batch=4, crop=256, learning_rate=1e-4, seed=0, schedule="inverse"),
        _PAPERS_LOSSES | dict.fromkeys(_ADDED_LOSSES, 0),
        sides=(512, 512),
        vary_styles=False,
        relative_style=False,
    ),
}
PRIOR_RECIPE = Recipe(steps=33000, batch=6, crop=96, learning_rate=1.5e-3, seed=0)
RECIPE_OPTIONS = {
    "steps": (int, "in all"),
    "batch": (int, "crops for each step and process"),
    "crop": (int, "side of a crop"),
    "learning_rate": (float, "at its peak"),
    "seed": (int, "decides the crops and the first weights"),
}
