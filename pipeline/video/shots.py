"""Analysis of a whole clip: cut detection, exposure changes and the choice of keyframes."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...imaging.filters import blur, dilate
from ...imaging.sizes import Size, shrink, size_of
from ...imaging.tiles import Box
from ...runtime.devices import to_device
from .flow import optical_flow, warp
from .letterbox import Bars, is_card

ANALYSIS_SIDE = 112  # px; frames are compared at this size
CUT_SHARE = 0.7  # a frame with more new content than this begins a shot
MAX_NEW, MAX_ZOOM = 0.3, 0.12  # the new content and the zoom that may add up between keyframes
MIN_GAP, MAX_GAP = 5, 24  # frames between keyframes
MEDIAN_FRAMES = 9  # the median filter that keeps a flash from setting a shot's exposure
MIN_GAIN, SLIGHT = 0.02, 0.2
CLIPPED = 0.95  # a pixel brighter than this may have been clipped


class GainOffset(NamedTuple):
    """The affine map from a frame at its shot's reference exposure to the frame as filmed."""

    gain: float = 1
    offset: Tensor = torch.zeros(3, 1, 1)

    def on(self, picture: Tensor) -> Tensor:
        return torch.add(to_device(self.offset, picture), picture, alpha=self.gain).clamp_(0, 1)

    def off(self, picture: Tensor) -> Tensor:
        picture, offset = picture.clone(), to_device(self.offset, picture)
        picture[:, :3].sub_(offset).div_(max(self.gain, MIN_GAIN)).clamp_(0, 1)
        return picture

    def eased(self) -> "GainOffset":
        """Keep a fade or a flash, and leave out the slight changes that would tint an ink."""
        change = max(abs(self.gain - 1), float(self.offset.abs().max()))
        share = min(1, max(0, change / SLIGHT - 1))
        return GainOffset(1 + share * (self.gain - 1), share * self.offset)

    @property
    def full(self) -> bool:
        return 0.6 < self.gain < 1.2 and bool(self.offset.abs().max() < 0.15)


class FrameStats(NamedTuple):
    """A frame's statistics, and how it differs from the one before."""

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
    """Split numbered frames at their cuts. With `cards`, title cards belong to no shot."""
    groups: list[list[FrameStats]] = []
    for frame in _analyse_frames(pair for pair in photos if not (cards and is_card(pair[1]))):
        if frame.new > CUT_SHARE:
            groups.append([])
        groups[-1].append(frame)
    shots = []
    for frames in groups:
        lights = _estimate_exposures(frames)
        window = reduce(Bars.common, (frame.bars for frame in frames)).window(frames[0].size)
        shots.append(Shot(lights, _choose_keys(frames, lights, key_every), window))
    return shots


def _analyse_frames(photos: Iterable[tuple[int, Tensor]]) -> Iterator[FrameStats]:
    last: tuple[Tensor, Bars] | None = None
    for number, photo in photos:
        size, bars = size_of(photo), Bars.of(photo)
        change = GainOffset(), 1.0, 0.0
        if last and last[0].shape == photo.shape:
            window = bars.common(last[1]).window(size)
            change = _compare(*(shrink(x[window], ANALYSIS_SIDE) for x in (last[0], photo)))
        mean, contrast = _measure_moments(shrink(photo[bars.window(size)], ANALYSIS_SIDE))
        yield FrameStats(number, size, bars, mean, contrast, *change)
        last = photo, bars


def _measure_moments(photo: Tensor, weights: Tensor | None = None) -> tuple[Tensor, float]:
    weights = torch.ones_like(photo[:, :1]) if weights is None else weights + 1e-6
    mean = (photo * weights).sum((0, 2, 3))[:, None, None] / weights.sum()
    return mean, float(((photo - mean).square() * weights).mean() / weights.mean()) ** 0.5 + 1e-4


def _normalise_contrast(photo: Tensor) -> Tensor:
    """Normalise local contrast, or the flow would explain a change of light as motion."""
    detail = (photo - blur(photo, 6)).mean(1, keepdim=True)
    return 0.1 * detail / (blur(detail.square(), 6) + 0.1 * detail.square().mean() + 1e-7).sqrt()


def _compare(before: Tensor, now: Tensor) -> tuple[GainOffset, float, float]:
    """Estimate the change of exposure, the share of new content and the zoom between two frames."""
    flow = optical_flow(_normalise_contrast(before), _normalise_contrast(now))
    _, contrast = _measure_moments(now)
    inside = warp(torch.ones_like(now[:, :1]), flow, "zeros").clamp(0, 1)
    before, now = blur(warp(before, flow), 1), blur(now, 1)
    unclipped = (torch.maximum(before, now).amax(1, keepdim=True) < CLIPPED) + 1e-3
    # The blur treats an edge differently.
    inner = -dilate(-F.pad(inside, [1] * 4), 3)[..., 1:-1, 1:-1]
    inliers = inside
    for _ in range(3):
        weights = inliers * unclipped * inner
        (old_mean, old_std), (mean, std) = (_measure_moments(x, weights) for x in (before, now))
        light = GainOffset(std / old_std, mean - std / old_std * old_mean)
        error = (light.on(before) - now).abs().amax(1, keepdim=True)
        noise = 1.5 / 255 * max(1, min(light.gain, 4))
        inliers = inside * (-((error / (0.2 * contrast + noise)) ** 4)).exp()
    x, y = (torch.linspace(-1, 1, length) * length / 2 for length in size_of(flow)[::-1])
    zoom = (flow[0, 0] * x + flow[0, 1] * y[:, None]).mean() / (x**2 + y[:, None] ** 2).mean()
    return light, 1 - float((inliers * unclipped).sum() / unclipped.sum()), float(zoom)


def _estimate_exposures(frames: list[FrameStats]) -> dict[int, GainOffset]:
    """Estimate each frame's exposure: the median of tracked pixels, whole frame and no change.

    Tracking alone would drift, and the whole frame alone also changes with what it shows.
    """
    chain = [GainOffset()]
    for gain, offset in (frame.light for frame in frames[1:]):
        chain.append(GainOffset(gain * chain[-1].gain, gain * chain[-1].offset + offset))
    gains = torch.tensor([light.gain for light in chain], dtype=torch.float64)
    padded = F.pad(gains[None], (MEDIAN_FRAMES // 2,) * 2, "replicate")[0]
    lasting = padded.unfold(0, MEDIAN_FRAMES, 1).median(1).values
    best = int((gains - lasting.max()).abs().argmin())
    reference, base, lights = frames[best], chain[best], {}
    for frame, light in zip(frames, chain, strict=True):
        gain = light.gain / base.gain
        shift = gain * (reference.mean - base.offset) + light.offset - reference.mean
        gain = sorted([gain, frame.contrast / reference.contrast, 1])[1]
        shift = torch.stack([shift, frame.mean - reference.mean, 0 * shift]).median(0).values
        lights[frame.number] = GainOffset(gain, reference.mean * (1 - gain) + shift)
    return lights


def _choose_keys(frames: list[FrameStats], lights: dict[int, GainOffset], every: int) -> list[int]:
    """Choose the first and last well-exposed frames, and more where warping would degrade."""
    lit = [frame.number for frame in frames if lights[frame.number].full]
    keys, new, zoom = lit[:1], 0.0, 0.0
    for frame in frames:
        if frame.number > keys[0]:
            new, zoom, gap = new + frame.new, zoom + frame.zoom, frame.number - keys[-1]
            due = gap >= MIN_GAP and (new > MAX_NEW or abs(zoom) > MAX_ZOOM)
            due = due and lights[frame.number].full and abs(lit[-1] - frame.number) > 1
            if frame.number == lit[-1] or (gap >= every if every else gap >= MAX_GAP or due):
                keys.append(frame.number)
                new = zoom = 0
    return [*range(keys[0] - MAX_GAP, frames[0].number, -MAX_GAP)][::-1] + keys
