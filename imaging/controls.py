"""The controls are the settings that every method shares."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from ..runtime.errors import InputError
from ..runtime.settings import Checked, setting

if TYPE_CHECKING:  # the command reads these settings before it imports torch
    from torch import Tensor

    from .masks import Masks

MIN_STROKE, MAX_STROKE, MAX_KEY_EVERY = 0.5, 4, 48
DEFAULT_LIKENESS = 0.5  # the methods are tuned at it


@dataclass(frozen=True, eq=False)
class Controls(Checked):
    keep_colours: float = setting(0.0, "Higher keeps more of the photo's own colours.", 0, 1)
    stroke_size: float = setting(
        1.0, "Higher gives a broader brush, and is faster.", MIN_STROKE, MAX_STROKE
    )
    frames: str = setting(
        "independent",
        "Sequence is for video: strokes follow the motion. Series gives a set of pictures one "
        "mapping of tone and colour.",
        choices=("independent", "sequence", "series"),
        audition=False,
    )
    mask: Masks | None = None
    likeness: float = setting(
        DEFAULT_LIKENESS, "Higher follows the photo more closely; lower paints more freely.", 0, 1
    )
    faces: bool = setting(True, "Keep faces recognisable, and in a grade, skin believable.")
    likeness_mask: Masks | None = None  # white has full likeness
    seamless: bool = setting(False, "A texture that tiles still tiles.", audition=False)
    key_every: int = setting(
        0,
        "Paint every Nth frame of a sequence in full; higher is faster. 0 goes by the motion.",
        *(0, MAX_KEY_EVERY),
        advanced=True,
        audition=False,
    )
    keyframes: Mapping[int, Tensor] = field(default_factory=dict)  # by frame, counted from 0
    onto: Tensor | None = None  # an approved result, of which only the mask's place is repainted

    def __new__(cls, *values: Any, **named: Any) -> Controls:
        controls, positional = super().__new__(cls), fields(cls)[: len(values)]
        vars(controls)["_given"] = {*named, *(each.name for each in positional)}
        return controls

    def __post_init__(self) -> None:
        from .masks import as_masks

        super().__post_init__()
        vars(self).update(mask=as_masks(self.mask), likeness_mask=as_masks(self.likeness_mask))

    @property
    def given(self) -> dict[str, Any]:
        """The controls that were set, even to their default. These replace a look's own."""
        return {name: getattr(self, name) for name in vars(self)["_given"]}

    def changed(self, **changes: Any) -> Controls:
        return Controls(**self.given | changes)

    def require_keys_within(self, count: int) -> None:
        if self.keyframes and self.frames != "sequence":
            raise InputError(f"keyframes need frames to be sequence, not {self.frames}")
        if beyond := [number for number in self.keyframes if not 0 <= number < count]:
            raise InputError(
                f"there is no frame {beyond[0]} for its keyframe: they go from 0 to {count - 1}"
            )
