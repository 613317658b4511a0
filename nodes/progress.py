"""ComfyUI's progress bar, previews and cancelling, as the library's one callback."""

import comfy.model_management
import comfy.utils
from comfy.cli_args import LatentPreviewMethod, args
from torch import Tensor

from ..imaging.files import to_pil
from ..imaging.sizes import resize, scale_size, size_of
from ..runtime.progress import Downloading, Progress

PREVIEW_SIDE = 512


def host_progress(previews: bool = True) -> Progress:
    """A node that shows a picture of its own wants no `previews`, which would cover it."""
    bar = comfy.utils.ProgressBar(1)

    def progress(done: int, total: int, preview: Tensor) -> None:
        comfy.model_management.throw_exception_if_processing_interrupted()
        shown = None
        if previews and args.preview_method != LatentPreviewMethod.NoPreviews:
            size = scale_size(size_of(preview), min(1, PREVIEW_SIDE / max(size_of(preview))))
            shown = "JPEG", to_pil(resize(preview, size)), PREVIEW_SIDE
        bar.update_absolute(done, total, shown)

    return progress


def host_downloading() -> Downloading:
    bar = comfy.utils.ProgressBar(1)

    def progress(done: int, total: int) -> None:
        comfy.model_management.throw_exception_if_processing_interrupted()
        bar.update_absolute(done, total)

    return progress
