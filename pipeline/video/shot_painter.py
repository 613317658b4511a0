"""A shot's keys are painted by the method, and warped to the frames between them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor

from ...imaging.channels import to_rgb
from ...imaging.filters import cross_fade
from ...imaging.sizes import require_same_shape, resize, shrink, size_of
from ...runtime.lazy import Lazy
from ...runtime.progress import Clock
from ..frame import FrameInputs
from ..series import apply_mappings, fit_mappings
from ..stages import Warped
from .drawn import Drawn, Placed, decal_layer, place_decals
from .keys import Key, between, reduced
from .lessons import Adopt, KeyLessons
from .shots import Shot
from .tracks import TRACKED_SIDE, Track, follow

CARRY_OVER = 0.8  # of a key's paint, what is left in a new key for each frame between them
# For the progress bar. A key's cost is for each pass of SCIN.
KEY_COST, FRAME_COST, LESSON_COST = 300, 100, 4000
Results = Iterator[tuple[int, Tensor]]


@dataclass(eq=False)
class ShotPainter:
    """Paints the keys of one shot, and warps them to its other frames."""

    shot: Shot
    frames: Mapping[int, FrameInputs]
    all_drawn: Mapping[int, Drawn]
    done: Mapping[int, Tensor]
    lessons: KeyLessons
    clock: Clock

    def __post_init__(self) -> None:
        numbers = list(self.shot.lights)
        self.drawn = Lazy((x for x in numbers if x in self.all_drawn), self._drawn)
        given = {*self.drawn, *(number for number in numbers if number in self.done)}
        own = [key for key in self.shot.keys if key in self.shot.lights]
        # A key right beside the artist's would leave no time to fade from one to the other.
        own = [key for key in own if all(abs(key - other) > 3 for other in self.drawn)]
        self.keys, self.fresh = {*given, *own}, {*own} - given  # the latter are the method's
        lit = [key for key in own if self.shot.lights[key].full]
        self.first = min(self.drawn or given & {*lit, -1} or lit)
        place = numbers.index(self.first)
        self.runs = [*self._runs(numbers[place:]), *self._runs(numbers[place::-1])]
        self.key_cost = KEY_COST * sum(stage.cost for stage in self.frames[self.first].stages)
        self.study_cost = LESSON_COST * self.lessons.may_teach(self.drawn)
        self.cost = self.key_cost * len({*self.fresh, *self.drawn}) + self.study_cost
        self.cost += FRAME_COST * len({*numbers} - self.keys)
        self.adopt: Adopt = lambda inputs: inputs
        self.steady = False
        self.beneath: dict[int, Tensor] = {}  # the artist's keys without their decals
        self.decals: dict[int, list[Placed]] = defaultdict(list)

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
        self._study()
        first = key = self._key(self.first)
        yield from self._result(first.number, first.paint)
        for run in self.runs:
            if key.number != run[0]:
                key = first if run[0] == first.number else self._key(run[0])
            small = {number: reduced(self._normalised(number)) for number in sorted(run)}
            guides = {number: _guide(inputs) for number, inputs in small.items()}
            onwards = list(follow(guides[run[0]], (guides[number] for number in run[1:])))
            if run[-1] not in self.keys:
                for number, track in zip(run[1:], onwards, strict=True):
                    yield from self._carried(number, key.warp_to(track, small[number]))
                continue
            following = self._key(run[-1], key, onwards.pop())
            yield from self._result(following.number, following.paint)
            back = follow(guides[run[-1]], (guides[number] for number in run[-2:0:-1]))
            for place, track in zip(range(len(run) - 2, 0, -1), back, strict=True):
                inputs = small.pop(run[place])
                both = key.warp_to(onwards.pop(), inputs), following.warp_to(track, inputs)
                yield from self._carried(run[place], between(*both, place / (len(run) - 1)))
            key = following

    def _carried(self, number: int, paint: Warped) -> Results:
        """Finish a frame between keys. A steady method paints what could not be carried to it."""
        if self.steady:
            return self._result(number, self._run(self._normalised(number), 0, paint))
        return self._result(number, paint.picture)

    def _run(self, inputs: FrameInputs, cost: int, previous: Warped | None = None) -> Tensor:
        """Run the method, or the look that took its place. It reads its maps on the CPU."""
        own = self.adopt(FrameInputs.map_tensors([inputs], Tensor.cpu))
        previous = previous and Warped(*map(Tensor.cpu, previous))
        return inputs.upload(own.paint(self.clock.spend(cost), previous))

    def _normalised(self, number: int) -> FrameInputs:
        """Crop the letterbox off a frame, upload it, and undo its change of exposure."""
        inputs = self.frames[number]
        inputs = FrameInputs.map_tensors([inputs], lambda x: inputs.upload(x[self.shot.window]))
        off = self.shot.lights[number].off
        original = None if inputs.original is None else off(inputs.original)
        return replace(inputs, picture=off(inputs.picture), original=original)

    def _drawn(self, number: int) -> Drawn:
        rgb, opacity = (x[self.shot.window] for x in self.all_drawn[number])
        return Drawn(self.shot.lights[number].off(rgb), opacity)

    def _study(self) -> None:
        """Learn the look of the artist's keys if it is not the method's, and track their decals."""
        paints = {n: self._run(self._normalised(n), self.key_cost).cpu() for n in self.drawn}
        unlike = [n for n in self.drawn if self.drawn[n].has_own_look(paints[n])]
        progress, numbers = self.clock.spend(self.study_cost), list(self.shot.lights)
        if self.fresh or any(self.drawn[n].opacity.min() < 1 for n in unlike):
            self.adopt = self.lessons.for_shot(self.drawn, unlike, progress) or self.adopt
        self.steady = self.adopt(self.frames[self.first]).steady
        if unlike or self.steady:
            self.shot = self.shot._replace(
                lights={n: x.eased() for n, x in self.shot.lights.items()}
            )
            self.drawn = Lazy(self.drawn, self._drawn)
        for number in self.drawn:
            paint, place = paints.pop(number), numbers.index(number)
            if number in unlike:
                paint = self._run(self._normalised(number), 0).cpu()
            self.beneath[number], decals = self.drawn[number].split(paint)
            for way, skipped in ((numbers[place:], None), (numbers[place::-1], number)):
                for other, placed in place_decals(decals, way, self._photo, self.drawn):
                    self.decals[other] += [placed] * (other != skipped)

    def _photo(self, number: int) -> Tensor:
        self.clock.spend(0)(0, 1, photo := _guide(self._normalised(number))[:, :3].cpu())
        return photo

    def _key(self, number: int, before: Key | None = None, track: Track | None = None) -> Key:
        """Make a key of the artist's paint, of a finished result, or of the method's paint."""
        inputs, window, light = self._normalised(number), self.shot.window, self.shot.lights[number]
        if number in self.drawn:
            return Key(number, inputs, inputs.upload(self.beneath[number]), inputs.mask)
        if number not in self.done:
            return Key(number, inputs, self._paint(inputs, number, before, track))
        require_same_shape(result=self.done[number], frame=self.frames[number].picture)
        paint = light.off(inputs.upload(to_rgb(self.done[number])[window]))
        if self.decals[number]:  # which are laid on again
            covered = decal_layer(self.decals[number], size_of(paint))[:, 3:].to(paint) > 0
            paint = apply_mappings(inputs, fit_mappings(inputs, paint)).where(covered, paint)
        return Key(number, inputs, paint, inputs.mask)

    def _paint(
        self, inputs: FrameInputs, number: int, before: Key | None, track: Track | None
    ) -> Tensor:
        """Run the method, from the paint of the key `before` as far as that can be tracked."""
        if before is None or track is None:
            return self._run(inputs, self.key_cost)
        previous = before.warp_to(track, reduced(inputs))
        paint = self._run(inputs, self.key_cost, previous)
        if self.steady:
            return paint
        if not inputs.changing:
            paint = before.match_colours(inputs, paint, previous)
        carry = 1 if self.drawn else CARRY_OVER ** abs(number - before.number)
        share = resize(carry * previous.confidence, size_of(paint), "bilinear")
        paint = cross_fade(paint, previous.picture, share, renew=not self.drawn)
        return (
            paint if inputs.changing else before.match_contrast(paint, track, previous.confidence)
        )

    def _result(self, number: int, paint: Tensor) -> Results:
        if number in self.done:
            return
        inputs = self.frames[number]
        if placed := self.decals.pop(number, None):
            layer = decal_layer(placed, size_of(paint)).to(paint)
            paint = layer[:, :3] + paint * (1 - layer[:, 3:])
        whole = self.shot.lights[number].on(paint).cpu()
        if size_of(whole) != size_of(inputs.picture):
            whole, inner = inputs.picture[:, :3].clone(), whole
            whole[self.shot.window] = inner
        result = inputs.composite(whole)
        if number in self.drawn:  # what the artist covered appears exactly
            result = self.all_drawn[number].over(result, exact=True)
        self.clock.spend(FRAME_COST * (number not in self.keys))(1, 1, result[:, :3])
        yield number, result


def _guide(inputs: FrameInputs) -> Tensor:
    """Stack what is tracked: the photo, and its regions if there are several."""
    return shrink(torch.cat([inputs.photo, *inputs.parts[-1][1:]], dim=1), TRACKED_SIDE)
