"""The settings of styles from words."""

from dataclasses import dataclass
from typing import Any

from ..runtime.errors import require_range
from ..runtime.settings import Checked, same_as, seed_setting, setting
from .painting import MAX_WEIGHT

SOURCE_PROMPT = "Photo"
MAX_STRENGTH, PAPER_STEPS = 3, 25
MIN_WORKING_SIZE, MAX_WORKING_SIZE = 64, 2048
MAX_ACROSS, MAX_PER_STEP = 31, 256
LAY_INS = (
    "none",
    "flat",
    "halftone",
    "woodblock",
    "strokes",
    "dabs",
    "washes",
    "tiles",
    "panes",
    "lines",
    "smudges",
    "relief",
)


@dataclass(frozen=True)
class Sampler(Checked):
    strength: float = setting(
        1.0, "Higher gives bolder strokes, and less of the photo. 0 returns it.", 0, MAX_STRENGTH
    )
    seed: int = seed_setting("Another seed places the strokes differently.")
    steps: int = setting(PAPER_STEPS, "More steps draw the style more cleanly, and slowly.", 2, 400)
    mode: str = setting(
        "auto",
        "Anchored paints over the photo. Paper redraws it, and needs an ADM file as the prior. "
        "Auto picks what suits the prior.",
        choices=("auto", "anchored", "paper"),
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


@dataclass(frozen=True, kw_only=True, eq=False)
class Wording(Sampler):
    negative: str = setting("", "A look to stay away from, such as 'blurry'. It may be empty.")
    fast: bool = setting(False, "A rougher picture in a third of the time, for trying prompts.")
    steps: int | None = same_as(Sampler, "steps", default=None)  # type: ignore[assignment]


def weight_setting(effect: str) -> Any:
    return setting(1.0, f"Higher {effect}. 1 is usual, and 0 is off.", 0, MAX_WEIGHT)


@dataclass(frozen=True)
class Terms(Checked):
    """The settings of the loss nodes. Where one is None, the `Tuning` decides."""

    source_prompt: str = setting(
        SOURCE_PROMPT, "What the picture is now. Change it if that is no photo.", advanced=True
    )
    match_weight: float = weight_setting("makes every part look more like the prompt")
    direction_weight: float = weight_setting("changes the medium more, and keeps stray faces out")
    palette: float = setting(1.0, "Higher takes more of the prompt's colours.", 0, 1)
    across: int | None = setting(
        None, "More windows across the short side draw finer.", 1, MAX_ACROSS
    )
    per_step: int | None = setting(
        None, "More windows a step are more even, and slower.", 1, MAX_PER_STEP
    )
    samples: int = setting(49, "More blends of windows even the style out a little.", 1, 1024)
    concentration: float = setting(
        1.0, "Higher styles the picture a little more as a whole.", 0.01, 100, step=0.01
    )
    layout_weight: float = weight_setting("keeps the photo's shapes clearer under the paint")
    layout_detail: str | None = setting(
        None,
        "Fine holds small shapes too; coarse only the large ones.",
        choices=("fine", "medium", "coarse"),
    )
    zecon_weight: float = weight_setting("keeps each thing more recognisable")
    vgg_weight: float = weight_setting("keeps more edges and small shapes")
    pixel_weight: float = weight_setting("keeps more of the photo's tones and colours")
