"""From a clip's file to the painted one, by way of a folder of frames that outlasts a kill."""

import math
import shutil
from bisect import bisect_left
from pathlib import Path

import torch

from ..imaging.files import read_picture, write_picture
from ..imaging.video.reading import Clip, open_clip
from ..imaging.video.writing import check_target, write_clip
from ..pipeline.core import Lazy, Pipeline, paint_frames
from ..runtime.errors import InputError
from ..runtime.progress import Progress, quiet


def paint_clip(
    paint: Pipeline,
    source: str | Path,
    target: str | Path,
    *,
    start: float = 0,
    end: float = math.inf,
    frames: str = "sequence",
    resume: bool = False,
    progress: Progress = quiet,
) -> None:
    """Paint `source` from `start` to `end` seconds. A `target` without a suffix is a folder.

    With `resume`, the frames that an interrupted call had painted are kept.
    """
    job = ClipJob(Path(source), Path(target), start, end)
    if not resume:
        if job.folder == job.target and job.painted:
            raise InputError(f"{target} already holds frames: resume, or choose another folder")
        job.clear()
    job.paint(paint.under(frames=frames), progress)
    job.join()


class ClipJob:
    def __init__(self, source: Path, target: Path, start: float = 0, end: float = math.inf) -> None:
        """What can be refused without painting is refused here."""
        self.clip, self.target = open_clip(source), target
        self.span = _span(self.clip, start, end)
        self.folder = target
        if target.exists() and target.samefile(source):
            raise InputError(f"{target} is an input, and inputs are never overwritten")
        self.alpha = max(self.clip.frame(number).shape[1] for number in self.span) == 4
        if target.suffix and not target.is_dir():
            check_target(target, self.alpha)
            self.folder = target.with_name(f".{target.name}.frames")

    def frame_file(self, number: int) -> Path:
        return self.folder / f"{number:06}.png"

    @property
    def painted(self) -> list[int]:
        return [number for number in self.span if self.frame_file(number).exists()]

    def clear(self) -> None:
        for number in self.painted:
            self.frame_file(number).unlink()

    def paint(self, pipeline: Pipeline, progress: Progress, share: slice = slice(None)) -> None:
        """The frames that are missing, in this `share` of the shots."""
        count = len(self.clip.times) - 1
        pipeline.count(("frames", torch.empty(count)))
        pipeline.controls.require_keys_within(count)
        takes = Lazy(self.span, lambda number: pipeline.take(self.clip.frame(number), number))
        done = Lazy(self.painted, lambda number: read_picture(self.frame_file(number)))
        for number, result in paint_frames(takes, progress, done, share):
            write_picture(result, self.frame_file(number))

    def join(self) -> None:
        """Once all frames are painted."""
        if self.folder != self.target:
            frames = (read_picture(self.frame_file(number)) for number in self.span)
            write_clip(
                frames, whole := self.folder / self.target.name, self.clip, self.span, self.alpha
            )
            whole.replace(self.target)
            shutil.rmtree(self.folder)


def _span(clip: Clip, start: float, end: float) -> range:
    seconds = [float((time - clip.times[0]) * clip.time_base) + 1e-6 for time in clip.times]
    span = range(*(bisect_left(seconds[:-1], each) for each in (start, end)))
    if not (span and start >= 0):
        raise InputError(
            f"{clip.path} lasts {seconds[-1]:.2f} s: it has no frame from {start:g} to {end:g} s"
        )
    return span
