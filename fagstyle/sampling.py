"""The mode and the sizes that follow from the sampler's settings."""

from dataclasses import dataclass

from ..imaging.sizes import Size, mean_side, with_mean_side
from ..pipeline.multiscale import first_scale, supersampled
from ..runtime.errors import InputError
from ..runtime.memory import TILES
from ..settings.words import Sampler
from .priors.base import Prior

NEEDS_ADM = (
    "mode paper redraws the picture from noise, which the built-in prior cannot do: set mode to "
    "auto, or wire Load Style Prior with an ADM file to prior (in the command, --prior FILE)"
)


@dataclass(frozen=True)
class Sampling(Sampler):
    def mode_for(self, prior: Prior) -> str:
        if self.mode == "paper" != prior.default_mode:
            raise InputError(NEEDS_ADM)
        return prior.default_mode if self.mode == "auto" else self.mode

    def size_for(self, size: Size, prior: Prior, stroke_size: float, tile: int = TILES[0]) -> Size:
        """Choose the size that the sampler runs at, for a picture of `size`."""
        side: float = self.working_size or prior.working_side
        if not self.working_size and self.mode_for(prior) == "anchored":
            side = max(supersampled(size, stroke_size), mean_side(first_scale(size, stroke_size)))
        side = min(side, tile) if tile < TILES[0] else side  # memory is short
        return with_mean_side(size, side, prior.side_multiple)
