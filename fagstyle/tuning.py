"""The loss weights and views of the paper's method, and those tuned for the anchored sampler."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..settings.words import PAPER_STEPS
from .windows import Warp, Windows


@dataclass(frozen=True, eq=False)
class Tuning:
    # What a user's weight of 1 means for each term.
    match: float
    direction: float
    negative: float
    strays: float
    reference: float
    self_correlation: float
    subject: float
    zecon: float
    vgg: float
    pixel: float
    range: float

    # What CLIP is shown.
    warp: Warp
    wide_views: Mapping[Windows, float]  # larger views give the style its larger shapes

    # What a prompt gets unless it asks otherwise.
    windows: Windows
    correlation_detail: str
    steps: int


def faster(tuning: Tuning) -> Tuning:
    return replace(tuning, windows=Windows(across=5, per_step=3), steps=tuning.steps // 2 + 1)


PAPER = Tuning(  # Table IV
    match=20000,
    direction=20000,
    negative=10000,
    strays=0,
    reference=100000,
    self_correlation=1000,
    subject=0,
    zecon=1000,
    vgg=1000,
    pixel=100,
    range=50,
    warp=Warp(degrees=15, shift=0.1, perspective=0.7),
    wide_views={},
    windows=Windows(per_step=49),
    correlation_detail="fine",
    steps=PAPER_STEPS,
)
TUNED = Tuning(
    match=2.2,
    direction=0.4,
    negative=1.2,
    strays=45,
    reference=5,
    self_correlation=2,
    subject=0.45,
    zecon=0.11,
    vgg=0.1,
    pixel=2,
    range=5,
    warp=Warp(degrees=20, shift=0.12, perspective=0.25),
    wide_views={Windows(across=3, per_step=2): 0.6, Windows(across=1, per_step=3): 1.8},
    windows=Windows(),
    correlation_detail="medium",
    steps=14,
)
FAST = faster(TUNED)
MODES = {"anchored": TUNED, "paper": PAPER}
