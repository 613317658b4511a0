"""What is done between the steps of a descent, which alone would leave specks and stray tints."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...imaging.colour.spaces import join, split
from ...imaging.colour.transfer import match_histogram
from ...strokes.abstraction import abstract
from ..luminance_target import resample_tones
from .guides import Guides
from .patches import STRIDE, patch_vote
from .target import Target

TONES, PALETTE = 0.5, 0.8  # how far lightness and chroma go to the style's histogram
CHROMA = 0.5  # how far chroma then goes to that of the painting's nearest patches


@dataclass(eq=False)
class Projection:
    """Cleans a picture's shapes and colours, and restores what is held."""

    target: Target
    guides: Guides
    area: Tensor | None
    coherence: float  # how far lightness is abstracted, so that shapes join up and specks go
    tile: int
    random: torch.Generator

    def __post_init__(self) -> None:
        photo, target = self.guides.photo, self.target
        self.pixels = resample_tones(target.pixels.to(photo), target.inked.to(photo), photo.mean())
        self.printed = target.printed.to(photo)

    def __call__(self, picture: Tensor) -> Tensor:
        draft, hold, printed = self.guides.draft, self.guides.hold, self.printed
        if self.coherence:
            picture = picture + self.coherence * split(abstract(picture, rounds=1) - picture)[0]
        # A print's inks are matched in full, and so what it holds is restored before.
        picture = self._towards_histogram(picture.lerp(draft, hold * printed))
        shift = torch.randint(STRIDE, (2,), generator=self.random).tolist()
        chroma = split(patch_vote(picture, self.target.bank, shift, self.tile) - picture)[1]
        return join(picture, CHROMA * chroma).lerp(draft, hold * (1 - printed))

    def _towards_histogram(self, picture: Tensor) -> Tensor:
        """A backdrop is left out, since its noise would be spread into shapes."""
        change = match_histogram(picture, self.area, self.pixels) - picture
        lightness, chroma = split(change)
        partly = self.guides.busy * join(TONES * lightness, PALETTE * chroma)
        return picture + partly.lerp(change, self.printed)
