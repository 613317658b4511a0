"""A clip's sound tracks, copied or converted into another."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from .containers import av

BITS_PER_CHANNEL = 96_000
MAX_PRIMING = 4096  # samples that an encoder puts before the sound


def add_sound(
    source: Any, out: Any, copied: tuple[str, ...], codec: str, begin: Fraction, end: Any
) -> Iterator[Any]:
    """Add the tracks to `out` at once, and return their packets from `begin` to `end` seconds.

    Tracks whose codec's name begins with one of `copied` are not encoded again.
    """
    tracks = {}
    for track in source.streams.audio:
        if not (decoder := track.codec_context):  # such as an iPhone's spatial audio
            continue
        if decoder.name.startswith(copied) and decoder.codec.canonical_name in out.supported_codecs:
            tracks[track] = out.add_stream_from_template(track), False
            # PyAV 19 counts trimmed sound as padding, and Matroska would skip that much again.
            if getattr(decoder, "initial_padding", 0) > MAX_PRIMING:
                tracks[track][0].codec_context.initial_padding = decoder.frame_size
        else:
            layout = av.AudioLayout(f"{decoder.channels}c").name.replace("(side)", "")
            tracks[track] = out.add_stream(codec, 48_000, layout=layout), True
            tracks[track][0].codec_context.bit_rate = BITS_PER_CHANNEL * decoder.channels
        tracks[track][0].metadata.update(language=track.language or "und")

    def packets() -> Iterator[Any]:
        for packet in source.demux(list(tracks)) if tracks else ():
            target, convert = tracks[packet.stream]
            if packet.pts is not None:
                shift = round(begin / packet.time_base)
                early = packet.pts + (packet.duration or 0) < shift  # one stays, to prime decoders
                trimmed = packet.is_discard and packet.pts >= shift  # by an MP4's edit list
                if early or trimmed or packet.pts * packet.time_base >= end:
                    continue
                packet.pts = packet.dts = packet.pts - shift
            if convert:
                for frame in [*packet.decode(), *[None] * (not packet.size)]:
                    yield from target.encode(frame)
            elif packet.size:
                packet.stream = target
                yield packet

    return packets()
