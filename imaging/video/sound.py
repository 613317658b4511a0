"""A clip's sound tracks, copied or converted into another."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av

BITS_PER_CHANNEL = 96_000


def sound(
    source: av.container.InputContainer,
    out: Any,
    copied: tuple[str, ...],
    codec: str,
    begin: Fraction | None,
    end: Fraction | None,
) -> Iterator[av.Packet]:
    """Adds the tracks to `out` at once, and gives their packets from `begin` to `end` seconds.

    Tracks whose codec's name begins with one of `copied` are not encoded again.
    """
    tracks = {}
    for track in source.streams.audio:
        if track.codec_context is None:  # such as an iPhone's spatial twin of its stereo track
            continue
        if track.codec_context.name.startswith(copied):
            tracks[track] = out.add_stream_from_template(track), False
        else:
            layout = av.AudioLayout(f"{track.channels}c").name.replace("(side)", "")
            tracks[track] = out.add_stream(codec, 48_000, layout=layout), True
            tracks[track][0].bit_rate = BITS_PER_CHANNEL * track.channels
        tracks[track][0].metadata.update(language=track.language or "und")

    def packets() -> Iterator[av.Packet]:
        for packet in source.demux(list(tracks)) if tracks else ():
            target, convert = tracks[packet.stream]  # type: ignore[index]
            if packet.pts is not None:
                time, shift = packet.pts * packet.time_base, round((begin or 0) / packet.time_base)
                if (end and time >= end) or (
                    begin and packet.pts + (packet.duration or 0) <= shift
                ):
                    continue
                packet.pts = packet.dts = packet.pts - shift
            if convert:
                for frame in [*packet.decode(), *[None] * (not packet.size)]:
                    yield from target.encode(frame)
            elif packet.size:
                packet.stream = target
                yield packet

    return packets()
