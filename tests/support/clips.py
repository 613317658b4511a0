"""Clips as cameras and editors write them, made without the pack's own writer."""

from fractions import Fraction

import av
import numpy as np
import torch

from geodesic_style.imaging.video.reading import open_clip


def encode(path, frames, times=None, codec="libx264", pixels="yuv420p", sound=None, turn=0, **tags):
    """`times` are in ms. `sound` is a codec and a layout, and `tags` go to the video's codec."""
    times = times or [40 * i for i in range(len(frames))]
    options = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as file:
        video = file.add_stream(codec, 25, {"crf": "4", "g": "12"} if "lib" in codec else {})
        video.height, video.width = frames.shape[2:]
        video.pix_fmt, video.codec_context.time_base = pixels, Fraction(1, 1000)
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
    frame = av.AudioFrame.from_ndarray(np.tile(wave, (track.channels, 1)), "fltp", layout)
    frame.sample_rate, frame.pts = 48_000, 0
    file.mux([*track.encode(frame), *track.encode()])


def frames_of(path):
    clip = open_clip(path)
    return torch.cat([clip.frame(number) for number in range(len(clip.times) - 1)])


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
