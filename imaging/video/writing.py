"""Frames into a clip, with the times and the sound of the clip that they were made from."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
import torch.nn.functional as F
from av.video.reformatter import ColorRange, Colorspace
from torch import Tensor

from ...runtime.errors import InputError
from ..files import to_pil
from .reading import ANIMATIONS, BT709, WHITE, Clip, Video
from .sound import sound


class Kind(NamedTuple):
    codec: str
    options: dict[str, str]
    pixels: str
    with_alpha: str | None
    copied: tuple[str, ...]  # how the names of the sound codecs begin that players take in it
    sound: str  # what others are converted to


# Without `cpu-independent`, x264 gives other pixels from run to run on some processors.
X264 = {"crf": "16", "x264-params": "cpu-independent=1"}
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


def check_target(path: Path, alpha: bool) -> None:
    kind = KINDS.get(suffix := path.suffix.lower())
    if kind is None and suffix not in ANIMATIONS:
        raise InputError(f"{path} must be a folder, or end in {', '.join([*KINDS, *ANIMATIONS])}")
    if alpha and kind and not kind.with_alpha:
        raise InputError(f"{path} cannot hold the clip's transparency: save it as .mov or .webm")


def write_clip(frames: Iterable[Tensor], path: Path, like: Clip, span: range, alpha: bool) -> None:
    """`frames` take the places of those in `span` of `like`."""
    times = like.times[span.start : span.stop + 1]
    if alpha:
        frames = (F.pad(x, (0, 0, 0, 0, 0, 4 - x.shape[1]), value=1) for x in frames)
    if path.suffix.lower() in ANIMATIONS:
        tick = 10 if path.suffix.lower() == ".gif" else 1  # ms
        delays = np.diff([tick * round(1000 * time * like.time_base / tick) for time in times])
        return _write_animation(frames, path, delays.tolist(), like, alpha)
    kind, start = KINDS[path.suffix.lower()], times[0] if span.start else 0
    with ExitStack() as stack:
        out = stack.enter_context(av.open(str(path), "w", options={"movflags": "+faststart"}))
        first, rate = (
            next(frames := iter(frames)),
            len(span) / like.time_base / (times[-1] - times[0]),
        )
        video = _video_stream(out, kind, like, first, rate)
        packets = [_encoded(video, chain([first], frames), [time - start for time in times])]
        if isinstance(like, Video):
            begin = start * like.time_base if span.start else None
            end = times[-1] * like.time_base if span.stop < len(like.times) - 1 else None
            source = stack.enter_context(av.open(str(like.path)))
            packets.append(sound(source, out, kind.copied, kind.sound, begin, end))
        for packet in heapq.merge(*packets, key=lambda each: (each.dts or 0) * each.time_base):
            out.mux(packet)


def _video_stream(out: Any, kind: Kind, like: Clip, first: Tensor, rate: Fraction) -> Any:
    stream = out.add_stream(kind.codec, rate.limit_denominator(1001), dict(kind.options))
    codec, step = stream.codec_context, 2 if kind.codec == "libx264" else 1
    codec.height, codec.width = (side + -side % step for side in first.shape[2:])
    codec.pix_fmt = kind.with_alpha if first.shape[1] == 4 else kind.pixels
    codec.time_base = stream.time_base = like.time_base
    codec.sample_aspect_ratio = like.pixel_aspect
    codec.colorspace, codec.color_range = BT709, ColorRange.MPEG
    codec.color_primaries, codec.color_trc = like.primaries, like.curve
    return stream


def _encoded(stream: Any, frames: Iterable[Tensor], times: list[int]) -> Iterator[av.Packet]:
    codec, lasting = stream.codec_context, {a: b - a for a, b in pairwise(times)}

    def converted(picture: Tensor, time: int) -> av.VideoFrame:
        margins = 0, codec.width - picture.shape[3], 0, codec.height - picture.shape[2]
        rgb = (F.pad(picture, margins, "replicate")[0].permute(1, 2, 0) * WHITE).round().numpy()
        name = "rgba64le" if rgb.shape[2] == 4 else "rgb48le"
        frame = av.VideoFrame.from_ndarray(rgb.astype(np.uint16, order="C"), name).reformat(
            format=codec.pix_fmt,
            interpolation="BICUBIC",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        frame.pts, frame.time_base = time, codec.time_base
        return frame

    for frame in chain(map(converted, frames, times), [None]):
        for packet in stream.encode(frame):
            packet.duration = lasting[packet.pts]
            yield packet


def _write_animation(
    frames: Iterable[Tensor], path: Path, delays: list[int], like: Clip, alpha: bool
) -> None:
    first, *others = map(to_pil, frames)
    options: dict[str, Any] = {"loop": like.loop} if like.loop is not None else {}
    if path.suffix.lower() == ".gif":
        options["disposal"] = 2 if alpha else 1
    first.save(path, save_all=True, append_images=others, duration=delays, lossless=True, **options)
