"""Painting files, from Python and from the command, through the batch engine."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from ..analogy.lesson import Lesson
from ..backbones.fingerprints import fingerprint
from ..batch.delivery import Delivery
from ..batch.failures import Notify
from ..batch.plan import Extra, Job, Request, first_pipeline, plan
from ..batch.record import describe
from ..batch.replacing import Existing
from ..batch.run import Batch, BatchReport
from ..grading.cube import cube_of
from ..imaging.controls import Controls
from ..imaging.files import read_picture
from ..imaging.video.reading import is_clip
from ..pipeline.core import Pipeline
from ..runtime.atomic import PREFIX, digest_of_all
from ..runtime.errors import InputError
from ..runtime.processes import ALONE, Processes
from ..runtime.progress import Progress, quiet
from ..runtime.settings import values_of
from .look_file import look_bytes, require_look_or_nothing
from .look_json import to_json
from .migration import Build, as_begun
from .specs import ROLES


def paint_files(
    paint: Pipeline | Build,
    source: str | Path,
    out: str | Path,
    *,
    existing: Existing = "refuse",
    save_look: str | Path | None = None,
    lut: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Progress = quiet,
    notify: Notify = lambda path, cause: None,
    processes: Processes = ALONE,
    **options: Any,
) -> BatchReport:
    """Paint a picture, a clip or a folder of them. `options` are the fields of `Request`.

    A folder's failures are reported, and a single file's is raised. `paint` may build a pipeline
    from each picture's paintings and regions. `settings` are what a resumed run must have
    unchanged: by default, all that `paint` was built with.
    """
    extras: dict[Path, Extra] = {}
    if save_look:
        require_look_or_nothing(Path(save_look))
        extras[Path(save_look)] = lambda paint, jobs: look_bytes(paint)
    if lut:
        if Path(lut).suffix.lower() != ".cube":
            raise InputError(f"{lut} must end in .cube")
        extras[Path(lut)] = _cube
    request = Request(Path(source), Path(out), existing, extras, **options)
    jobs, inputs = plan(request, paint.files if isinstance(paint, Pipeline) else ())
    build: Build = (lambda _: paint) if isinstance(paint, Pipeline) else lru_cache(1)(paint)
    first = first_pipeline(jobs, build)
    controls = values_of(first.controls, Controls) | {"frames": first.controls.given.get("frames")}
    settings = {**(settings or _settings_of(first)), **controls, **request.settings}
    settings = describe(settings | models_of(first.models))
    if existing == "resume":
        build, settings = as_begun(build, settings, request.out, jobs[0].target)
        first = first_pipeline(jobs, build)
        settings |= models_of(first.models)
    delivery = Delivery(request, inputs, notify, processes.rank)
    return Batch(request, jobs, build, first, settings, processes, delivery).run(progress)


def paint_clip(
    paint: Pipeline,
    source: str | Path,
    target: str | Path,
    *,
    frames: str = "sequence",
    resume: bool = False,
    **options: Any,
) -> BatchReport:
    """Call `paint_files` with `frames` set. A `target` without a suffix is a folder of frames."""
    options = {"existing": "resume" if resume else "refuse", **options}
    return paint_files(paint.under(frames=frames), source, target, **options)


def models_of(models: Sequence[nn.Module]) -> dict[str, str]:
    """Name `models` as a record does: by role and fingerprint."""
    pairs = ((name, x) for name, role in ROLES.items() for x in models if isinstance(x, role.kind))
    return {name: PREFIX + fingerprint(model) for name, model in pairs}


def _settings_of(paint: Pipeline) -> dict[str, Any]:
    """Flatten the pipeline's specs, so that a setting that a later release adds stands alone."""

    def leaf(value: Any, name: str) -> str:
        if isinstance(value, Tensor):
            return PREFIX + hashlib.sha256(value.float().numpy(force=True).tobytes()).hexdigest()
        if isinstance(value, Lesson):
            return PREFIX + digest_of_all(leaf(x, name) for x in value.tensors.values())
        if isinstance(value, nn.Module):
            return PREFIX + fingerprint(value)
        return getattr(value, "__name__", type(value).__name__)

    def flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, list):
            yield f"{name} count", len(value)
            value = dict(enumerate(value, 1))
        if not isinstance(value, dict):
            yield name, value
            return
        for key, each in value.items():
            yield from flatten(f"{name} {key}", each)

    own = paint.controls
    pictures = [own.mask, own.likeness_mask, paint.mapping, *sorted(own.keyframes.items())]
    pictures += [] if own.onto is None else [own.onto]
    flat = flatten("step", to_json(paint.specs or paint.layers, leaf))
    return {"command": "python", **dict(flat), "masks or keyframes": to_json(pictures, leaf)}


def _cube(grade: Pipeline, jobs: Sequence[Job]) -> bytes:
    clips = [is_clip(job.source) for job in jobs]
    if grade.controls.frames != "independent" or (
        all(clips) and "frames" not in grade.controls.given
    ):
        return cube_of(grade.under(frames="series"))
    if len(jobs) > 1 or any(clips):
        raise InputError("each picture has a grade of its own: for one --lut, add --frames series")
    return cube_of(jobs[0].masked(grade), read_picture(jobs[0].source))
