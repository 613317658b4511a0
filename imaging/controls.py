"""The settings that every way of restyling shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import Tensor

from ..runtime.errors import InputError, require_range
from .masks import as_masks

FRAMES = ("independent", "sequence", "series")
MIN_STROKE, MAX_STROKE = 0.5, 4.0
MAX_KEY_EVERY = 48
DEFAULT_LIKENESS = 0.5  # the likeness that the methods are tuned at


@dataclass(frozen=True, eq=False)
class Controls:
    keep_colours: float = 0.0
    stroke_size: float = 1.0  # relative to the picture, and not to its pixels
    frames: str = "independent"
    mask: Tensor | None = None
    likeness: float = DEFAULT_LIKENESS
    faces: bool = True  # whether they get more likeness
    likeness_mask: Tensor | None = None  # white has full likeness
    seamless: bool = False
    key_every: int = 0  # frames; 0 places the keys by motion
    keyframes: Mapping[int, Tensor] = field(default_factory=dict)  # by frame, counted from 0

    def __post_init__(self) -> None:
        require_range("keep colours", self.keep_colours, 0, 1)
        require_range("stroke size", self.stroke_size, MIN_STROKE, MAX_STROKE)
        require_range("likeness", self.likeness, 0, 1)
        require_range("key every", self.key_every, 0, MAX_KEY_EVERY)
        if self.frames not in FRAMES:
            raise InputError(f"frames must be one of {', '.join(FRAMES)}, not {self.frames!r}")
        object.__setattr__(self, "mask", as_masks(self.mask))
        object.__setattr__(self, "likeness_mask", as_masks(self.likeness_mask))

    def require_keys_within(self, count: int) -> None:
        if self.keyframes and self.frames != "sequence":
            raise InputError(f"keyframes need frames to be sequence, not {self.frames}")
        if beyond := [number for number in self.keyframes if not 0 <= number < count]:
            raise InputError(
                f"there is no frame {beyond[0]} for its keyframe: they go from 0 to {count - 1}"
            )
