"""A folder or a clip that 0.2.0 began, which laid no strokes, is finished without them."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ..backbones.store import ModelStore
from ..batch.clips import scratch_folder
from ..batch.plan import Inputs
from ..batch.record import Settings, differences, recorded_settings
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError
from .looks import Look
from .specs import PaintingSpec

Build = Callable[[Inputs], Pipeline]
log = logging.getLogger(__name__)


def as_begun(build: Build, settings: Settings, out: Path, target: Path) -> tuple[Build, Settings]:
    """Turn `brushwork` off if the record of the run in `out`, or of the clip `target`, lacks it."""
    runs = recorded_settings(out) + recorded_settings(scratch_folder(target) or out)
    begun = next((run for run in runs if not differences(run, settings)), settings)
    added = [x for x in settings.keys() - begun.keys() if x.endswith("brushwork") and settings[x]]
    if not added:
        return build, settings
    if any(settings[name] != PaintingSpec.brushwork for name in added):
        raise InputError(f"{out} was begun with brushwork 0. Go back to that, or start again")
    log.warning("%s was begun before there were strokes, and is finished without them", out)
    return lru_cache(1)(lambda x: _without_strokes(build(x))), settings | dict.fromkeys(added, 0)


def _without_strokes(paint: Pipeline) -> Pipeline:
    plain = Look.of(paint).with_settings(brushwork=0).build(ModelStore.beside(*paint.models))
    return replace(paint, stages=plain.stages, specs=plain.specs)
