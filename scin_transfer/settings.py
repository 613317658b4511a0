"""The settings of SCIN's forward pass and of refinement."""

from dataclasses import dataclass

from ..runtime.settings import Checked, seed_setting, setting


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
