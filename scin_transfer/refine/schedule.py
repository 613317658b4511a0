"""Refinement works from coarse to fine: small sizes settle colours and shapes, and are cheap."""

from typing import NamedTuple


class Band(NamedTuple):
    """One level of a Laplacian pyramid, by its shares of a step."""

    lightness: float
    chroma: float  # fine chroma is coloured grain


# From single pixels up, by doubling. A small size's own pixels would be enlarged into mottle.
BROAD = Band(0.12, 0.04), Band(0.5, 0.4), Band(0.85, 1), Band(0.95, 1.1), Band(0.9, 1.1)
FINE = Band(0.4, 0.04), Band(0.8, 0.3), Band(0.8, 0.6), Band(0.6, 0.6)


class Pass(NamedTuple):
    size: float  # as a share of the first scale's
    steps: int
    rate: float
    levels: int = 4  # of VGG
    bands: tuple[Band, ...] = BROAD
    coherence: float = 0.35  # a `Projection`'s
    sigma: float = 0.5  # a `Drawing`'s


QUARTER, HALF = Pass(0.25, 12, 0.02, levels=5, sigma=0.25), Pass(0.5, 12, 0.02)
WHOLE = Pass(1, 6, 0.015, bands=FINE, coherence=0, sigma=1.5)
PASSES = QUARTER, HALF, WHOLE
# For a key that starts from the last.
WARM_START = HALF._replace(steps=5, rate=0.005), WHOLE._replace(steps=4, rate=0.01)
