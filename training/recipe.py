"""The training settings that all models share."""

from dataclasses import dataclass
from typing import Literal

from ..runtime.errors import require_range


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
