"""Clips as cameras and editors write them, made without the pack's own writer."""

import re
import struct
from fractions import Fraction

import av
import numpy as np
import torch

from geodesic_style.imaging.video.reading import open_clip


def encode(
    path,
    frames,
    times=None,
    codec="libx264",
    pixels="yuv420p",
    sound=None,
    turn=0,
    tuning=None,
    **tags,
):
    """`times` are in ms. `sound` is a codec and a layout. `tuning` and `tags` go to the encoder."""
    times = times or [40 * i for i in range(len(frames))]
    options = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as file:
        video = file.add_stream(
            codec,
            25,
            ({"crf": "4", "g": "12"} if "lib" in codec else {"qmax": "2"}) | (tuning or {}),
        )
        video.codec_context.height, video.codec_context.width = frames.shape[2:]
        video.codec_context.pix_fmt, video.codec_context.time_base = (
            pixels,
            Fraction(1, 25 if path.suffix in (".avi", ".mpg") else 1000),
        )
        for name, value in tags.items():
            setattr(video.codec_context, name, value)
        if turn:
            video.set_display_rotation(turn)
        if sound:
            _hum(file, *sound, seconds=times[-1] / 1000 + 0.04)
        for picture, time in zip(frames, times, strict=True):
            rgb = (picture.permute(1, 2, 0) * 255).round().byte().contiguous().numpy()
            frame = av.VideoFrame.from_ndarray(rgb, "rgba" if len(picture) == 4 else "rgb24")
            frame = frame.reformat(
                format=pixels,
                dst_colorspace=tags.get("colorspace", 5),
                dst_color_range=tags.get("color_range", 1),
            )
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path


def _hum(file, codec, layout, seconds):
    track = file.add_stream(codec, 48_000, layout=layout)
    wave = 0.3 * np.sin(np.arange(round(48_000 * seconds), dtype=np.float32) * 0.06)
    frame = av.AudioFrame.from_ndarray(
        np.tile(wave, (track.codec_context.channels, 1)), "fltp", layout
    )
    frame.sample_rate, frame.pts = 48_000, 0
    file.mux([*track.encode(frame), *track.encode()])


def remux(path, *sources, skip=0, shift=0, **options):
    """Join the videos of `sources` without encoding, less `skip` packets and `shift` ms later."""
    with av.open(str(path), "w", options=options) as file:
        for source in sources:
            with av.open(str(source)) as part:
                video = part.streams.video[0]
                if not file.streams:
                    file.add_stream_from_template(video)
                for packet in [each for each in part.demux(video) if each.size][skip:]:
                    ticks = round(shift / 1000 / packet.time_base)
                    packet.pts += ticks
                    packet.dts = None if packet.dts is None else packet.dts + ticks
                    packet.stream = file.streams.video[0]
                    file.mux(packet)
                shift += part.duration // 1000
    return path


def trim(path, start, seconds):
    """Show only a part of an MP4 by its edit lists, as phones and QuickTime trim."""
    data = bytearray(path.read_bytes())
    (scale,) = struct.unpack_from(">I", data, data.index(b"mvhd") + 16)
    for edits in re.finditer(b"elst", bytes(data)):
        (ticks,) = struct.unpack_from(">I", data, data.index(b"mdhd", edits.start()) + 16)
        (first,) = struct.unpack_from(">I", data, place := edits.start() + 16)
        struct.pack_into(
            ">2I", data, place - 4, round(seconds * scale), first + round(start * ticks)
        )
    path.write_bytes(data)
    return path


def frames_of(path):
    clip = open_clip(path)
    return torch.cat([clip.frame(number) for number in range(len(clip))])


def times_of(path):
    with av.open(str(path)) as file:
        return [round(1000 * frame.time) for frame in file.decode(video=0)]


def sound_of(path):
    """Its codec, its packets and its samples."""
    with av.open(str(path)) as file:
        packets = list(file.demux(audio=0))
        frames = [frame for packet in packets for frame in packet.decode()]
        name = file.streams.audio[0].codec_context.name
        return name, [bytes(packet) for packet in packets], sum(x.samples for x in frames)
