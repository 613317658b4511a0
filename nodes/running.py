"""A pipeline under ComfyUI's memory manager and progress bar."""

from torch import Tensor

from ..imaging.sizes import size_of
from ..pipeline.core import Pipeline
from . import models
from .progress import host_progress
from .sockets import from_image, to_image


def run(pipeline: Pipeline, image: Tensor, original: Tensor | None = None) -> Tensor:
    pictures, originals = from_image(image), None if original is None else from_image(original)
    models.bring_to_device(pipeline.models, pipeline.working_memory(size_of(pictures)))
    return to_image(pipeline(pictures, host_progress(), originals))
