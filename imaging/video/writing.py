"""Frames into a clip, with the times and the sound of the clip that they were made from."""

import heapq
import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import chain, compress, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...runtime.errors import InputError, StyleError
from ..files import to_pil
from ..sizes import resize
from .containers import av, open_container
from .reading import BT709, WHITE, Clip, Video, open_clip
from .sound import add_sound

ANIMATIONS = ".gif", ".webp", ".png", ".apng"
LIMITED_RANGE = 1  # FFmpeg's number for it


class Kind(NamedTuple):
    codec: str
    options: dict[str, str]
    pixels: str
    with_alpha: str | None
    copied: tuple[str, ...]  # prefixes of the sound codecs that players accept in the container
    sound: str  # the codec that other sound is converted to


# Without `cpu-independent`, x264 gives other pixels from run to run on some processors.
# Paint is as well kept as by the default preset at a `crf` of 16, in 0.6 of the time.
X264 = {"preset": "faster", "crf": "15", "x264-params": "cpu-independent=1"}
H264 = Kind("libx264", X264, "yuv420p", None, ("aac", "mp3"), "aac")
KINDS = {
    ".mp4": H264,
    ".m4v": H264,
    ".mkv": H264._replace(copied=("",)),
    ".webm": Kind(
        "libvpx-vp9",
        {"crf": "20", "b": "0", "cpu-used": "3", "row-mt": "1"},
        "yuv420p",
        "yuva420p",
        ("opus", "vorbis"),
        "libopus",
    ),
    ".mov": Kind(
        "prores_ks",
        {"vendor": "apl0"},
        "yuv422p10le",
        "yuva444p10le",
        ("aac", "mp3", "alac", "ac3", "pcm"),
        "pcm_s24le",
    ),
}


def result_suffix(path: Path) -> str:
    """Choose the suffix for a clip of a folder: one that keeps its animation or transparency."""
    if (suffix := path.suffix.lower()) in ANIMATIONS:
        return path.suffix
    with suppress(StyleError):
        clip = open_clip(path)
        if clip.is_transparent(range(len(clip))):
            return ".webm" if suffix == ".webm" else ".mov"
    return ".mp4"


def check_target(path: Path, like: Clip, span: range, alpha: bool) -> None:
    """Refuse what `write_clip` would, by trying the real encoders on one frame and the sound."""
    kind = KINDS.get(suffix := path.suffix.lower())
    if kind is None and suffix not in ANIMATIONS:
        raise InputError(f"{path} must be a folder, or end in {', '.join([*KINDS, *ANIMATIONS])}")
    if alpha and kind and not kind.with_alpha:
        raise InputError(f"{path} cannot hold the clip's transparency: save it as .mov or .webm")
    frame = like.frame(span.start)
    try:
        with TemporaryDirectory() as folder:
            write_clip([frame], Path(folder, f"trial{suffix}"), like, span, alpha)
    except (ValueError, OverflowError, RuntimeError, struct.error, av.FFmpegError) as error:
        raise InputError(
            f"cannot make {path} from the {frame.shape[3]}x{frame.shape[2]} frames and any sound "
            f"of {like.path} ({error}): save it in another format, such as .mov, or to a folder"
        ) from error


def write_clip(frames: Iterable[Tensor], path: Path, like: Clip, span: range, alpha: bool) -> None:
    """Encode `frames` with the times and the sound that `span` has in `like`."""
    times = like.times[span.start : span.stop + 1]
    if alpha:
        frames = (F.pad(x, (0, 0, 0, 0, 0, 4 - x.shape[1]), value=1) for x in frames)
    if path.suffix.lower() in ANIMATIONS:
        return _write_animation(frames, path, times, like, alpha)
    kind, start = KINDS[path.suffix.lower()], times[0] if span.start else like.start
    with ExitStack() as stack:
        out = stack.enter_context(open_container(path, "w"))
        if out.format.name not in ("matroska", "webm"):
            out.container_options["movflags"] = "+faststart"
        first = next(frames := iter(frames))
        rate = len(span) / like.time_base / (times[-1] - times[0])
        video = _add_video(out, kind, like, first, rate)
        packets = [_encode(video, chain([first], frames), [time - start for time in times])]
        if isinstance(like, Video):
            end = times[-1] * like.time_base if span.stop < len(like) else math.inf
            source = stack.enter_context(open_container(like.path))
            begin = start * like.time_base
            packets.append(add_sound(source, out, kind.copied, kind.sound, begin, end))
        for packet in heapq.merge(*packets, key=lambda each: (each.dts or 0) * each.time_base):
            out.mux(packet)


def _add_video(out: Any, kind: Kind, like: Clip, first: Tensor, rate: Fraction) -> Any:
    stream = out.add_stream(kind.codec, rate.limit_denominator(1001), dict(kind.options))
    codec, step = stream.codec_context, 2 if kind.codec == "libx264" else 1
    codec.height, codec.width = (side + -side % step for side in first.shape[2:])
    codec.pix_fmt = kind.with_alpha if first.shape[1] == 4 else kind.pixels
    codec.time_base = stream.time_base = like.time_base
    codec.sample_aspect_ratio = like.pixel_aspect
    codec.colorspace, codec.color_range = BT709, LIMITED_RANGE
    codec.color_primaries, codec.color_trc = like.primaries, like.curve
    return stream


def _encode(stream: Any, frames: Iterable[Tensor], times: list[int]) -> Iterator[Any]:
    codec, durations = stream.codec_context, {a: b - a for a, b in pairwise(times)}

    def convert(picture: Tensor, time: int) -> Any:
        margins = 0, codec.width - picture.shape[3], 0, codec.height - picture.shape[2]
        picture = F.pad(picture, margins, "replicate") if any(margins) else picture
        rgb = picture[0].mul(WHITE).round_().to(torch.uint16).permute(1, 2, 0).contiguous().numpy()
        name = "rgba64le" if rgb.shape[2] == 4 else "rgb48le"
        frame = av.VideoFrame.from_ndarray(rgb, name).reformat(
            format=codec.pix_fmt,
            interpolation="BICUBIC",
            dst_colorspace="ITU709",
            dst_color_range=LIMITED_RANGE,
        )
        frame.pts, frame.time_base = time, codec.time_base
        return frame

    for frame in chain(map(convert, frames, times), [None]):
        for packet in stream.encode(frame):
            packet.duration = durations[packet.pts]
            yield packet


def _write_animation(
    frames: Iterable[Tensor], path: Path, times: Sequence[int], like: Clip, alpha: bool
) -> None:
    """Thin a very fast clip to 50 frames a second: browsers stretch delays of 10 ms or less."""
    gif, options = path.suffix.lower() == ".gif", dict[str, Any](loop=like.plays, lossless=True)
    for tick in (10 if gif else 1, 20):  # ms
        edges = [math.ceil(1000 * (time - times[0]) * like.time_base / tick) for time in times]
        if (delays := tick * np.diff(edges)).min() > 10:
            break
    if gif:  # it counts repeats, and has no count if it plays once
        options = {"disposal": 2 if alpha else 1}
        options |= {} if like.plays == 1 else {"loop": max(0, like.plays - 1)}
    first, *others = (
        to_pil(resize(frame, (frame.shape[2], round(frame.shape[3] * like.pixel_aspect))))
        for frame in compress(frames, delays)
    )
    duration = delays[delays > 0].tolist()
    first.save(path, save_all=True, append_images=others, duration=duration, **options)
