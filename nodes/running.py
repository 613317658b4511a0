"""Running a pipeline under ComfyUI's memory manager and progress bar."""

from torch import Tensor

from ..api.looks import Look
from ..imaging.sizes import size_of
from ..pipeline.core import Pipeline
from ..runtime.progress import Progress
from .models import STORE
from .progress import host_progress
from .sockets import from_image, to_image


def run(paint: Pipeline, image: Tensor, original: Tensor | None = None) -> tuple[Tensor, Look]:
    """Return the painted image, and the look that repeats it."""
    if paint.controls.frames == "series":
        paint = paint.fit_series(*_prepared(paint, image, original))
    return paint_image(paint, image, original), Look.of(paint)


def paint_image(paint: Pipeline, image: Tensor, original: Tensor | None = None) -> Tensor:
    return to_image(paint(*_prepared(paint, image, original)))


def _prepared(
    paint: Pipeline, image: Tensor, original: Tensor | None
) -> tuple[Tensor, Progress, Tensor | None]:
    """Load the models, and convert the arguments."""
    STORE.prepare(paint.models, paint.working_memory(size_of(pictures := from_image(image))))
    return pictures, host_progress(), None if original is None else from_image(original)
