"""The pack's socket types, and the conversions at its border."""

from comfy_api.latest import io
from torch import Tensor

CATEGORY = "Geodesic Style"
WINDOWS = io.Custom("GEOSTYLE_WINDOWS")
GUIDANCE = io.Custom("GEOSTYLE_GUIDANCE")
CLIP = io.Custom("GEOSTYLE_CLIP")
VGG = io.Custom("GEOSTYLE_VGG")
PRIOR = io.Custom("GEOSTYLE_PRIOR")


def from_image(image: Tensor) -> Tensor:
    """ComfyUI's [B, H, W, C] -> the library's [B, C, H, W]."""
    return image.movedim(-1, 1)


def to_image(pictures: Tensor) -> Tensor:
    return pictures.movedim(1, -1).contiguous().cpu()


def clip_input() -> io.Input:
    return CLIP.Input("clip", optional=True, tooltip="From Load Style CLIP. Unwired: ViT-B-32.")


def prompt_input() -> io.Input:
    return io.String.Input(
        "prompt",
        default="a watercolor painting",
        multiline=True,
        tooltip="The style, in a few English words. Name a medium or a manner, not the subject.",
    )
