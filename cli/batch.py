"""Painting jobs into a place that one run holds, by one process or several."""

import argparse
import logging
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ..batch.clips import ClipJob
from ..imaging.files import picture_format, read_picture, write_picture
from ..imaging.masks import read_mask
from ..imaging.sizes import size_of
from ..imaging.video.reading import is_clip
from ..pipeline.core import Lazy, Pipeline, paint_frames
from ..pipeline.frame import FrameInputs
from ..runtime.atomic import remove_partial_files
from ..runtime.errors import InputError
from ..runtime.locks import sole_writer
from ..runtime.processes import Processes
from .common import progress_bar
from .controls import EVERYWHERE, Inputs
from .failures import Failures, collect_failures
from .folders import pictures_at
from .record import RECORD, is_whole, recorded
from .settings import Settings

log = logging.getLogger(__name__)


class Job(NamedTuple):
    source: Path
    target: Path
    masks: dict[str, Path]  # by the name of their control
    inputs: Inputs
    arguments: argparse.Namespace

    @property
    def files(self) -> dict[str, Path]:
        """All that it reads beside keyframes and models, by their part in it."""
        files = {"source": self.source, **self.masks}
        for part, paths in zip(("painting", "region"), self.inputs, strict=True):
            files |= {f"{part} {n}": path for n, path in enumerate(paths, 1) if path != EVERYWHERE}
        return files


def refuse_existing(arguments: argparse.Namespace, targets: Collection[Path]) -> None:
    if not (arguments.overwrite or arguments.resume):
        for target in filter(Path.is_file, targets):
            raise InputError(
                f"{target} exists already: choose another name, or add --overwrite or --resume"
            )


def read_for(job: Job) -> Tensor:
    """The job's picture, if its result can hold it."""
    picture = read_picture(job.source)
    picture_format(job.target, picture.shape[1] == 4, size_of(picture))
    return picture


@dataclass
class Batch:
    arguments: argparse.Namespace
    settings: Settings
    build: Callable[[Inputs], Pipeline]
    processes: Processes
    failures: Failures = field(default_factory=dict)
    made: set[Path] = field(default_factory=set)  # the inputs whose pictures this process wrote

    def all_failures(self) -> Failures:
        """Of all processes. One that gives up on a sequence does not know what the others made."""
        failures, made = zip(*self.processes.gathered((self.failures, self.made)), strict=True)
        pairs = (pair for own in failures for pair in own.items())
        return {source: cause for source, cause in pairs if not any(source in x for x in made)}

    def paint_one(self, job: Job) -> None:
        """Only its own name is held, so that other commands may fill the same folder."""
        if job.target.is_dir() or not job.target.suffix:
            lock = sole_writer(job.target)
        else:
            lock = sole_writer(job.target.parent, job.target.name)

        def is_done(held: ExitStack) -> bool:
            held.enter_context(lock)
            refuse_existing(self.arguments, [job.target])
            if not (self.arguments.resume and job.target.is_file() and is_whole(job.target)):
                return False
            if is_clip(job.source) and self._opened(job).folder.exists():
                return False  # it was being replaced
            log.info("%s is kept, whatever it was made with: --overwrite remakes it", job.target)
            return True

        with ExitStack() as held:
            if self.processes.by_leader(lambda: is_done(held)):
                return
            if is_clip(job.source):
                self._clip(job, self.processes)
            elif self.processes.leads:
                self._pictures([job], (), slice(None))

    def paint_folder(self, jobs: Sequence[Job], apart: bool) -> None:
        """Processes take whole files, or the shots of pictures that are not `apart`."""
        out, share = self.arguments.out, self.processes.share

        def begin(held: ExitStack) -> set[str]:
            held.enter_context(sole_writer(out))
            return {path.name for path in self._record(held, out, {j.target: j for j in jobs})}

        with ExitStack() as held:
            names = self.processes.by_leader(lambda: begin(held))
            self.processes.all_or_none(lambda: _require_shared(out))
            done = {job.target for job in jobs if job.target.name in names}
            clips = {job.source for job in jobs if is_clip(job.source)}
            whole = [job for job in jobs if apart or job.source in clips]
            for job in [job for job in whole if job.target not in done][share]:
                if job.source in clips:
                    self._clip(job, Processes(self.processes.device))
                else:
                    self._pictures([job], (), slice(None))
            together = [] if apart else [job for job in jobs if job.source not in clips]
            if any(job.target not in done for job in together):
                self._pictures(list(filter(self._is_sound, together)), done, share)
            self.processes.gathered(None)  # the folder is held until the last has finished

    def _record(self, held: ExitStack, folder: Path, jobs: Mapping[Path, Job]) -> set[Path]:
        refuse_existing(self.arguments, jobs)
        wanted = {target: job.files for target, job in jobs.items()}
        return held.enter_context(recorded(folder, self.settings, wanted, self.arguments.resume))

    def _pipeline(self, job: Job) -> Pipeline:
        return self.build(job.inputs).under(**{name: read_mask(x) for name, x in job.masks.items()})

    def _is_sound(self, job: Job) -> bool:
        with collect_failures(self.failures, [job.source]):
            read_for(job)
            self._pipeline(job)
        return job.source not in self.failures

    def _pictures(self, jobs: Sequence[Job], done: Collection[Path], share: slice) -> None:
        """One picture, or those of a sequence or a series."""
        if not (left := {job.source: None for job in jobs if job.target not in done}):
            return
        changing = len({job.inputs.paintings for job in jobs}) > 1
        places = {_number(job.source): place for place, job in enumerate(jobs)}
        with collect_failures(self.failures, left), progress_bar(jobs[0].source.name) as progress:
            keyframes = _keyframes(self.arguments.keyframes, places)

            def take(place: int) -> FrameInputs:
                paint = replace(self._pipeline(jobs[place]), changing=changing)
                paint = paint.under(keyframes=keyframes)
                paint.controls.require_keys_within(len(jobs))
                return paint.take(read_for(jobs[place]))

            kept = (place for place, job in enumerate(jobs) if job.target in done)
            earlier = Lazy(kept, lambda place: read_picture(jobs[place].target))
            for place, result in paint_frames(
                Lazy(range(len(jobs)), take), progress, earlier, share
            ):
                source, target = jobs[place][:2]
                with collect_failures(self.failures, [source]):
                    write_picture(result, target, like=source)
                    self.made.add(source)
                    _announce(target)
                del left[source]

    def _opened(self, job: Job) -> ClipJob:
        return ClipJob(job.source, job.target, self.arguments.start, self.arguments.end)

    def _clip(self, job: Job, processes: Processes) -> None:
        """The folder of its frames has a record of its own."""
        arguments = self.arguments

        def begin(held: ExitStack) -> None:
            frames = dict.fromkeys(map(clip.frame_file, clip.span), job)
            remove_partial_files(clip.folder)
            for path in frames.keys() - self._record(held, clip.folder, frames):
                path.unlink(missing_ok=True)

        def paint() -> None:
            numbers = {number: number for number in range(len(clip.clip.times) - 1)}
            keyframes = _keyframes(arguments.keyframes, numbers)
            frames = getattr(arguments, "frames", None) or "sequence"
            pipeline = self._pipeline(job).under(frames=frames, keyframes=keyframes)
            _require_shared(clip.folder)
            with progress_bar(job.source.name) as progress:
                clip.paint(pipeline, progress, processes.share)

        with collect_failures(self.failures, [job.source]):
            clip = processes.all_or_none(lambda: self._opened(job))
            with ExitStack() as held:
                processes.by_leader(lambda: begin(held))
                processes.all_or_none(paint)
            if processes.leads:
                clip.join()
                _announce(job.target)


def _require_shared(folder: Path) -> None:
    if not (folder / RECORD).exists():
        raise InputError(f"{folder} must be on a disk that all machines share")


def _announce(result: Path) -> None:
    """In one piece, so that the lines of several processes stay apart."""
    print(f"{result}\n", end="", flush=True)


def _number(path: Path) -> int:
    return int([-1, *re.findall(r"\d+", path.stem)][-1])


def _keyframes(folder: Path | None, places: Mapping[int, int]) -> Mapping[int, Tensor]:
    """By their frames' `places`, which are found by the last number in a name."""
    files: dict[int, Path] = {}
    for path in pictures_at(folder) if folder else ():
        if (place := places.get(_number(path))) is None or place in files:
            raise InputError(
                f"the keyframe {path} is not named by the number of a frame of its own"
            )
        files[place] = path
    return Lazy(files, lambda place: read_picture(files[place]))
