"""Videos and animations as numbered frames: upright, in RGB, and decoded when asked for."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

import av
import numpy as np
import torch
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image
from torch import Tensor

from ...runtime.errors import InputError
from ..controls import MAX_KEY_EVERY
from ..files import from_pil
from ..sizes import check_pixel_limit

VIDEOS = (".mp4", ".m4v", ".mov", ".webm", ".mkv")
ANIMATIONS = (".gif", ".webp", ".png", ".apng")
HDR = {16: "PQ", 18: "HLG"}  # by FFmpeg's numbers for transfer curves
BT709, UNSPECIFIED = 1, 2
WHITE = 255 * 256  # of the 16-bit RGB that FFmpeg converts to and from
KEPT = MAX_KEY_EVERY + 4  # frames; a run between two keys is read more than once


class Clip(ABC):
    path: Path
    times: Sequence[int]  # when each frame begins, and last when the clip ends
    time_base, pixel_aspect = Fraction(1, 1000), Fraction(1)
    primaries = curve = BT709
    loop: int | None = 0  # as Pillow counts them

    @abstractmethod
    def frame(self, number: int) -> Tensor: ...


def is_clip(path: Path) -> bool:
    if path.suffix.lower() not in ANIMATIONS:
        return path.suffix.lower() in VIDEOS
    try:
        with Image.open(path) as file:
            return file.format == "GIF" or getattr(file, "is_animated", False)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False  # the reader of pictures says what is wrong


def open_clip(path: Path) -> Clip:
    try:
        return Video(path) if path.suffix.lower() in VIDEOS else Animation(path)
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"cannot read {path}, which may be cut off: {error}") from error


def _damaged(path: Path, seconds: Fraction) -> InputError:
    return InputError(
        f"{path} is damaged or cut off: it ends at {float(seconds):.2f} s. "
        "Set the end before that to restyle the rest"
    )


class Animation(Clip):
    def __init__(self, path: Path) -> None:
        self.path, self._file, delays = path, Image.open(path), []
        check_pixel_limit(self._file.height, self._file.width)
        self.loop = self._file.info.get("loop")
        self._first = int(self._file.info.get("default_image", 0))  # an APNG's poster is no frame
        try:
            for number in range(self._first, getattr(self._file, "n_frames", 1)):
                self._file.seek(number)
                self._file.load()
                delays.append(round(self._file.info.get("duration", 0)) or 100)  # as browsers do
        except (OSError, EOFError, SyntaxError) as error:
            raise _damaged(path, sum(delays) * self.time_base) from error
        self.times, self._kept = [0, *accumulate(delays)], dict[int, Image.Image]()

    def frame(self, number: int) -> Tensor:
        if number not in self._kept:
            self._file.seek(self._first + number)
            self._kept = dict([*self._kept.items(), (number, self._file.convert("RGBA"))][-KEPT:])
        return _without_idle_alpha(from_pil(self._kept[number]))


class Video(Clip):
    def __init__(self, path: Path) -> None:
        self.path, self._kept = path, dict[int, av.VideoFrame]()
        self._frames, self._at = iter(list[av.VideoFrame]()), -2 * KEPT
        with av.open(str(path)) as file:
            if not file.streams.video:
                raise InputError(f"{path} holds no video")
            stream = file.streams.video[0]
            check_pixel_limit(stream.height, stream.width)
            tags = stream.codec_context.color_primaries, stream.codec_context.color_trc
            self.primaries, self.curve = (BT709 if tag == UNSPECIFIED else tag for tag in tags)
            if self.curve in HDR:
                raise InputError(f"{path} is HDR ({HDR[self.curve]}): export it as SDR (Rec. 709)")
            self.time_base = stream.time_base or Fraction(1)
            self.pixel_aspect = self._stored_aspect = stream.sample_aspect_ratio or Fraction(1)
            self._read_times(file)
        self.frame(0)

    def _read_times(self, file: av.container.InputContainer) -> None:
        """A file that was cut off still opens, so its packets are held against its header."""
        stream, lasting, reach, count = file.streams.video[0], {}, 0.0, 0
        for packet in file.demux():
            if packet.pts is not None and not packet.is_corrupt:
                reach = max(reach, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                count += packet.stream is stream
                if packet.stream is stream and not packet.is_discard:
                    lasting[packet.pts] = packet.duration
        if not lasting:
            raise _damaged(self.path, Fraction(0))
        times = sorted(lasting)
        usual = round(1 / (stream.average_rate or 25) / self.time_base)
        self.times = [*times, times[-1] + (lasting[times[-1]] or usual)]
        if count < stream.frames if stream.frames else reach < (file.duration or 0) / 1e6 - 0.2:
            self.times.append(self.times[-1] + usual)  # a frame that cannot be read

    def _decoded(self, start: int) -> Iterator[av.VideoFrame]:
        with av.open(str(self.path)) as file:
            stream = file.streams.video[0]
            # FFmpeg's own decoder of VP9 would drop transparency.
            hidden = "alpha_mode" in map(str.lower, stream.metadata) and stream.name == "vp9"
            codec = av.CodecContext.create("libvpx-vp9", "r") if hidden else stream.codec_context
            codec.options = {"err_detect": "explode"}
            if start:
                file.seek(self.times[start], stream=stream)
            for packet in file.demux(stream):
                yield from codec.decode(packet)

    def frame(self, number: int) -> Tensor:
        time = self.times[number]
        if time not in self._kept and not self._at < number <= self._at + KEPT:
            self._frames = self._decoded(number)
        try:
            while time not in self._kept:
                frame = next(self._frames)
                if frame.pts is None or frame.pts > time or frame.is_corrupt:
                    raise StopIteration
                self._kept, self._at = (
                    dict([*self._kept.items(), (frame.pts, frame)][-KEPT:]),
                    number,
                )
        except (av.FFmpegError, StopIteration) as error:
            raise _damaged(self.path, (time - self.times[0]) * self.time_base) from error
        return self._upright(self._kept[time])

    def _upright(self, frame: av.VideoFrame) -> Tensor:
        matrix = frame.colorspace
        if matrix == UNSPECIFIED:  # players go by the size
            matrix = (
                Colorspace.ITU709
                if frame.width >= 1280 or frame.height > 576
                else Colorspace.ITU601
            )
        rgb = frame.to_ndarray(
            format="rgba64le",
            src_colorspace=matrix,
            interpolation="BICUBIC",
            src_color_range=frame.color_range,
            dst_color_range=ColorRange.JPEG,
        )
        picture = (
            torch.from_numpy(rgb.astype(np.float32) / WHITE).permute(2, 0, 1)[None].clamp(max=1)
        )
        if turn := frame.side_data.get("DISPLAYMATRIX"):
            a, b, _, c, d = np.frombuffer(turn, np.int32)[:5].tolist()
            if abs(b) > abs(a):
                picture, a, d, self.pixel_aspect = picture.mT, c, b, 1 / self._stored_aspect
            picture = picture.flip([axis for axis, sign in ((3, a), (2, d)) if sign < 0])
        return _without_idle_alpha(picture)


def _without_idle_alpha(picture: Tensor) -> Tensor:
    return picture if picture[:, 3].min() < 0.998 else picture[:, :3]
