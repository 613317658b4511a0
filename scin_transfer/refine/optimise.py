"""Gradient descent on a picture."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ...imaging.colour.spaces import join, split
from ...imaging.colour.transfer import match_histogram
from ...imaging.sizes import scale_size, size_of, upsample
from ...runtime.devices import to_device
from ...strokes.abstraction import abstract, remove_halos
from ..postprocess.luminance_target import HATCHING_TEST, posterisation
from .patches import STRIDE, PatchBank, patch_vote

BANDS = (0.35, 0.8, 0.8, 0.6)  # each band's share of the step, from single pixels up by doubling
BAND_CHROMA = (0.1, 0.4, 0.8, 1.0)  # and of that, chroma's: fine chroma is coloured grain
EVERY = 4  # steps between projections, at an effort of 1. Each softens, so effort adds none
COHERENCE = 0.5  # how far lightness is abstracted, so that marks join up and specks go
HALOS = 0.4  # how far they are taken out each time; in full, highlights would go too
TONES = 0.5  # how far each goes to the style's histogram
CHROMA = 0.6  # how far chroma goes to that of the painting's nearest patches


def optimise_pyramid(
    start: Tensor,
    gradient: Callable[[Tensor], Tensor],
    project: Callable[[Tensor, int], Tensor],
    steps: int,
    rate: float,
) -> Iterator[Tensor]:
    """Run Adam on a Laplacian pyramid that is added to `start`, and yield each step's picture.

    `project` may change it then, and is told how many steps are left.
    """
    size = size_of(start)
    bands = [
        start.new_zeros(1, 3, *scale_size(size, 0.5**i)).requires_grad_() for i in range(len(BANDS))
    ]
    optimiser = torch.optim.Adam(bands, betas=(0.7, 0.95), eps=1e-12)

    @torch.enable_grad()
    def compose() -> Tensor:
        total = torch.zeros_like(bands[-1])
        for band, share, chroma in reversed(list(zip(bands, BANDS, BAND_CHROMA, strict=True))):
            total = upsample(total, size_of(band))
            total = total + band * (share * to_device([1, chroma, chroma], band)[:, None, None])
        return start + join(total[:, :1], total[:, 1:])

    picture = compose()
    for step in range(steps):
        optimiser.zero_grad()
        picture.backward(gradient(picture.detach()))
        optimiser.param_groups[0]["lr"] = rate * min(1, 1.5 * (1 - step / steps))
        optimiser.step()
        picture = compose()
        projected = project(picture.detach(), steps - step - 1)
        start = start + (projected - picture.detach())
        picture = compose()
        yield projected.clamp(0, 1)


@dataclass(frozen=True)
class Projection:
    """Every few steps, cleans a picture's lines and colours, and restores what is held."""

    bank: PatchBank
    photo: Tensor
    draft: Tensor
    hold: Tensor  # [1, 1, H, W]: the share of the draft that stays
    pixels: Tensor  # [3, N] of the style, in the proportions that suit the photo
    area: Tensor | None
    every: int
    tile: int
    random: torch.Generator

    def __call__(self, picture: Tensor, steps_left: int) -> Tensor:
        if steps_left % self.every:
            return picture
        coherence = COHERENCE if steps_left else COHERENCE / 2  # nothing would sharpen it again
        picture = picture + coherence * split(abstract(picture, rounds=1) - picture)[0]
        picture = picture.lerp(remove_halos(picture, self.photo), HALOS)
        flat = posterisation(self.pixels, HATCHING_TEST)  # a print's inks are matched in full
        matched = match_histogram(picture, self.area, self.pixels)
        picture = picture.lerp(matched, TONES + (1 - TONES) * flat)
        shift = torch.randint(STRIDE, (2,), generator=self.random).tolist()
        chroma = split(patch_vote(picture, self.bank, shift, self.tile) - picture)[1]
        return join(picture, CHROMA * chroma).lerp(self.draft, self.hold * (1 - flat))
