"""A folder or a clip that 0.2.0 began is finished as it began, without what came later."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ..backbones.fingerprints import identity
from ..backbones.store import ModelStore
from ..batch.clips import scratch_folder
from ..batch.plan import Inputs
from ..batch.record import Settings, differences, recorded_settings
from ..pipeline.core import Pipeline
from ..runtime.atomic import PREFIX
from ..runtime.errors import InputError
from .look_json import ADDED
from .looks import Look

Build = Callable[[Inputs], Pipeline]
log = logging.getLogger(__name__)


def as_begun(build: Build, settings: Settings, out: Path, target: Path) -> tuple[Build, Settings]:
    """Change `build` and its `settings` to those of an old run in `out`, or of the clip `target`.

    An old run is one whose record lacks an `ADDED` setting.
    """
    for run in recorded_settings(out) + recorded_settings(scratch_folder(target) or out):
        lacking = [
            x for x in settings if x not in run and _name(x) in ADDED and settings[x] is not None
        ]
        # The starter was the default network.
        models = [
            x for x in run if (_known(run[x]), _known(settings.get(x))) == ("starter", "studio")
        ]
        earlier = settings | {key: run[key] for key in models}
        if lacking and not differences(run, earlier):
            break
    else:
        return build, settings
    changes: Settings = {"model": "starter"} if models else {}
    for key in lacking:
        owner, off = ADDED[name := _name(key)]
        if settings[key] not in (off, getattr(owner, name)):
            raise InputError(f"{out} was begun with {name} {off}. Go back to that, or start again")
        earlier[key] = changes[name] = off
    if earlier == settings:
        return build, settings
    log.warning("%s was begun by an earlier release, and is finished as it began", out)
    return lru_cache(1)(lambda inputs: _changed(build(inputs), changes)), earlier


def _name(key: str) -> str:
    """Python's records have keys such as 'step 1 brushwork'."""
    return key.split()[-1]


def _known(value: object) -> str:
    return identity(str(value).removeprefix(PREFIX))


def _changed(paint: Pipeline, changes: Settings) -> Pipeline:
    specs = [replace(x, **{k: v for k, v in changes.items() if hasattr(x, k)}) for x in paint.specs]
    earlier = replace(Look.of(paint), specs=specs).build(ModelStore.beside(*paint.models))
    return replace(paint, stages=earlier.stages, specs=earlier.specs)
