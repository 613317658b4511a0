"""The settings of fitting an artist's own picture, and of learning from it."""

from dataclasses import dataclass

from ..runtime.settings import Checked, seed_setting, setting


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitting(Checked):
    strength: float = setting(1.0, "Higher shows more of the edit. 0 returns the photo.", 0, 1)
    strokes: bool = setting(True, "Repaint an enlarged edit with its own strokes. Off sharpens it.")
    seed: int = seed_setting("Another seed lays the finer strokes differently.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Learning(Checked):
    effort: float = setting(1.0, "Higher learns longer, for cleaner lines and flats.", 0.05, 10)
    seed: int = seed_setting("Another seed learns a slightly different look.")
