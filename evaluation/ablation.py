"""FAGStyle's ablation. A variant that changes a picture more always scores higher, so each is
run at the strength that keeps as much structure as the full method does."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from ..fagstyle.guidance import Guidance
from ..fagstyle.losses.self_correlation import SelfCorrelationLoss
from ..fagstyle.losses.style import StyleLoss
from ..fagstyle.sampling import MAX_STRENGTH
from .metrics import structure

TOLERANCE, MAX_TRIES = 0.015, 4  # of the search for an equal SSIM
POWER = 0.7  # 1 - SSIM grows about as this power of the strength


class Variant(NamedTuple):
    sliding: bool
    surface: bool
    self_correlation: bool

    def of(self, full: Guidance) -> Guidance:
        guidance = Guidance()
        for loss in full.losses:
            if isinstance(loss, StyleLoss):
                surface = loss.windows.surface if self.surface else None
                windows = replace(loss.windows, sliding=self.sliding, surface=surface)
                guidance = guidance.plus(replace(loss, windows=windows))
            elif self.self_correlation or not isinstance(loss, SelfCorrelationLoss):
                guidance = guidance.plus(loss)
        return guidance


VARIANTS = {  # the full method first, as it sets the SSIM
    "self-correlation": Variant(True, True, True),
    "surface": Variant(True, True, False),
    "windows": Variant(True, False, False),
    "random-crops": Variant(False, False, False),
}


def ablate(
    picture: Tensor, full: Guidance, paint: Callable[[Guidance, float], Tensor]
) -> Iterator[tuple[str, Tensor, float]]:
    """Each variant's name, result and strength. `paint` takes a guidance and a strength."""
    wanted, strength = None, 1.0
    for name, variant in VARIANTS.items():
        tries = []
        for _ in range(MAX_TRIES):
            result = paint(variant.of(full), strength)
            ssim = structure(result[:, :3], picture[:, :3])["SSIM"]
            wanted = ssim if wanted is None else wanted
            tries.append((abs(ssim - wanted), result, strength))
            if abs(ssim - wanted) <= TOLERANCE:
                break
            gain = ((1 - wanted) / max(1 - ssim, 1e-3)) ** (1 / POWER)
            strength = min(strength * gain, MAX_STRENGTH)
        _, result, strength = min(tries, key=lambda each: each[0])
        yield name, result, strength
