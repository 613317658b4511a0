"""Jobs are painted into a place that one run holds, by one process or several."""

import logging
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.files import read_picture, write_picture
from ..imaging.video.reading import is_clip
from ..pipeline.core import Lazy, Pipeline, paint_frames
from ..pipeline.frame import FrameInputs
from ..pipeline.series import series_mapping
from ..runtime.atomic import atomic_write, remove_partial_files
from ..runtime.errors import InputError
from ..runtime.locks import sole_writer
from ..runtime.processes import ALONE, Processes
from ..runtime.progress import Progress, cancellable, part_of
from .clips import ClipJob, scratch_folder
from .failures import Failures, Notify
from .frames import read_keyframes
from .plan import Inputs, Job, Request
from .record import RECORD, Record, Settings, differences, note_made
from .replacing import Verdict, judge, require_replaceable, version_of

log = logging.getLogger(__name__)


class BatchReport(NamedTuple):
    made: list[Path]  # results
    kept: list[Path]  # results that a resumed run left as they were
    failed: dict[Path, str]  # the cause, by input


@dataclass
class Batch:
    request: Request
    jobs: Sequence[Job]
    inputs: Collection[Path]  # all the files that are read
    build: Callable[[Inputs], Pipeline]
    first: Pipeline
    settings: Settings
    processes: Processes
    notify: Notify

    def __post_init__(self) -> None:
        self.failures, self.made, self.kept = Failures(self.notify), set[Path](), set[Path]()
        self.mapping = self.first.mapping
        self.versions: dict[Path, object] = {}  # of each result, when its fate was decided

    def run(self, progress: Progress) -> BatchReport:
        names = [job.target.name for job in self.jobs]
        for settings, others in self.processes.gather((self.settings, names)):
            if found := differences(settings, self.settings) + ["the inputs"] * (others != names):
                raise InputError(f"the processes disagree: {'; '.join(found)}")
        with cancellable(progress) as progress, ExitStack() as held:
            (self._paint_folder if self.request.source.is_dir() else self._paint_one)(
                held, progress
            )
            parts = self.processes.gather((self.made, self.failures.causes))  # and waits for all
        made = [job.target for job in self.jobs if any(job.target in own for own, _ in parts)]
        # A process that gives up on a sequence does not know what the others made of it.
        left = {job.source for job in self.jobs} - {x.source for x in self.jobs if x.target in made}
        failed = {path: cause for _, own in parts for path, cause in own.items() if path in left}
        return BatchReport(made, [x.target for x in self.jobs if x.target in self.kept], failed)

    def _paint_one(self, held: ExitStack, progress: Progress) -> None:
        """Hold only the result's own name, so that other runs may fill the same folder."""
        (job,), scratch = self.jobs, scratch_folder(self.jobs[0].target)

        def begin() -> bool:
            place = (job.target.parent, job.target.name) if scratch else (job.target,)
            held.enter_context(sole_writer(*place))
            require_replaceable([job.target], self.inputs, self.request.existing)
            self.versions[job.target] = version_of(job.target)
            resumed = self.request.existing == "resume" and not (scratch and scratch.exists())
            verdict = judge(job.target, None, outdated=False) if resumed else Verdict.MAKE
            if verdict is Verdict.UNREADABLE:
                raise InputError(f"{job.target} {verdict.value}")
            if verdict is Verdict.KEEP or not is_clip(job.source):
                self._write_extras()
            return verdict is Verdict.KEEP

        if self.processes.by_leader(begin):
            log.info("%s is kept, whatever it was made with: overwrite to remake it", job.target)
            self.kept.add(job.target)
        elif is_clip(job.source):
            self._paint_clip(job, self.processes, progress)
        elif self.processes.leads:
            ((_, result),) = paint_frames(self._frames([job]), progress)
            self._deliver(job, partial(write_picture, result, like=job.source))

    def _paint_folder(self, held: ExitStack, progress: Progress) -> None:
        """Share out whole files, or the shots of pictures that belong together."""
        out, share = self.request.out, self.processes.share

        def begin() -> tuple[Sequence[tuple[Verdict, object]], Tensor | None]:
            held.enter_context(sole_writer(out))
            require_replaceable((x.target for x in self.jobs), self.inputs, self.request.existing)
            record = Record(out, self.settings, self.request.existing)
            verdicts = record.enter({job.target: job.files for job in self.jobs})
            fates = [(verdict, version_of(target)) for target, verdict in verdicts.items()]
            self.mapping = record.mapping = self._fit_series(record, progress)
            self._write_extras()
            held.enter_context(record.saved())
            return fates, self.mapping

        fates, self.mapping = self.processes.by_leader(begin)
        self.processes.all_or_none(lambda: _require_shared(out))
        due = []
        for job, (verdict, version) in zip(self.jobs, fates, strict=True):
            self.versions[job.target] = version
            with self.failures.collect([job.source]):
                if verdict is Verdict.UNREADABLE:
                    raise InputError(f"{job.target} {verdict.value}")
                if verdict is Verdict.OUTDATED and self.processes.leads:
                    log.warning("%s %s", job.target, verdict.value)
                due.append(job) if verdict is Verdict.MAKE else self.kept.add(job.target)
        apart = self.first.controls.frames == "independent"
        alone = [job for job in due if apart or is_clip(job.source)]
        parts = len(alone[share]) + (len(due) > len(alone))
        for place, job in enumerate(alone[share]):
            if is_clip(job.source):
                with self.failures.collect([job.source]), sole_writer(out, job.target.name):
                    self._paint_clip(job, ALONE, part_of(progress, place, parts))
            else:
                self._paint_pictures([job], part_of(progress, place, parts), slice(None))
        if len(due) > len(alone):
            jobs = [job for job in self._pictures if job.source not in self.failures.causes]
            self._paint_pictures(jobs, part_of(progress, parts - 1, parts), share)

    @cached_property
    def _pictures(self) -> list[Job]:
        """The pictures of a sequence or a series, without those that cannot be painted."""
        jobs = [job for job in self.jobs if not is_clip(job.source)]
        for job in jobs:
            with self.failures.collect([job.source]):
                job.read()
                self._pipeline(job)
        return [job for job in jobs if job.source not in self.failures.causes]

    def _fit_series(self, record: Record, progress: Progress) -> Tensor | None:
        """Use the mapping that the set was begun with, so that later pictures match it."""
        known = record.mapping if self.mapping is None else self.mapping
        if known is not None or self.first.controls.frames != "series" or not self._pictures:
            return known
        begun = [job for job in self._pictures if job.target.name in record.begun_with]
        return series_mapping(self._frames(begun if len(begun) > 1 else self._pictures), progress)

    def _pipeline(self, job: Job) -> Pipeline:
        return job.masked(replace(self.build(job.inputs), mapping=self.mapping))

    def _frames(self, jobs: Sequence[Job]) -> Mapping[int, FrameInputs]:
        stems, span = [job.source.stem for job in jobs], range(len(jobs))
        keys = read_keyframes(self.request.keyframes, stems, span) or self.first.controls.keyframes
        changing = len({job.inputs.paintings for job in jobs}) > 1

        def frame(place: int) -> FrameInputs:
            paint = replace(self._pipeline(jobs[place]), changing=changing).under(keyframes=keys)
            if paint.count() > 1:
                raise InputError("for a mask or a painting for each picture, give a folder of them")
            paint.controls.require_keys_within(len(jobs))
            return paint.frame_inputs(jobs[place].read())

        return Lazy(span, frame)

    def _paint_pictures(self, jobs: Sequence[Job], progress: Progress, share: slice) -> None:
        out = self.request.out  # each name is held too, against a run that writes a single file
        kept = (place for place, job in enumerate(jobs) if job.target in self.kept)
        done = Lazy(kept, lambda place: read_picture(jobs[place].target))
        if not (left := {job.source: None for job in jobs if job.target not in self.kept}):
            return
        with self.failures.collect(left):
            for place, result in paint_frames(self._frames(jobs), progress, done, share):
                job = jobs[place]
                with self.failures.collect([job.source]), sole_writer(out, job.target.name):
                    self._deliver(job, partial(write_picture, result, like=job.source))
                del left[job.source]

    def _paint_clip(self, job: Job, processes: Processes, progress: Progress) -> None:
        """The folder of a clip's frames has a record of its own."""
        clip = processes.all_or_none(lambda: ClipJob(job, self.request))
        paint = processes.all_or_none(lambda: self._clip_pipeline(clip))

        def begin(held: ExitStack) -> set[int]:
            clip.folder.mkdir(parents=True, exist_ok=True)
            remove_partial_files(clip.folder)
            record = Record(clip.folder, self.settings, self.request.existing)
            done, strays = clip.enter(record, self.inputs)
            if job.source == self.request.source:
                self._write_extras()
            for path in strays:
                path.unlink()
            held.enter_context(record.saved())
            return done

        def paint_missing(done: Mapping[int, Tensor]) -> None:
            _require_shared(clip.folder)
            frames = Lazy(clip.span, lambda n: paint.frame_inputs(clip.clip.frame(n), n))
            for number, result in paint_frames(frames, progress, done, processes.share):
                write_picture(result, clip.frame_file(number))
                note_made(clip.folder, clip.frame_file(number), processes.rank)

        with ExitStack() as held:
            done = processes.by_leader(lambda: begin(held))
            earlier = Lazy(sorted(done), lambda number: read_picture(clip.frame_file(number)))
            processes.all_or_none(lambda: paint_missing(earlier))
        if processes.leads:
            self._deliver(job, clip.encode().replace if clip.scratch else lambda target: None)
            if clip.scratch:
                shutil.rmtree(clip.folder)

    def _clip_pipeline(self, clip: ClipJob) -> Pipeline:
        """A clip is a sequence, unless `frames` was set."""
        paint = self._pipeline(clip.job)
        paint = paint if "frames" in paint.controls.given else paint.under(frames="sequence")
        stems = [clip.frame_file(number).stem for number in range(clip.count)]
        if keys := read_keyframes(self.request.keyframes, stems, clip.span):
            paint = paint.under(keyframes=keys)
        paint.count(("frames", torch.empty(clip.count)))
        paint.controls.require_keys_within(clip.count)
        return paint

    def _deliver(self, job: Job, write: Callable[[Path], object]) -> None:
        """Write a result, unless someone else has written it in the meantime."""
        if version_of(job.target) != self.versions[job.target]:
            raise InputError(f"{job.target} was written by someone else meanwhile, and is kept")
        write(job.target)
        if self.request.source.is_dir():
            note_made(self.request.out, job.target, self.processes.rank)
        self.made.add(job.target)
        self.notify(job.target, "")

    def _write_extras(self) -> None:
        """Save the look and the LUT, once nothing else can refuse the run and before it paints."""
        paint = replace(self.first, mapping=self.mapping)
        extras = {path: encode(paint, self.jobs) for path, encode in self.request.extras.items()}
        changed = [x for x, data in extras.items() if not x.is_file() or x.read_bytes() != data]
        overwrite = self.request.existing == "overwrite"
        require_replaceable(changed, self.inputs, "overwrite" if overwrite else "refuse")
        for path, data in extras.items():
            with atomic_write(path) as file:
                file.write(data)
            self.notify(path, "")


def _require_shared(folder: Path) -> None:
    if not (folder / RECORD).exists():
        raise InputError(f"{folder} must be on a disk that all machines share")
