"""Every result, look and LUT of a run is written here."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..pipeline.core import Pipeline
from ..runtime.atomic import atomic_write
from ..runtime.errors import InputError
from .failures import Notify
from .plan import Job, Request
from .record import note_made
from .replacing import require_replaceable, version_of


@dataclass
class Delivery:
    request: Request
    inputs: Collection[Path]  # all the files that the run reads
    notify: Notify
    rank: int  # of this process
    versions: dict[Path, object] = field(default_factory=dict)  # of each target, as it was judged
    made: set[Path] = field(default_factory=set)

    def reserve(self, jobs: Sequence[Job]) -> None:
        """Check the targets again, now that the run holds their place, and note their state."""
        require_replaceable((job.target for job in jobs), self.inputs, self.request.existing)
        self.versions = {job.target: version_of(job.target) for job in jobs}

    def write(self, target: Path, write: Callable[[Path], object]) -> None:
        """Write a result, unless someone else has written it in the meantime."""
        if version_of(target) != self.versions[target]:
            raise InputError(f"{target} was written by someone else meanwhile, and is kept")
        write(target)
        if self.request.source.is_dir():
            note_made(self.request.out, target, self.rank)
        self.made.add(target)
        self.notify(target, "")

    def write_extras(self, paint: Pipeline, jobs: Sequence[Job]) -> None:
        """Save the look and the LUT. Call it when nothing else can refuse the run."""
        extras = {path: encode(paint, jobs) for path, encode in self.request.extras.items()}
        changed = [x for x, data in extras.items() if not x.is_file() or x.read_bytes() != data]
        overwrite = self.request.existing == "overwrite"
        require_replaceable(changed, self.inputs, "overwrite" if overwrite else "refuse")
        for path, data in extras.items():
            with atomic_write(path) as file:
                file.write(data)
            self.notify(path, "")
