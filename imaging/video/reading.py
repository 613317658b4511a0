"""Videos and animations as numbered frames: upright, in RGB, and decoded when asked for."""

import math
import struct
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageSequence
from torch import Tensor

from ...runtime.errors import InputError, StyleError
from ..controls import MAX_KEY_EVERY
from ..files import from_pil
from ..files.reading import TIFFS, open_with_pillow
from ..sizes import check_pixel_limit
from .containers import av, decode, find_video, open_container, watch_for_damage

VIDEOS = ".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mts", ".m2ts", ".mpg", ".wmv", ".y4m"
PILLOW_ERRORS = OSError, EOFError, SyntaxError, IndexError, ValueError, RuntimeError, struct.error
STILLS = b"\xff\xd8", b"BM", *TIFFS  # how JPEG, BMP and TIFF files begin
HDR = {16: "PQ", 18: "HLG"}  # by FFmpeg's numbers for transfer curves
BT709, UNSPECIFIED = 1, 2
WHITE = 255 * 256  # of the 16-bit RGB that FFmpeg converts to and from
KEPT = MAX_KEY_EVERY + 4  # frames; a run between two keys is read more than once


class Clip(ABC):
    """A clip that is cut off ends in one frame that cannot be read, so the others still can."""

    path: Path
    times: Sequence[int]  # when each frame begins, and last when the clip ends
    start = 0  # when playing begins, which sound may do before the first frame
    time_base, pixel_aspect = Fraction(1, 1000), Fraction(1)
    primaries = curve = BT709
    has_alpha = True  # whether its pixel format does
    plays = 0  # how often an animation is shown; 0 is for ever

    def __len__(self) -> int:
        return len(self.times) - 1

    def is_transparent(self, span: range) -> bool:
        return self.has_alpha and any(self.frame(number).shape[1] == 4 for number in span)

    def frame(self, number: int) -> Tensor:
        return _drop_opaque_alpha(self._convert(self.decoded(number)))

    @abstractmethod
    def decoded(self, number: int) -> Any:
        """Return a frame in the decoder's own form, or say where the clip is damaged."""

    @abstractmethod
    def _convert(self, frame: Any) -> Tensor: ...


def is_clip(path: Path) -> bool:
    """Tell by content whether a file moves. One that is too damaged to tell goes by its suffix."""
    named = path.suffix.lower() in VIDEOS and path.is_file()
    with suppress(*PILLOW_ERRORS):
        with path.open("rb") as file:
            start = file.read(4096)
        if start.startswith(STILLS) or b"\0" not in start:  # FFmpeg would play text, too
            return named and not start.startswith(STILLS)
        if picture := _open_animation(path):
            with picture:
                return getattr(picture, "is_animated", False)
        with suppress(StyleError), suppress(av.FFmpegError), open_container(path) as file:
            if named:
                return bool(file.streams.video or not file.streams.audio)
            packets = file.demux(stream) if (stream := find_video(file)) else ()
            return sum(packet.size > 0 for packet in islice(packets, 2)) == 2
    return named


def _open_animation(path: Path) -> Image.Image | None:
    """Open the file if it is of a format that Pillow can animate."""
    known = {"GIF", "PNG", "WEBP", "AVIF"} & {*Image.registered_extensions().values()}
    with suppress(*PILLOW_ERRORS, Image.DecompressionBombError):
        return open_with_pillow(path, list(known))
    return None


def open_clip(path: Path) -> Clip:
    if file := _open_animation(path):
        return Animation(path, file)
    try:
        return Video(path)
    except av.FFmpegError as error:
        raise InputError(f"cannot read {path}, which may be cut off: {error.strerror}") from error


def _damaged(path: Path, seconds: Fraction) -> InputError:
    return InputError(
        f"{path} is damaged or cut off: it ends at {math.floor(100 * seconds) / 100:.2f} s. "
        "Set the end to that to restyle the part before"
    )


class Animation(Clip):
    def __init__(self, path: Path, file: Image.Image) -> None:
        self.path, self._kept, delays, whole = path, dict[int, Image.Image](), [], False
        check_pixel_limit(file.height, file.width)
        self.plays = file.info.get("loop", 0)
        if file.format == "GIF":  # it counts repeats, and has no count if it plays once
            self.plays += bool(self.plays) or "loop" not in file.info
        self._first = int(file.info.get("default_image", 0))  # an APNG's poster is no frame
        self._file = open_with_pillow(path)  # `file` cannot rewind once a frame has failed
        with file, suppress(*PILLOW_ERRORS):
            for frame in islice(ImageSequence.Iterator(file), self._first, None):
                frame.load()
                delay = round(frame.info.get("duration", 0))
                delays.append(delay if delay > 10 else 100)  # as browsers do
            whole = getattr(file, "n_frames", 1) == self._first + len(delays)
        self.times, self._readable = [0, *accumulate(delays + [100] * (not whole))], len(delays)

    def decoded(self, number: int) -> Image.Image:
        if number >= self._readable:
            raise _damaged(self.path, self.times[number] * self.time_base)
        if number not in self._kept:
            self._file.seek(self._first + number)
            self._kept = _keep(self._kept, number, self._file.convert("RGBA"))
        return self._kept[number]

    def _convert(self, frame: Image.Image) -> Tensor:
        return from_pil(frame)


class Video(Clip):
    def __init__(self, path: Path) -> None:
        self.path, self._kept, self._next = path, dict[int, Any](), math.inf
        with watch_for_damage() as damage, open_container(path) as file:
            if not (stream := find_video(file)):
                raise InputError(f"{path} holds no video that can be decoded")
            codec = stream.codec_context
            check_pixel_limit(codec.height, codec.width)
            tags = codec.color_primaries, codec.color_trc
            self.primaries, self.curve = (BT709 if tag == UNSPECIFIED else tag for tag in tags)
            if self.curve in HDR:
                raise InputError(f"{path} is HDR ({HDR[self.curve]}): export it as SDR (Rec. 709)")
            self.time_base = stream.time_base
            self.pixel_aspect = self._stored_aspect = stream.sample_aspect_ratio or Fraction(1)
            step = round(1 / (stream.guessed_rate or Fraction(25)) / self.time_base) or 1
            start = max(0, round((file.start_time or 0) / av.time_base / self.time_base))
            promised = stream.frames if file.format.name == "avi" else 0  # in ticks
            durations, self._keyframes, partial = {}, [], False
            for packet in filter(lambda packet: packet.size, file.demux(stream)):
                self._keyframes += [packet.pts] * packet.is_keyframe
                if not ((partial := packet.is_corrupt) or packet.is_discard):
                    durations[packet.pts] = packet.duration
        times, failed = self._list_times([*durations], start, step)
        self.times = [*times, times[-1] + (durations.get(times[-1]) or step)]
        self.start, self._readable = min(start, times[0]), len(times)
        if failed or damage or partial or self.times[-1] < promised - step:
            self.times.append(self.times[-1] + step)
        self.frame(0)

    def _list_times(self, stamps: list[Any], start: int, step: int) -> tuple[list[int], bool]:
        """Return each frame's time, and whether decoding failed after the last.

        Packets give the times quickly, if the first frames bear them out. Where packets are
        fields, hidden frames or lack their times, the whole clip is decoded, and never sought in.
        """
        listed = sorted(stamps) if None not in stamps and _rises(self._keyframes) else []
        shown, failed = list[Any](), False
        try:
            for frame in decode(self.path):
                if not shown:
                    self._size = {"width": frame.width, "height": frame.height}
                    self.has_alpha = frame.format.components[-1].is_alpha
                shown.append(frame.pts)
                if len(shown) == KEPT and shown == listed[:KEPT]:
                    break
        except av.FFmpegError:
            failed = True
        if not shown:
            raise _damaged(self.path, Fraction(0))
        if shown == listed[:KEPT] and not failed:
            return listed, False
        self._keyframes, known = [], shown[shown.count(None) :]
        if not (known and _rises(known)):
            return [start + step * number for number in range(len(shown))], failed
        return [*range(known[0] - step * shown.count(None), known[0], step), *known], failed

    def _seek(self, time: int) -> Iterator[tuple[int, Any]]:
        """Return numbered frames from `time` or before. A seek may overshoot its keyframe."""
        if not self._keyframes:
            return enumerate(decode(self.path))
        frames = decode(self.path)
        for keyframe in self._keyframes[1 : bisect_right(self._keyframes, time)][:-4:-1]:
            with suppress(av.FFmpegError, StopIteration):
                sought = (x for x in decode(self.path, keyframe) if x.pts >= keyframe)
                if (first := next(sought)).pts <= time:
                    frames = chain([first], sought)
                    break
        return ((bisect_left(self.times, frame.pts), frame) for frame in frames)

    def decoded(self, number: int) -> Any:
        reach = KEPT if self._keyframes else math.inf  # how far decoding on beats seeking
        if number not in self._kept and not self._next <= number < self._next + reach:
            self._frames = self._seek(self.times[number])
        with suppress(av.FFmpegError):
            for found, frame in () if number in self._kept else self._frames:
                self._kept, self._next = _keep(self._kept, found, frame), found + 1
                if found >= number:
                    break
        if number >= self._readable or number not in self._kept or self._kept[number].is_corrupt:
            self._next = math.inf
            raise _damaged(self.path, (self.times[number] - self.times[0]) * self.time_base)
        return self._kept[number]

    def _convert(self, frame: Any) -> Tensor:
        """Return the frame as upright RGB, at the size of the clip's first frame."""
        matrix = frame.colorspace
        if matrix == UNSPECIFIED:  # players go by the size
            matrix = "ITU709" if frame.width >= 1280 or frame.height > 576 else "ITU601"
        rgb = frame.to_ndarray(
            **self._size,
            format="rgba64le",
            src_colorspace=matrix,
            interpolation="BICUBIC",
            src_color_range=frame.color_range,
            dst_color_range="JPEG",
        )
        planes = rgb.transpose(2, 0, 1)[: 3 + self.has_alpha]
        picture = torch.from_numpy(planes.astype(np.float32, order="C"))[None]
        if turn := frame.side_data.get("DISPLAYMATRIX"):
            a, b, _, c, d = np.frombuffer(turn, np.int32)[:5].tolist()
            if abs(b) > abs(a):
                picture, a, d, self.pixel_aspect = picture.mT, c, b, 1 / self._stored_aspect
            picture = picture.flip([axis for axis, sign in ((3, a), (2, d)) if sign < 0])
        return picture.div_(WHITE).clamp_(max=1)


def _rises(times: list[Any]) -> bool:
    return None not in times and times == sorted({*times})


def _keep(frames: dict[int, Any], number: int, frame: Any) -> dict[int, Any]:
    return dict([*frames.items(), (number, frame)][-KEPT:])


def _drop_opaque_alpha(picture: Tensor) -> Tensor:
    return picture if picture.shape[1] == 4 and picture[:, 3].min() < 0.998 else picture[:, :3]
