"""A clip's keys are painted by the method, and warped to the frames between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import torch
from torch import Tensor

from ...imaging.channels import check_pictures, to_rgb
from ...imaging.controls import Controls
from ...imaging.filters import cross_fade
from ...imaging.sizes import require_same_shape, resize, shrink, size_of
from ...runtime.progress import Progress
from ..frame import FrameInputs
from ..series import fit_mappings
from .keys import Key, between
from .shots import Shot, find_shots
from .tracks import Track, follow

TRACKED_SIDE = 448
CARRY_OVER = 0.8  # of a key's paint, what is left in a new key for each frame between them
KEY_COST, FRAME_COST = 300, 100  # for the progress bar; a key's is for each pass of SCIN
Results = Iterator[tuple[int, Tensor]]


def paint_sequence(
    frames: Mapping[int, FrameInputs],
    first: FrameInputs,
    progress: Progress,
    done: Mapping[int, Tensor],
    share: slice,
) -> Results:
    """Paint shot by shot. Frames that are `done` serve as keys, and so do the artist's."""
    controls, every = first.controls, 1 if first.changing else first.controls.key_every
    drawn = {number for number in controls.keyframes if number in frames}
    for number in drawn:
        check_pictures(controls.keyframes[number])
        require_same_shape(keyframe=controls.keyframes[number], frame=frames[number].picture)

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
            yield (
                number,
                _composite(card, *_drawn_layer(frames[number], number))
                if number in drawn
                else card,
            )
    clock = Clock(progress)
    painters = [ShotPainter(shot, frames, controls, done, clock) for shot in found[share]]
    clock.total = sum(painter.cost for painter in painters)
    for painter in painters:
        yield from painter.results()


def _visible_layers(inputs: FrameInputs) -> list[bool]:
    return [bool((part * inputs.mask).any()) for part in inputs.parts[-1]]


def _drawn_layer(inputs: FrameInputs, number: int) -> tuple[Tensor, Tensor]:
    """Return an artist's keyframe as RGB and opacity. Where the frame is as clear, it is opaque."""
    drawn, size = inputs.controls.keyframes[number].cpu(), size_of(inputs.picture)
    own, behind = (x[:, 3:].float().prod(1, keepdim=True) for x in (drawn, inputs.picture))
    own = resize(own, size, "bilinear")
    opacity = torch.where(own > behind - 1.5 / 255, 1, own / behind)
    return resize(to_rgb(drawn), size).clamp(0, 1), opacity


def _composite(picture: Tensor, rgb: Tensor, opacity: Tensor) -> Tensor:
    return torch.cat([torch.lerp(picture[:, :3], rgb, opacity), picture[:, 3:]], dim=1)


@dataclass
class Clock:
    """Counts progress in one unit throughout, so that the time left can be told from it."""

    progress: Progress
    total: int = 0
    spent: int = 0

    def spend(self, cost: int) -> Progress:
        start, self.spent = self.spent, self.spent + cost
        return lambda done, of, shown: self.progress(start + cost * done // of, self.total, shown)


@dataclass(eq=False)
class ShotPainter:
    """Paints the keys of one shot, and warps them to its other frames."""

    shot: Shot
    frames: Mapping[int, FrameInputs]
    controls: Controls
    done: Mapping[int, Tensor]
    clock: Clock

    def __post_init__(self) -> None:
        numbers = list(self.shot.lights)
        self.drawn = [number for number in numbers if number in self.controls.keyframes]
        given = {*self.drawn, *(number for number in numbers if number in self.done)}
        own = [key for key in self.shot.keys if key in self.shot.lights]
        # A key right beside the artist's would leave no time to fade from one to the other.
        own = [key for key in own if all(abs(key - other) > 3 for other in self.drawn)]
        self.clear = {x for x in self.drawn if _drawn_layer(self.frames[x], x)[1].min() < 1}
        self.keys = {*given, *own}
        self.fresh = {*own} - given | self.clear - {*self.done}  # the keys that the method paints
        lit = [key for key in own if self.shot.lights[key].full]
        self.first = min(self.drawn or given & {*lit, -1} or lit)
        place = numbers.index(self.first)
        self.runs = [*self._runs(numbers[place:]), *self._runs(numbers[place::-1])]
        self.key_cost = KEY_COST * sum(stage.cost for stage in self.frames[self.first].stages)
        self.cost = self.key_cost * len(self.fresh) + FRAME_COST * len({*numbers} - self.keys)

    def _runs(self, numbers: Sequence[int]) -> list[Sequence[int]]:
        """Split at the keys, and keep the runs that have frames left to paint."""
        ends = [
            i for i, number in enumerate(numbers) if number in self.keys or number == numbers[-1]
        ]
        runs = (numbers[a : b + 1] for a, b in pairwise(ends))
        return [run for run in runs if any(number not in self.done for number in run[1:])]

    def results(self) -> Results:
        if not self.runs and self.first in self.done:
            return
        first = key = self._key(self.first)
        yield from self._result(first.number, first.paint)
        for run in self.runs:
            if key.number != run[0]:
                key = first if run[0] == first.number else self._key(run[0])
            guides = {number: _guide(self._normalised(number)) for number in sorted(run)}
            onwards = list(follow(guides[run[0]], (guides[number] for number in run[1:])))
            if run[-1] not in self.keys:
                for number, track in zip(run[1:], onwards, strict=True):
                    yield from self._result(
                        number, key.warp_to(track, self._normalised(number)).picture
                    )
                continue
            following = self._key(run[-1], key, onwards.pop())
            yield from self._result(following.number, following.paint)
            back = follow(guides[run[-1]], (guides[number] for number in run[-2:0:-1]))
            for place, track in zip(range(len(run) - 2, 0, -1), back, strict=True):
                inputs = self._normalised(run[place])
                both = key.warp_to(onwards.pop(), inputs), following.warp_to(track, inputs)
                yield from self._result(run[place], between(*both, place / (len(run) - 1)))
            key = following

    def _normalised(self, number: int) -> FrameInputs:
        """Crop the letterbox off a frame, and undo its change of exposure."""
        inputs = FrameInputs.map_tensors([self.frames[number]], lambda x: x[self.shot.window])
        off = self.shot.lights[number].off
        original = None if inputs.original is None else off(inputs.original)
        return replace(inputs, picture=off(inputs.picture), original=original)

    def _key(self, number: int, before: Key | None = None, track: Track | None = None) -> Key:
        """Make a key of a finished result, of the artist's paint, or of the method's beneath it."""
        inputs, window, light = self._normalised(number), self.shot.window, self.shot.lights[number]
        if number in self.done:
            require_same_shape(result=self.done[number], frame=self.frames[number].picture)
            return Key(number, inputs, light.off(to_rgb(self.done[number])[window]), inputs.mask)
        paint = self._paint(inputs, number, before, track) if number in self.fresh else inputs.photo
        key = Key(number, inputs, paint)
        if number in self.drawn:
            rgb, opacity = (x[window] for x in _drawn_layer(self.frames[number], number))
            key = Key(number, inputs, torch.lerp(paint, light.off(rgb), opacity), inputs.mask)
        if self.clear and number in self.fresh:  # a retouch says nothing of the colours elsewhere
            key.fits = before.fits if before else fit_mappings(inputs, paint)
        return key

    def _paint(
        self, inputs: FrameInputs, number: int, before: Key | None, track: Track | None
    ) -> Tensor:
        """Run the method, from the paint of the key `before` as far as that can be tracked."""
        progress = self.clock.spend(self.key_cost)
        if before is None or track is None:
            return inputs.paint(progress)
        previous = before.warp_to(track, inputs)
        paint = inputs.paint(progress, previous)
        if not inputs.changing:
            paint = before.match_colours(inputs, paint, previous)
        carry = 1 if self.drawn else CARRY_OVER ** abs(number - before.number)
        paint = cross_fade(
            paint, previous.picture, carry * previous.confidence, renew=not self.drawn
        )
        return (
            paint if inputs.changing else before.match_contrast(paint, track, previous.confidence)
        )

    def _result(self, number: int, paint: Tensor) -> Results:
        if number in self.done:
            return
        inputs = self.frames[number]
        whole = inputs.picture[:, :3].clone()
        whole[self.shot.window] = self.shot.lights[number].on(paint)
        result = inputs.composite(whole)
        if number in self.drawn:  # what the artist covered appears exactly
            rgb, opacity = _drawn_layer(inputs, number)
            result = _composite(result, rgb, opacity.floor())
        self.clock.spend(FRAME_COST * (number not in self.keys))(1, 1, result[:, :3])
        yield number, result


def _guide(inputs: FrameInputs) -> Tensor:
    """Stack what is tracked: the photo, and its regions if there are several."""
    return shrink(torch.cat([inputs.photo, *inputs.parts[-1][1:]], dim=1), TRACKED_SIDE)
