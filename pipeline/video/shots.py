"""A first look at a whole clip: its cuts, its changes of light, and where it needs keys."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import blur
from ...imaging.sizes import Size, shrink, size_of
from ...imaging.tiles import Box
from .flow import optical_flow, warp
from .letterbox import Bars, is_card

SIDE = 112  # that frames are compared at
CUT = 0.7  # the share of a frame that has to be new
MAX_NEW, MAX_ZOOM = 0.3, 0.12  # what may add up between two keys
MIN_RUN, MAX_RUN = 5, 24  # frames
FLASH = 9  # frames; a light that lasts for less than half of them is not the shot's own
MIN_GAIN = 0.02
BURNT = 0.95  # a level that may have been clipped


class GainOffset(NamedTuple):
    """From a frame in its shot's full light to the frame as it is."""

    gain: float
    offset: Tensor  # [3, 1, 1]

    def on(self, picture: Tensor) -> Tensor:
        return (picture * self.gain + self.offset).clamp(0, 1)

    def off(self, picture: Tensor) -> Tensor:
        rgb = ((picture[:, :3] - self.offset) / max(self.gain, MIN_GAIN)).clamp(0, 1)
        return torch.cat([rgb, picture[:, 3:]], dim=1)

    @property
    def full(self) -> bool:
        return 0.6 < self.gain < 1.2 and bool(self.offset.abs().max() < 0.15)


class Step(NamedTuple):
    """A frame, and how it differs from the one before."""

    number: int
    size: Size
    bars: Bars
    mean: Tensor  # [3, 1, 1]
    contrast: float
    light: GainOffset
    new: float  # the share that the frame before does not explain
    zoom: float


class Shot(NamedTuple):
    lights: dict[int, GainOffset]  # of its frames, in their order
    keys: list[int]
    window: Box


def find_shots(
    photos: Iterable[tuple[int, Tensor]], key_every: int, cards: bool = True
) -> list[Shot]:
    """Of numbered frames. If `cards`, those are in no shot, and do not end one."""
    groups: list[list[Step]] = []
    for step in _steps(pair for pair in photos if not (cards and is_card(pair[1]))):
        if step.new > CUT:
            groups.append([])
        groups[-1].append(step)
    found = []
    for steps in groups:
        lights = _lights(steps)
        window = reduce(Bars.common, (step.bars for step in steps)).window(steps[0].size)
        found.append(Shot(lights, _keys(steps, lights, key_every), window))
    return found


def _steps(photos: Iterable[tuple[int, Tensor]]) -> Iterator[Step]:
    last: tuple[Tensor, Bars] | None = None
    for number, photo in photos:
        size, bars = size_of(photo), Bars.of(photo)
        change = GainOffset(1, torch.zeros(3, 1, 1)), 1.0, 0.0
        if last and last[0].shape == photo.shape:
            window = bars.common(last[1]).window(size)
            change = _change(shrink(last[0][window], SIDE), shrink(photo[window], SIDE))
        mean, contrast = _levels(shrink(photo[bars.window(size)], SIDE))
        yield Step(number, size, bars, mean, contrast, *change)
        last = photo, bars


def _levels(photo: Tensor, weights: Tensor | None = None) -> tuple[Tensor, float]:
    weights = torch.ones_like(photo[:, :1]) if weights is None else weights + 1e-6
    mean = (photo * weights).sum((0, 2, 3))[:, None, None] / weights.sum()
    return mean, float(((photo - mean).square() * weights).mean() / weights.mean()) ** 0.5 + 1e-4


def _normalise_contrast(photo: Tensor) -> Tensor:
    """Its detail at one contrast everywhere. Else the flow would explain light as motion."""
    detail = (photo - blur(photo, 6)).mean(1, keepdim=True)
    return 0.1 * detail / (blur(detail.square(), 6) + 0.1 * detail.square().mean() + 1e-7).sqrt()


def _change(before: Tensor, now: Tensor) -> tuple[GainOffset, float, float]:
    """The light, the new share and the zoom."""
    flow, contrast = (
        optical_flow(_normalise_contrast(before), _normalise_contrast(now)),
        _levels(now)[1],
    )
    inside = warp(torch.ones_like(now[:, :1]), flow, "zeros").clamp(0, 1)
    before, now = blur(warp(before, flow), 1), blur(now, 1)
    usable = (torch.maximum(before, now).amax(1, keepdim=True) < BURNT) + 1e-3
    inner = -F.max_pool2d(-F.pad(inside, [3] * 4), 7, 1)  # the blur treats an edge differently
    known = inside
    for _ in range(3):
        (old, was), (new, spread) = (_levels(x, known * usable * inner) for x in (before, now))
        light = GainOffset(spread / was, new - spread / was * old)
        error = (light.on(before) - now).abs().amax(1, keepdim=True)
        noise = 1.5 / 255 * max(1, min(light.gain, 4))
        known = inside * (-((error / (0.2 * contrast + noise)) ** 4)).exp()
    x, y = (torch.linspace(-1, 1, length) * length / 2 for length in size_of(flow)[::-1])
    zoom = (flow[0, 0] * x + flow[0, 1] * y[:, None]).mean() / (x**2 + y[:, None] ** 2).mean()
    return light, 1 - float((known * usable).sum() / usable.sum()), float(zoom)


def _lights(steps: Sequence[Step]) -> dict[int, GainOffset]:
    """A change counts as far as the tracked places and the whole frame agree on it.

    Tracking alone would drift, and the whole frame alone also changes with what it shows.
    """
    chain = [GainOffset(1, torch.zeros(3, 1, 1))]
    for gain, offset in (step.light for step in steps[1:]):
        chain.append(GainOffset(gain * chain[-1].gain, gain * chain[-1].offset + offset))
    gains = torch.tensor([light.gain for light in chain], dtype=torch.float64)
    lasting = F.pad(gains[None], (FLASH // 2,) * 2, "replicate")[0].unfold(0, FLASH, 1).median(1)[0]
    best = int((gains - lasting.max()).abs().argmin())
    own, base, lights = steps[best], chain[best], {}
    for step, light in zip(steps, chain, strict=True):
        gain = light.gain / base.gain
        shift = gain * (own.mean - base.offset) + light.offset - own.mean
        gain = sorted([gain, step.contrast / own.contrast, 1])[1]
        shift = torch.stack([shift, step.mean - own.mean, 0 * shift]).median(0).values
        lights[step.number] = GainOffset(gain, own.mean * (1 - gain) + shift)
    return lights


def _keys(steps: Sequence[Step], lights: dict[int, GainOffset], every: int) -> list[int]:
    """The first and last frames in full light, and between them as the paint wears."""
    lit = [step.number for step in steps if lights[step.number].full]
    keys, new, zoom = lit[:1], 0.0, 0.0
    for step in steps:
        if step.number > keys[0]:
            new, zoom, gap = new + step.new, zoom + step.zoom, step.number - keys[-1]
            worn = gap >= MIN_RUN and (new > MAX_NEW or abs(zoom) > MAX_ZOOM)
            worn = worn and lights[step.number].full and abs(lit[-1] - step.number) > 1
            if step.number == lit[-1] or (gap >= every if every else gap >= MAX_RUN or worn):
                keys.append(step.number)
                new = zoom = 0
    return [*range(keys[0] - MAX_RUN, steps[0].number, -MAX_RUN)][::-1] + keys
