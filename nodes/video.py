"""Nodes that paint a clip from file to file, as the command does, and hand out its frames."""

import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import folder_paths
from comfy_api.latest import Input, InputImpl, io, ui
from torch import Tensor

from ..analogy.fit import fitter
from ..api.files import paint_files
from ..api.looks import Look
from ..backbones.store import DINO
from ..batch.clips import span_of
from ..batch.frames import frame_of
from ..imaging.controls import Controls
from ..imaging.files import write_picture
from ..imaging.masks import MaskFrames, frame_count, item
from ..imaging.sizes import size_of
from ..imaging.video.reading import Clip, open_clip
from ..imaging.video.writing import result_suffix
from ..runtime.errors import InputError
from ..settings.analogy import Fitting
from .input_files import file_behind
from .looks import LookFile, look_inputs
from .models import STORE
from .output_folders import numbered_path, saved_result
from .progress import host_progress
from .sockets import CATEGORY, CONTROLS, aliases, from_image, to_image


class Opened(NamedTuple):
    clip: Clip
    start: float  # in seconds, if it was trimmed
    end: float
    span: range
    scratch: Path


@contextmanager
def opened(video: Input.Video) -> Iterator[Opened]:
    """Open the file of `video`. One that was made of frames is written to a file first."""
    Path(temporary := folder_paths.get_temp_directory()).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=temporary, ignore_cleanup_errors=True) as folder:
        if isinstance(source := video.get_stream_source(), str):
            path = Path(source)
        else:
            (path := Path(folder, "source.mp4")).write_bytes(source.getbuffer())
        (start, duration), clip = video.get_active_trim_window(), open_clip(path)
        end = start + duration if duration else math.inf
        yield Opened(clip, start, end, span_of(clip, start, end), Path(folder))


class PaintVideo(LookFile, io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleVideo",
            display_name="Paint Video",
            category=CATEGORY,
            description="Paint a clip of any length with a look, and save it with its sound.",
            search_aliases=aliases("restyle video", "clip", "keyframes", "EbSynth", "save video"),
            is_output_node=True,
            inputs=[
                io.Video.Input("video", tooltip="From Load Video. It is read from its file."),
                *look_inputs(),
                io.String.Input(
                    "filename_prefix",
                    default="geodesic/video",
                    tooltip="A name in ComfyUI's output folder. Each file gets a number.",
                ),
                io.Combo.Input(
                    "format",
                    options=["auto", "mp4", "mov", "webm", "mkv"],
                    tooltip="Auto is mp4, unless the clip is transparent. mov is ProRes.",
                ),
                CONTROLS.Input(
                    "controls",
                    optional=True,
                    tooltip="Masks and keyframes. A setting off its default replaces the look's.",
                ),
                io.Image.Input(
                    "keyframe",
                    optional=True,
                    tooltip="A file from Video Frame that you painted on. Its name is its number.",
                ),
            ],
            outputs=[io.Video.Output()],
            hidden=[io.Hidden.prompt, io.Hidden.unique_id],
        )

    @classmethod
    def validate_inputs(cls, name: str | None = None) -> bool | str:
        return cls.validate_name(name, wired=True)

    @classmethod
    def execute(
        cls,
        video: Input.Video,
        name: str,
        filename_prefix: str,
        format: str,
        look: Look | None = None,
        controls: Controls = Controls(),
        keyframe: Tensor | None = None,
    ) -> io.NodeOutput:
        with opened(video) as (clip, start, end, span, scratch):
            if keyframe is not None:
                number = _number_of(
                    file_behind(cls.hidden.prompt, cls.hidden.unique_id, "keyframe"), span
                )
                controls = controls.changed(
                    keyframes={**controls.keyframes, number: from_image(keyframe)}
                )
            controls = _from_clips_start(controls, clip, span)
            if look := cls.chosen(name, look):
                paint = look.build(STORE, controls)
            elif controls.keyframes:
                paint = fitter(None, STORE.get(DINO), Fitting(), controls, lambda *_: None)
            else:
                raise InputError("wire a look, choose a look's file as name, or give a keyframe")
            size = size_of(clip.frame(span.start))
            suffix = result_suffix(clip.path) if format == "auto" else f".{format}"
            numbered_path(filename_prefix, suffix, size)  # a bad name is refused before the work
            STORE.prepare(paint.models, paint.working_memory(size))
            made = scratch / f"painted{suffix}"
            paint_files(paint, clip.path, made, start=start, end=end, progress=host_progress(False))
            shutil.move(made, path := numbered_path(filename_prefix, suffix, size))
        report = ui.PreviewVideo([saved_result(path)])
        return io.NodeOutput(InputImpl.VideoFromFile(str(path)), ui=report)


def _number_of(keyframe: Path | None, span: range) -> int:
    if keyframe is None:
        raise InputError(
            "keyframe takes its number from its file's name, so it must come from Load Picture. "
            "Other pictures go to keyframes in Style Controls, with key_numbers"
        )
    return frame_of(keyframe, [f"{number:06}" for number in range(len(span))])


def _from_clips_start(controls: Controls, clip: Clip, span: range) -> Controls:
    """The editor counts a trimmed clip's frames from its trim, and the batch engine does not."""
    replace(controls, frames="sequence").require_keys_within(len(span))
    moved: dict[str, Any] = {"keyframes": {span[n]: x for n, x in controls.keyframes.items()}}
    for name in ("mask", "likeness_mask"):
        if (masks := getattr(controls, name)) is not None and len(masks) > 1:
            frame_count([("masks", masks), ("frames", masks[:1].expand(len(span), -1, -1, -1))])
            moved[name] = MaskFrames(clip.path, len(clip), _reader(masks, span))
    return controls.changed(**moved)


def _reader(masks: Tensor, span: range) -> Any:
    return lambda number: item(masks, number - span.start)


class VideoFrame(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleVideoFrame",
            display_name="Video Frame",
            category=CATEGORY,
            description="One frame of a clip: to find a look on, or to download and retouch.",
            search_aliases=aliases("still", "extract frame", "keyframe", "retouch"),
            is_output_node=True,
            inputs=[
                io.Video.Input("video", tooltip="From Load Video, or from Paint Video."),
                io.Int.Input("number", default=0, min=0, max=10**6, tooltip="The first is 0."),
            ],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def execute(cls, video: Input.Video, number: int) -> io.NodeOutput:
        with opened(video) as (clip, _, _, span, scratch):
            if number >= len(span):
                raise InputError(f"there is no frame {number}: they go from 0 to {len(span) - 1}")
            frame = clip.frame(span[number])
        path = scratch.with_name(f"geodesic-{scratch.name}") / f"{number:06}.png"
        write_picture(frame, path)
        file = ui.SavedResult(path.name, path.parent.name, io.FolderType.temp)
        return io.NodeOutput(to_image(frame), ui={"images": [file]})
