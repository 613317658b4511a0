"""A clip is painted into a folder of frames, which outlasts a kill, and then encoded."""

from bisect import bisect_left
from collections.abc import Collection
from pathlib import Path

from ..imaging.files import read_picture
from ..imaging.video.reading import Clip, open_clip
from ..imaging.video.writing import check_target, write_clip
from ..runtime.errors import InputError
from .plan import Job, Request
from .record import Record
from .replacing import Verdict, judge, require_replaceable


class ClipJob:
    def __init__(self, job: Job, request: Request) -> None:
        """Refuse what can be refused without painting."""
        self.job, self.clip, target = job, open_clip(job.source), job.target
        self.count, self.span = len(self.clip), _span(self.clip, request.start, request.end)
        self.alpha = max(self.clip.frame(number).shape[1] for number in self.span) == 4
        self.folder, self.scratch = scratch_folder(target) or target, bool(scratch_folder(target))
        if self.scratch:
            check_target(target, self.clip, self.span, self.alpha)

    def frame_file(self, number: int) -> Path:
        return self.folder / f"{number:06}.png"

    def enter(self, record: Record, inputs: Collection[Path]) -> tuple[set[int], list[Path]]:
        """Enter the frames in `record`. Return those done, and another clip's to delete."""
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
        elif int(frame.stem) < self.count:
            return False
        raise InputError(f"{frame} is of another clip: move it away, or choose another folder")

    def encode(self) -> Path:
        """Encode the painted frames. The clip appears beside them, to be moved to its target."""
        frames = (read_picture(self.frame_file(number)) for number in self.span)
        whole = self.folder / self.job.target.name
        write_clip(frames, whole, self.clip, self.span, self.alpha)
        return whole


def scratch_folder(target: Path) -> Path | None:
    """Name the hidden folder in which a clip's frames wait, unless `target` is a folder itself."""
    return (
        None if target.is_dir() or not target.suffix else target.with_name(f".{target.name}.frames")
    )


def _span(clip: Clip, start: float, end: float) -> range:
    seconds = [float((time - clip.times[0]) * clip.time_base) + 1e-6 for time in clip.times]
    span = range(*(bisect_left(seconds[:-1], each) for each in (start, end)))
    if not (span and start >= 0):
        raise InputError(
            f"{clip.path} lasts {seconds[-1]:.2f} s: it has no frame from {start:g} to {end:g} s"
        )
    return span
