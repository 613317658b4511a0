"""Jobs are painted into a place that one run holds, by one process or several."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ..imaging.files import read_picture
from ..imaging.video.reading import is_clip
from ..pipeline.core import Pipeline, paint_frames
from ..pipeline.frame import FrameInputs
from ..pipeline.series import series_mapping
from ..runtime.background import Work, in_background, reading_ahead
from ..runtime.errors import InputError
from ..runtime.lazy import Lazy
from ..runtime.locks import sole_writer
from ..runtime.processes import ALONE, Processes
from ..runtime.progress import Progress, cancellable, part_of
from .clips import ClipJob, scratch_folder
from .delivery import Delivery
from .failures import Failures
from .frames import read_keyframes
from .plan import Inputs, Job, Request
from .record import Record, Settings, differences, require_shared
from .replacing import Verdict, judge

log = logging.getLogger(__name__)
Read = Callable[[Job], Tensor]


class BatchReport(NamedTuple):
    made: list[Path]  # results
    kept: list[Path]  # results that a resumed run left as they were
    failed: dict[Path, str]  # the cause, by input


@dataclass
class Batch:
    request: Request
    jobs: Sequence[Job]
    build: Callable[[Inputs], Pipeline]
    first: Pipeline  # stands for all in what they share, such as a series' mapping
    settings: Settings
    processes: Processes
    delivery: Delivery

    def __post_init__(self) -> None:
        self.failures, self.kept = Failures(self.delivery.notify), set[Path]()

    def run(self, progress: Progress) -> BatchReport:
        targets = [job.target for job in self.jobs]
        names = [target.name for target in targets]
        for settings, others in self.processes.gather((self.settings, names)):
            if found := differences(settings, self.settings) + ["the inputs"] * (others != names):
                raise InputError(f"the processes disagree: {'; '.join(found)}")
        paint = self._paint_folder if self.request.source.is_dir() else self._paint_one
        with cancellable(progress) as progress, ExitStack() as held:
            paint(held, progress)
            parts = self.processes.gather((self.delivery.made, self.failures.causes))
        made = {target for own, _ in parts for target in own}
        # A process that gives up on a sequence does not know what the others made of it.
        left = {job.source for job in self.jobs if job.target not in made}
        failed = {path: cause for _, own in parts for path, cause in own.items() if path in left}
        kept = [target for target in targets if target in self.kept]
        return BatchReport([target for target in targets if target in made], kept, failed)

    def _paint_one(self, held: ExitStack, progress: Progress) -> None:
        """Hold only the result's own name, so that other runs may fill the same folder."""
        (job,), scratch = self.jobs, scratch_folder(self.jobs[0].target)

        def begin() -> Verdict:
            place = (job.target.parent, job.target.name) if scratch else (job.target,)
            held.enter_context(sole_writer(*place))
            self.delivery.reserve([job])
            resumed = self.request.existing == "resume" and not (scratch and scratch.exists())
            return judge(job.target, None, outdated=False) if resumed else Verdict.MAKE

        due = self._is_due(job, self.processes.by_leader(begin))
        if due and is_clip(job.source):
            self._paint_clip(job, self.processes, progress)
        elif self.processes.leads:
            self.delivery.write_extras(self.first, self.jobs)
            if due:
                ((_, result),) = paint_frames(self._frames([job]), progress)
                self.delivery.write(job.target, partial(job.write, result))
            else:
                log.info("%s is kept, whatever it was made with", job.target)

    def _paint_folder(self, held: ExitStack, progress: Progress) -> None:
        """Share out whole files, or the shots of pictures that belong together."""
        out, share = self.request.out, self.processes.share

        def begin() -> tuple[Sequence[Verdict], Sequence[object], Tensor | None]:
            held.enter_context(sole_writer(out))
            self.delivery.reserve(self.jobs)
            record = Record(out, self.settings, self.request.existing)
            verdicts = record.enter({job.target: job.files for job in self.jobs})
            record.mapping = mapping = self._fit_series(record, progress)
            self.delivery.write_extras(replace(self.first, mapping=mapping), self.jobs)
            held.enter_context(record.saved())
            return [*verdicts.values()], [*self.delivery.versions.values()], mapping

        verdicts, versions, mapping = self.processes.by_leader(begin)
        self.processes.all_or_none(lambda: require_shared(out))
        self.first, due = replace(self.first, mapping=mapping), []
        for job, verdict, version in zip(self.jobs, verdicts, versions, strict=True):
            self.delivery.versions[job.target] = version
            with self.failures.collect([job.source]):
                due += [job] if self._is_due(job, verdict) else []
        apart = self.first.controls.frames == "independent"
        alone = [job for job in due if apart or is_clip(job.source)]
        parts = len(alone[share]) + (together := len(due) > len(alone))
        pictures = [job for job in alone[share] if not is_clip(job.source)]
        with in_background() as behind, reading_ahead(Job.read, pictures) as read:
            for place, job in enumerate(alone[share]):
                show = part_of(progress, place, parts)
                if is_clip(job.source):
                    with self.failures.collect([job.source]), sole_writer(out, job.target.name):
                        self._paint_clip(job, ALONE, show)
                else:
                    self._paint_pictures([job], show, slice(None), read, behind)
            if together:
                jobs = [job for job in self._pictures if job.source not in self.failures.causes]
                self._paint_pictures(jobs, part_of(progress, parts - 1, parts), share, read, behind)

    def _is_due(self, job: Job, verdict: Verdict) -> bool:
        """Tell whether a result is to be made, and say why not where the user should know."""
        if verdict is Verdict.UNREADABLE:
            raise InputError(f"{job.target} {verdict.value}")
        if verdict is Verdict.OUTDATED and self.processes.leads:
            log.warning("%s %s", job.target, verdict.value)
        if verdict is not Verdict.MAKE:
            self.kept.add(job.target)
        return verdict is Verdict.MAKE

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
        known = record.mapping if self.first.mapping is None else self.first.mapping
        if known is not None or self.first.controls.frames != "series" or not self._pictures:
            return known
        begun = [job for job in self._pictures if job.target.name in record.begun_with]
        return series_mapping(self._frames(begun if len(begun) > 1 else self._pictures), progress)

    def _pipeline(self, job: Job) -> Pipeline:
        return job.masked(replace(self.build(job.inputs), mapping=self.first.mapping))

    def _frames(self, jobs: Sequence[Job], read: Read = Job.read) -> Mapping[int, FrameInputs]:
        stems, span = [job.source.stem for job in jobs], range(len(jobs))
        keys = read_keyframes(self.request.keyframes, stems, span) or self.first.controls.keyframes
        changing = len({job.inputs.paintings for job in jobs}) > 1

        def frame(place: int) -> FrameInputs:
            paint = replace(self._pipeline(jobs[place]), changing=changing).under(keyframes=keys)
            if paint.count() > 1:
                raise InputError("for a mask or a painting for each picture, give a folder of them")
            paint.controls.require_keys_within(len(jobs))
            return paint.frame_inputs(read(jobs[place]))

        return Lazy(span, frame)

    def _paint_pictures(
        self,
        jobs: Sequence[Job],
        progress: Progress,
        share: slice,
        read: Read,
        behind: Callable[[Work], None],
    ) -> None:
        kept = (place for place, job in enumerate(jobs) if job.target in self.kept)
        done = Lazy(kept, lambda place: read_picture(jobs[place].target))
        if not (left := {job.source: None for job in jobs if job.target not in self.kept}):
            return
        with self.failures.collect(left):
            for place, result in paint_frames(self._frames(jobs, read), progress, done, share):
                behind(partial(self._deliver, jobs[place], result))
                del left[jobs[place].source]

    def _deliver(self, job: Job, result: Tensor) -> None:
        """Hold the result's name too, against a run that writes a single file."""
        with self.failures.collect([job.source]), sole_writer(self.request.out, job.target.name):
            self.delivery.write(job.target, partial(job.write, result))

    def _paint_clip(self, job: Job, processes: Processes, progress: Progress) -> None:
        """Share out a clip's shots. The folder of its frames has a record of its own."""
        clip = processes.all_or_none(lambda: ClipJob(job, self.request, self._pipeline(job)))

        def begin(held: ExitStack) -> set[int]:
            record = Record(clip.folder, self.settings, self.request.existing)
            done, strays = clip.enter(record, self.delivery.inputs)
            if job.source == self.request.source:
                self.delivery.write_extras(self.first, self.jobs)
            for path in strays:
                path.unlink()
            held.enter_context(record.saved())
            return done

        with ExitStack() as held:
            done = processes.by_leader(lambda: begin(held))
            processes.all_or_none(lambda: clip.paint(done, progress, processes))
        if processes.leads:
            self.delivery.write(job.target, clip.encode())
