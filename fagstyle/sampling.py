"""The sampler's settings, and the sizes that follow from them."""

from dataclasses import dataclass

from ..imaging.sizes import Size, mean_side, with_mean_side
from ..pipeline.multiscale import rising
from ..runtime.errors import InputError, require_range
from ..runtime.memory import TILES
from ..runtime.settings import Checked, seed_setting, setting
from .priors.base import Prior
from .tuning import MODES as TUNINGS
from .tuning import TUNED

MAX_STRENGTH = 3
MIN_WORKING_SIZE, MAX_WORKING_SIZE = 64, 2048
NEEDS_ADM = (
    "mode paper redraws the picture from noise, which the built-in prior cannot do: set mode to "
    "auto, or wire Load Style Prior with an ADM file to prior (in the command, --prior FILE)"
)


@dataclass(frozen=True)
class Sampling(Checked):
    strength: float = setting(
        1.0, "Higher gives bolder strokes, and less of the photo. 0 returns it.", 0, MAX_STRENGTH
    )
    seed: int = seed_setting("Another seed places the strokes differently.")
    steps: int = setting(TUNED.steps, "More steps draw the style more cleanly, and slowly.", 2, 400)
    mode: str = setting(
        "auto",
        "Anchored paints over the photo. Paper redraws it, and needs an ADM file as the prior. "
        "Auto picks what suits the prior.",
        choices=("auto", *TUNINGS),
        advanced=True,
    )
    working_size: int = setting(  # the side of a square of the area to work at
        0,
        "Higher gives finer strokes, and takes longer. 0 paints at the picture's full size, or "
        "at 256 px with an ADM prior.",
        *(0, MAX_WORKING_SIZE),
        step=64,
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.working_size:
            require_range("working size", self.working_size, MIN_WORKING_SIZE, MAX_WORKING_SIZE)

    def mode_for(self, prior: Prior) -> str:
        if self.mode == "paper" != prior.default_mode:
            raise InputError(NEEDS_ADM)
        return prior.default_mode if self.mode == "auto" else self.mode

    def sizes(
        self, size: Size, prior: Prior, stroke_size: float, tile: int = TILES[0]
    ) -> list[Size]:
        """List the size of the sampler's run, then those at which finer strokes are added.

        The run takes the picture's own size, within the range that the prior suits.
        """
        scales, (least, most) = TUNINGS[self.mode_for(prior)].scales, prior.working_sizes
        zoom = stroke_size if scales else 1
        side = self.working_size or min(max(mean_side(size), least / zoom), most / max(1, zoom))
        side = min(side, tile) if tile < TILES[0] else side  # memory is short
        first = with_mean_side(size, side, prior.side_multiple)
        return rising(first, size) if scales and not self.working_size else [first]
