"""A key in a look of its own teaches that look to the rest of its shot."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ...runtime.errors import InputError
from ...runtime.progress import Progress
from ..frame import FrameInputs, Learner
from .drawn import Drawn

MAX_KEYS = 12  # that one look is learned from
Adopt = Callable[[FrameInputs], FrameInputs]  # puts a learned look in place of a frame's method


@dataclass
class KeyLessons:
    frames: Mapping[int, FrameInputs]
    drawn: Mapping[int, Drawn]  # of the whole clip
    learner: Learner | None
    _last: tuple[Sequence[int], Adopt] | None = field(default=None, init=False)

    def may_teach(self, drawn: Collection[int]) -> bool:
        return bool(self.learner and (drawn or self.learner.alone))

    def for_shot(
        self, drawn: Collection[int], unlike: Sequence[int], progress: Progress
    ) -> Adopt | None:
        """Learn from those of a shot's `drawn` keys that are `unlike` the method's paint.

        Where there is no method, a shot without a picture of its own learns from the others'.
        """
        if self.learner and self.learner.alone:
            pictures = [number for number in self.drawn if self.drawn[number].is_picture]
            if not pictures:
                raise InputError(
                    "with no painting, a clip needs a keyframe that is painted in full"
                )
            unlike = [number for number in pictures if number in drawn] or pictures
        if not (self.learner and unlike):
            return None
        if self._last is None or self._last[0] != unlike:
            chosen = unlike[:: -(-len(unlike) // MAX_KEYS)]
            pairs = ((self.frames[number].photo, *self.drawn[number]) for number in chosen)
            self._last = unlike, self.learner.learn(pairs, progress)
        return self._last[1]
