"""ComfyUI's progress bar, previews and cancelling, as the library's one callback."""

import comfy.model_management
import comfy.utils
from torch import Tensor

from ..imaging.files import to_pil
from ..imaging.sizes import resize, scaled, size_of
from ..runtime.progress import Progress

PREVIEW_SIDE = 512


def host_progress() -> Progress:
    bar = comfy.utils.ProgressBar(1)

    def progress(done: int, total: int, preview: Tensor) -> None:
        comfy.model_management.throw_exception_if_processing_interrupted()
        size = scaled(size_of(preview), min(1, PREVIEW_SIDE / max(size_of(preview))))
        bar.update_absolute(done, total, ("JPEG", to_pil(resize(preview, size)), PREVIEW_SIDE))

    return progress
