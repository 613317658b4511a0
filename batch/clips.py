"""A clip is painted into a folder of frames, which outlasts a kill, and then encoded."""

import shutil
from bisect import bisect_left
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ..imaging.files import read_picture, write_picture
from ..imaging.video.reading import Clip, open_clip
from ..imaging.video.writing import check_target, write_clip
from ..pipeline.core import Pipeline, paint_frames
from ..runtime.atomic import remove_partial_files
from ..runtime.background import in_background
from ..runtime.errors import InputError
from ..runtime.lazy import Lazy
from ..runtime.processes import Processes
from ..runtime.progress import Progress
from .frames import read_keyframes
from .plan import Job, Request
from .record import Record, note_made, require_shared
from .replacing import Verdict, judge, require_replaceable


class ClipJob:
    def __init__(self, job: Job, request: Request, paint: Pipeline) -> None:
        """Refuse what can be refused without painting. A clip is a sequence by default."""
        self.job, self.clip, scratch = job, open_clip(job.source), scratch_folder(job.target)
        self.folder, self.scratch = scratch or job.target, bool(scratch)
        self.span, count = span_of(self.clip, request.start, request.end), len(self.clip)
        paint = paint if "frames" in paint.controls.given else paint.under(frames="sequence")
        stems = [self.frame_file(number).stem for number in range(count)]
        keys = read_keyframes(request.keyframes, stems, self.span) or paint.controls.keyframes
        self.pipeline = paint.under(keyframes=keys)
        self.pipeline.count(("frames", torch.empty(count)))
        self.pipeline.controls.require_keys_within(count)
        self.alpha = self.clip.is_transparent(self.span)
        for number in self.span:  # a damaged clip is refused before any work
            self.clip.decoded(number)
        if self.scratch:
            check_target(job.target, self.clip, self.span, self.alpha)

    def frame_file(self, number: int) -> Path:
        return self.folder / f"{number:06}.png"

    def enter(self, record: Record, inputs: Collection[Path]) -> tuple[set[int], list[Path]]:
        """Enter the frames in `record`. Return those done, and another clip's to delete."""
        self.folder.mkdir(parents=True, exist_ok=True)
        remove_partial_files(self.folder)
        wanted = dict.fromkeys(map(self.frame_file, self.span), self.job.files)
        require_replaceable(self.folder.iterdir() if self.scratch else wanted, inputs, "overwrite")
        require_replaceable(wanted, inputs, record.existing)
        strays = [path for path in self.folder.glob("[0-9]" * 6 + ".png") if path not in wanted]
        strays = [path for path in strays if not self.scratch and self._is_stray(path, record)]
        require_replaceable(strays, inputs, record.existing)
        verdicts = record.enter(wanted, self.scratch)
        for path, verdict in verdicts.items():
            if verdict not in (Verdict.MAKE, Verdict.KEEP):
                raise InputError(f"{path} {verdict.value}")
        return {int(path.stem) for path in verdicts if verdicts[path] is Verdict.KEEP}, strays

    def _is_stray(self, frame: Path, record: Record) -> bool:
        """Tell another clip's frame from one of another span of this clip."""
        if entry := record.entry(frame):
            if entry["inputs"].get("source") == record.digest(self.job.source):
                return False
            if record.existing != "resume" or judge(frame, entry, outdated=True) is Verdict.MAKE:
                return True
        elif int(frame.stem) < len(self.clip):
            return False
        raise InputError(f"{frame} is of another clip: move it away, or choose another folder")

    def paint(self, done: Collection[int], progress: Progress, processes: Processes) -> None:
        """Paint the frames that are not `done`, in this process's share of the shots."""
        require_shared(self.folder)
        frames = Lazy(self.span, lambda n: self.pipeline.frame_inputs(self.clip.frame(n), n))
        earlier = Lazy(sorted(done), lambda number: read_picture(self.frame_file(number)))

        def write(number: int, result: Tensor) -> None:
            write_picture(result, self.frame_file(number), quick=self.scratch)
            note_made(self.folder, self.frame_file(number), processes.rank)

        with in_background() as behind:
            for number, result in paint_frames(frames, progress, earlier, processes.share):
                behind(partial(write, number, result))

    def encode(self) -> Callable[[Path], None]:
        """Encode the painted frames, and return the function that moves the clip to its target."""
        whole = self.folder / self.job.target.name
        if self.scratch:
            frames = (read_picture(self.frame_file(number)) for number in self.span)
            write_clip(frames, whole, self.clip, self.span, self.alpha)

        def move(target: Path) -> None:
            if self.scratch:
                whole.replace(target)
                shutil.rmtree(self.folder)

        return move


def scratch_folder(target: Path) -> Path | None:
    """Name the hidden folder in which a clip's frames wait, unless `target` is a folder itself."""
    return (
        None if target.is_dir() or not target.suffix else target.with_name(f".{target.name}.frames")
    )


def span_of(clip: Clip, start: float, end: float) -> range:
    seconds = [float((time - clip.times[0]) * clip.time_base) + 1e-6 for time in clip.times]
    span = range(*(bisect_left(seconds[:-1], each) for each in (start, end)))
    if not (span and start >= 0):
        raise InputError(
            f"{clip.path} lasts {seconds[-1]:.2f} s: it has no frame from {start:g} to {end:g} s"
        )
    return span
