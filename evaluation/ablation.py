"""The ablations of both methods."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple

from torch import Tensor, nn

from ..fagstyle.guidance import Guidance
from ..fagstyle.losses.self_correlation import SelfCorrelationLoss
from ..fagstyle.losses.style import StyleLoss
from ..settings.words import MAX_STRENGTH
from .metrics import structure

TOLERANCE, MAX_TRIES = 0.015, 4  # of the search for an equal SSIM
POWER = 0.7  # 1 - SSIM grows about as this power of the strength
SCIN_PARTS = {  # patterns for the names of each part's modules
    "perception": "perception",
    "attention": r"attention\.\d|pigments",
    "scin": r"transformer\.heads\.\d",
}


@contextmanager
def zero_outputs(network: nn.Module, pattern: str) -> Iterator[None]:
    """Ablate the modules whose names match `pattern`, by forward hooks that zero their outputs.

    A pipeline caches its encoded style, so make a new one inside the block.
    """
    with ExitStack() as hooks:
        for name, module in network.named_modules():
            if re.fullmatch(pattern, name):
                hooks.enter_context(module.register_forward_hook(lambda _, __, output: 0 * output))
        yield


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
    """Yield each FAGStyle variant's name, result and strength, as `paint(guidance, strength)`.

    A larger change always scores higher, so the strength is searched for the full method's SSIM.
    """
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
