"""Opening a video file with PyAV, in the same way on each of its versions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import Any

from ...runtime.imports import lazy_import

av = lazy_import("av", "av")
LIBVPX = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop their alpha
DAMAGE = re.compile("ended prematurely|partial file|EBML|exceeds|Invalid track number")


def open_container(path: Path, mode: str = "r") -> Any:
    """The path is made absolute, since FFmpeg takes a name's text before a colon for a protocol."""
    lenient = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    return av.open(str(path.absolute()), mode, **lenient)


def find_video(file: Any) -> Any:
    """Return the first video stream that has a decoder and is no cover picture, or None."""
    cover = av.stream.Disposition.attached_pic
    return next((s for s in file.streams.video if s.codec_context and ~s.disposition & cover), None)


def decode(path: Path, keyframe: int | None = None) -> Iterator[Any]:
    """Yield the frames from the first keyframe, or from about the one at the time `keyframe`."""
    with open_container(path) as file:
        codec = (stream := find_video(file)).codec_context
        if codec.name in LIBVPX and "alpha_mode" in map(str.lower, stream.metadata):
            codec = av.CodecContext.create(LIBVPX[codec.name], "r")
        if keyframe is not None:
            file.seek(keyframe, stream=stream)
        for packet in dropwhile(lambda packet: not packet.is_keyframe, file.demux(stream)):
            yield from codec.decode(packet)


@contextmanager
def watch_for_damage() -> Iterator[list[str]]:
    """Collect the demuxer's reports of damage. It only logs them, and ends as if all were well."""
    level, skip, damage = av.logging.get_level(), av.logging.get_skip_repeated(), list[str]()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as records:
            yield damage
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip)
    damage += [message for _, _, message in records if DAMAGE.search(message)]
