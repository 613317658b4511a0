"""The sampler's settings, and the sizes that follow from them."""

from dataclasses import dataclass

from ..imaging.sizes import Size, mean_side, with_mean_side
from ..pipeline.multiscale import first_scale
from ..runtime.errors import InputError, require_range
from ..runtime.memory import TILES
from ..runtime.settings import Checked, seed_setting, setting
from ..strokes.lay_in import LAY_INS
from .priors.base import Prior
from .tuning import MODES as TUNINGS
from .tuning import PAPER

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
    steps: int = setting(PAPER.steps, "More steps draw the style more cleanly, and slowly.", 2, 400)
    mode: str = setting(
        "auto",
        "Anchored paints over the photo. Paper redraws it, and needs an ADM file as the prior. "
        "Auto picks what suits the prior.",
        choices=("auto", *TUNINGS),
        advanced=True,
    )
    working_size: int = setting(  # the side of a square of the area to work at
        0,
        "Higher gives finer strokes, and takes longer. 0 paints at about 512 px, or at 256 px "
        "with an ADM prior.",
        *(0, MAX_WORKING_SIZE),
        step=64,
        advanced=True,
    )
    lay_in: str = setting(
        "auto",
        "How the photo is simplified first, such as into flat shapes. Auto suits the prompt.",
        choices=("auto", *LAY_INS),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.working_size:
            require_range("working size", self.working_size, MIN_WORKING_SIZE, MAX_WORKING_SIZE)

    def mode_for(self, prior: Prior) -> str:
        if self.mode == "paper" != prior.default_mode:
            raise InputError(NEEDS_ADM)
        return prior.default_mode if self.mode == "auto" else self.mode

    def size_for(self, size: Size, prior: Prior, stroke_size: float, tile: int = TILES[0]) -> Size:
        """Choose the size that the sampler runs at, for a picture of `size`."""
        side: float = self.working_size or prior.working_side
        if not self.working_size and self.mode_for(prior) == "anchored":
            side = max(side / stroke_size, mean_side(first_scale(size, stroke_size)))
        side = min(side, tile) if tile < TILES[0] else side  # memory is short
        return with_mean_side(size, side, prior.side_multiple)
