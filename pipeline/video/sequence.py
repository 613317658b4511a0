"""Painting a clip: keys by the method, and the frames between from the keys on either side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor

from ...imaging.channels import check_pictures, to_rgb
from ...imaging.controls import Controls
from ...imaging.filters import cross_fade
from ...imaging.sizes import require_same_shape, resize, shrink, size_of
from ...runtime.progress import Progress
from ..frame import FrameInputs
from .keys import Key, between
from .shots import Shot, find_shots
from .tracks import Track, follow

TRACKED_SIDE = 448
HOLD = 0.8  # of a key's paint, what is left in a new key for each frame between them
KEY_COST, FRAME_COST = 300, 100  # for the progress bar; a key's is for each pass of SCIN
Results = Iterator[tuple[int, Tensor]]


def paint_sequence(
    takes: Mapping[int, FrameInputs],
    first: FrameInputs,
    progress: Progress,
    done: Mapping[int, Tensor],
    share: slice,
) -> Results:
    """Frames that are `done` serve as keys, and so do the artist's."""
    controls, every = first.controls, 1 if first.own_style else first.controls.key_every
    drawn = {number for number in controls.keyframes if number in takes}
    for number in drawn:
        check_pictures(controls.keyframes[number])
        require_same_shape(keyframe=controls.keyframes[number], frame=takes[number].picture)

    def photos() -> Results:
        for number in takes:
            progress(0, 1, photo := takes[number].photo)
            yield number, photo

    # A clip of nothing but cards is a line drawing, and is meant to be painted.
    found = find_shots(photos(), every) or find_shots(photos(), every, cards=False)
    in_shots = {number for shot in found for number in shot.lights}
    for number in [number for number in takes if number not in in_shots][share]:
        if number not in done:
            take = takes[number]
            yield number, _as_drawn(take, controls, number) if number in drawn else take.picture
    clock = Clock(progress)
    painters = [ShotPainter(shot, takes, controls, done, clock) for shot in found[share]]
    clock.total = sum(painter.cost for painter in painters)
    for painter in painters:
        yield from painter.results()


def _as_drawn(take: FrameInputs, controls: Controls, number: int) -> Tensor:
    rgb = resize(to_rgb(controls.keyframes[number].cpu()), size_of(take.picture)).clamp(0, 1)
    return torch.cat([rgb, take.picture[:, 3:]], dim=1)


@dataclass
class Clock:
    """Progress in one unit throughout, so that the time left can be told from it."""

    progress: Progress
    total: int = 0
    spent: int = 0

    def spend(self, cost: int) -> Progress:
        start, self.spent = self.spent, self.spent + cost
        return lambda done, of, shown: self.progress(start + cost * done // of, self.total, shown)


@dataclass(eq=False)
class ShotPainter:
    """Of one shot."""

    shot: Shot
    takes: Mapping[int, FrameInputs]
    controls: Controls
    done: Mapping[int, Tensor]
    clock: Clock

    def __post_init__(self) -> None:
        frames = list(self.shot.lights)
        self.drawn = [number for number in frames if number in self.controls.keyframes]
        given = {*self.drawn, *(number for number in frames if number in self.done)}
        own = [key for key in self.shot.keys if key in self.shot.lights]
        # A key right beside the artist's would leave no time to fade from one to the other.
        own = [key for key in own if all(abs(key - other) > 3 for other in self.drawn)]
        self.keys, self.fresh = {*given, *own}, {*own} - given
        lit = [key for key in own if self.shot.lights[key].full]
        self.first = min(self.drawn or given & {*lit, -1} or lit)
        place = frames.index(self.first)
        self.runs = [*self._runs(frames[place:]), *self._runs(frames[place::-1])]
        self.key_cost = KEY_COST * sum(stage.cost for stage in self.takes[self.first].stages)
        self.cost = self.key_cost * len(self.fresh) + FRAME_COST * len({*frames} - self.keys)

    def _runs(self, frames: Sequence[int]) -> list[Sequence[int]]:
        """From each key to the next, or to the end, if anything there is left to do."""
        ends = [i for i, number in enumerate(frames) if number in self.keys or number == frames[-1]]
        runs = (frames[a : b + 1] for a, b in pairwise(ends))
        return [run for run in runs if any(number not in self.done for number in run[1:])]

    def results(self) -> Results:
        if not self.runs and self.first in self.done:
            return
        first = key = self._key(self.first)
        yield from self._result(first.number, first.paint)
        for run in self.runs:
            if key.number != run[0]:
                key = first if run[0] == first.number else self._key(run[0])
            guides = {number: _guide(self._steady(number)) for number in sorted(run)}
            onwards = list(follow(guides[run[0]], (guides[number] for number in run[1:])))
            if run[-1] not in self.keys:
                for number, track in zip(run[1:], onwards, strict=True):
                    yield from self._result(
                        number, key.carried(track, self._steady(number)).picture
                    )
                continue
            following = self._key(run[-1], key, onwards.pop())
            yield from self._result(following.number, following.paint)
            back = follow(guides[run[-1]], (guides[number] for number in run[-2:0:-1]))
            for place, track in zip(range(len(run) - 2, 0, -1), back, strict=True):
                take = self._steady(run[place])
                both = key.carried(onwards.pop(), take), following.carried(track, take)
                yield from self._result(run[place], between(*both, place / (len(run) - 1)))
            key = following

    def _steady(self, number: int) -> FrameInputs:
        take = FrameInputs.map_tensors([self.takes[number]], lambda x: x[self.shot.window])
        off = self.shot.lights[number].off
        original = None if take.original is None else off(take.original)
        return replace(take, picture=off(take.picture), original=original)

    def _key(self, number: int, before: Key | None = None, track: Track | None = None) -> Key:
        take = self._steady(number)
        if number not in self.fresh:
            drawn = number in self.drawn
            whole = (
                _as_drawn(self.takes[number], self.controls, number) if drawn else self.done[number]
            )
            require_same_shape(result=whole, frame=self.takes[number].picture)
            paint = self.shot.lights[number].off(to_rgb(whole)[self.shot.window])
            return Key(number, take, paint, take.mask)
        progress = self.clock.spend(self.key_cost)
        if before is None or track is None:
            return Key(number, take, take.painted(progress))
        previous = before.carried(track, take)
        paint = take.painted(progress, previous)
        if not take.own_style:
            paint = before.in_my_colours(take, paint, previous)
        hold = 1 if self.drawn else HOLD ** abs(number - before.number)
        paint = cross_fade(
            paint, previous.picture, hold * previous.confidence, renew=not self.drawn
        )
        paint = paint if take.own_style else before.as_crisp(paint, track, previous.confidence)
        return Key(number, take, paint)

    def _result(self, number: int, paint: Tensor) -> Results:
        if number in self.done:
            return
        take = self.takes[number]
        if number in self.drawn:
            result = _as_drawn(take, self.controls, number)
        else:
            whole = take.picture[:, :3].clone()
            whole[self.shot.window] = self.shot.lights[number].on(paint)
            result = take.finished(whole)
        self.clock.spend(FRAME_COST * (number not in self.keys))(1, 1, result[:, :3])
        yield number, result


def _guide(take: FrameInputs) -> Tensor:
    """What is tracked: the photo, and its regions if there are several."""
    return shrink(torch.cat([take.photo, *take.parts[-1][1:]], dim=1), TRACKED_SIDE)
