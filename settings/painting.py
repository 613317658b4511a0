"""The settings of styles from paintings."""

from dataclasses import dataclass

from ..runtime.errors import InputError
from ..runtime.settings import Checked, same_as, seed_setting, setting

MAX_WEIGHT = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class Weighting(Checked):
    """A painting's part in a mix. At a `scale` of 1, it is as large as the picture it styles."""

    weight: float = setting(
        1.0, "Higher shows more of this painting in a mix.", 0, MAX_WEIGHT, audition=False
    )
    scale: float = setting(1.0, "Higher makes this painting's strokes larger.", 0.25, 4)


@dataclass(frozen=True, kw_only=True, eq=False)
class Matching(Checked):
    match: float = setting(
        0.7, "Higher gives sky the painting's sky, and so on. 0 goes by colour alone.", 0, 1
    )
    seed: int = seed_setting("Another seed gives another version.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Stylizing(Matching):
    strength: float = setting(1.0, "Higher looks more like the style. 0 returns the photo.", 0, 1.5)


@dataclass(frozen=True, kw_only=True, eq=False)
class Refining(Matching):
    effort: float = setting(1.0, "Higher refines longer, for a clearer subject. 0 skips it.", 0, 10)
    content: float = setting(1.0, "Higher keeps more of the photo's detail in refinement.", 0, 10)


@dataclass(frozen=True, kw_only=True, eq=False)
class Brushing(Checked):
    brushwork: float = setting(
        1.0, "How much the painting's strokes and lines show. 0 gives SCIN's own picture.", 0, 1
    )
    inks: int = setting(0, "Print in exactly this many of the painting's colours. 0 is off.", 0, 16)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inks == 1 or self.inks % 1:
            raise InputError(
                f"inks must be 0 or a whole number from 2, with the paper, not {self.inks}"
            )


@dataclass(frozen=True, kw_only=True, eq=False)
class Painting(Refining, Brushing, Stylizing):
    refine: bool = setting(False, "Optimise the strokes into the painting's own texture. Slower.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Grading(Checked):
    strength: float = same_as(Stylizing, "strength")
