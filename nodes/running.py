"""Running a pipeline under ComfyUI's memory manager and progress bar."""

from torch import Tensor

from ..api.looks import Look
from ..imaging.sizes import size_of
from ..pipeline.core import Pipeline
from .models import STORE
from .progress import host_progress
from .sockets import from_image, to_image


def run(paint: Pipeline, image: Tensor, original: Tensor | None = None) -> tuple[Tensor, Look]:
    """Return the painted image, and the look that repeats it."""
    pictures, originals = from_image(image), None if original is None else from_image(original)
    STORE.prepare(paint.models, paint.working_memory(size_of(pictures)))
    if paint.controls.frames == "series":
        paint = paint.fit_series(pictures, host_progress(), originals)
    return to_image(paint(pictures, host_progress(), originals)), Look.of(paint)
