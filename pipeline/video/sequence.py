"""A clip is split into shots, and each is painted from its keys."""

from collections.abc import Mapping
from itertools import groupby

from torch import Tensor

from ...imaging.channels import check_pictures
from ...runtime.lazy import Lazy
from ...runtime.progress import Clock, Progress
from ..frame import FrameInputs
from .drawn import Drawn, fit_key
from .lessons import KeyLessons
from .shot_painter import Results, ShotPainter
from .shots import Shot, find_shots


def paint_sequence(
    frames: Mapping[int, FrameInputs],
    first: FrameInputs,
    progress: Progress,
    done: Mapping[int, Tensor],
    share: slice,
) -> Results:
    """Paint shot by shot. Frames that are `done` serve as keys, and so do the artist's."""
    controls, every = first.controls, 1 if first.changing else first.controls.key_every
    numbers = sorted(number for number in controls.keyframes if number in frames)
    for number in numbers:
        check_pictures(controls.keyframes[number])
    fits = {n: fit_key(frames[n].picture, controls.keyframes[n]) for n in numbers}
    drawn = Lazy(numbers, lambda n: Drawn.on(frames[n].picture, controls.keyframes[n], fits[n]))

    def photos() -> Results:
        for number in frames:
            progress(0, 1, photo := frames[number].photo)
            yield number, photo

    def shots(cards: bool) -> list[Shot]:
        """A key has no paint for a mask or a region that is empty in it, so its shot ends there."""
        parts = groupby(photos(), lambda pair: _visible_layers(frames[pair[0]]))
        return [shot for _, part in parts for shot in find_shots(part, every, cards)]

    # A clip of nothing but cards is a line drawing, and is meant to be painted.
    found = shots(cards=True) or shots(cards=False)
    in_shots = {number for shot in found for number in shot.lights}
    for number in [number for number in frames if number not in in_shots][share]:
        if number not in done:
            card = frames[number].picture
            yield number, drawn[number].over(card) if number in drawn else card
    clock, lessons = Clock(progress), KeyLessons(frames, drawn, first.learner)
    painters = [ShotPainter(shot, frames, drawn, done, lessons, clock) for shot in found[share]]
    clock.total = sum(painter.cost for painter in painters)
    for painter in painters:
        yield from painter.results()


def _visible_layers(inputs: FrameInputs) -> list[bool]:
    return [bool((part * inputs.mask).any()) for part in inputs.parts[-1]]
