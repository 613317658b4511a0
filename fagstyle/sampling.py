"""The sampler's settings, and the sizes that follow from them."""

from dataclasses import dataclass

from ..imaging.sizes import Size, mean_side, with_mean_side
from ..pipeline.multiscale import rising
from ..runtime.errors import InputError, require_range
from ..runtime.memory import TILES
from ..runtime.seeds import MAX_SEED
from .priors.base import Prior
from .tuning import MODES as TUNINGS
from .tuning import TUNED

MODES = ("auto", *TUNINGS)
MAX_STRENGTH = 3.0
MIN_STEPS, MAX_STEPS = 2, 400
MIN_WORKING_SIZE, MAX_WORKING_SIZE = 64, 2048
NEEDS_ADM = (
    "mode paper redraws the picture from noise, which the built-in prior cannot do: set mode to "
    "auto, or wire Load Style Prior with an ADM file to prior (in the command, --prior FILE)"
)


@dataclass(frozen=True)
class Sampling:
    strength: float = 1.0
    seed: int = 0
    steps: int = TUNED.steps
    mode: str = "auto"
    working_size: int = 0  # the side of a square of the area to work at; 0 is automatic

    def __post_init__(self) -> None:
        require_range("strength", self.strength, 0, MAX_STRENGTH)
        require_range("seed", self.seed, 0, MAX_SEED)
        require_range("steps", self.steps, MIN_STEPS, MAX_STEPS)
        if self.working_size:
            require_range("working size", self.working_size, MIN_WORKING_SIZE, MAX_WORKING_SIZE)
        if self.mode not in MODES:
            raise InputError(f"mode must be one of {', '.join(MODES)}, not {self.mode!r}")

    def mode_for(self, prior: Prior) -> str:
        if self.mode == "paper" != prior.default_mode:
            raise InputError(NEEDS_ADM)
        return prior.default_mode if self.mode == "auto" else self.mode

    def sizes(
        self, size: Size, prior: Prior, stroke_size: float, tile: int = TILES[0]
    ) -> list[Size]:
        """The size of the sampler's run, then those at which finer strokes are added.

        The run takes the picture's own size, within the range that the prior suits.
        """
        scales, (least, most) = TUNINGS[self.mode_for(prior)].scales, prior.working_sizes
        zoom = stroke_size if scales else 1
        side = self.working_size or min(max(mean_side(size), least / zoom), most / max(1, zoom))
        side = min(side, tile) if tile < TILES[0] else side  # memory is short
        first = with_mean_side(size, side, prior.side_multiple)
        return rising(first, size) if scales and not self.working_size else [first]
