"""The pack's socket types, and the conversions at its border."""

from collections.abc import Callable
from typing import Any

import comfy.model_management
from comfy_api.latest import io
from torch import Tensor

from ..backbones import clip
from ..imaging.references import Reference, Style
from ..runtime.errors import InputError
from ..runtime.seeds import MAX_SEED

CATEGORY = "Geodesic Style"
WINDOWS = io.Custom("GEOSTYLE_WINDOWS")
GUIDANCE = io.Custom("GEOSTYLE_GUIDANCE")
CLIP = io.Custom("GEOSTYLE_CLIP")
VGG = io.Custom("GEOSTYLE_VGG")
DINO = io.Custom("GEOSTYLE_DINO")
PRIOR = io.Custom("GEOSTYLE_PRIOR")
SCIN = io.Custom("GEOSTYLE_SCIN")
STYLE = io.Custom("GEOSTYLE_STYLE")
CONTROLS = io.Custom("GEOSTYLE_CONTROLS")
RARE: dict[str, Any] = {"optional": True, "advanced": True}


def from_image(image: Tensor) -> Tensor:
    """ComfyUI's [B, H, W, C] -> the library's [B, C, H, W]."""
    return image.movedim(-1, 1)


def to_image(pictures: Tensor) -> Tensor:
    return pictures.movedim(1, -1).contiguous().to(comfy.model_management.intermediate_device())


def as_style(style: Style | Tensor) -> Style:
    return [Reference(from_image(style))] if isinstance(style, Tensor) else style


def aliases(*words: str) -> list[str]:
    """The editor's search reads these and a node's name, but not its category."""
    return [*words, "geodesic style"]


def validation_result(check: Callable[..., object], **inputs: Any) -> bool | str:
    """For `validate_inputs`. An input that comes by wire is None then, and waits for the run."""
    try:
        check(**{name: value for name, value in inputs.items() if value is not None})
    except InputError as error:
        return str(error)
    return True


def amount(
    name: str, least: float, most: float, tooltip: str, default: float = 1.0, **more: Any
) -> io.Input:
    return io.Float.Input(
        name, default=default, min=least, max=most, step=0.05, tooltip=tooltip, **more
    )


def fixed_seed_input(tooltip: str) -> io.Input:
    """It stays as it is from run to run, also in a workflow that was saved without it."""
    fixed = io.ControlAfterGenerate.fixed
    return io.Int.Input(
        "seed",
        optional=True,
        default=0,
        min=0,
        max=MAX_SEED,
        control_after_generate=fixed,
        tooltip=tooltip,
    )


def image_input() -> io.Input:
    return io.Image.Input("image", tooltip="The photo, in any size. The result lines up with it.")


def style_input() -> io.Input:
    tooltip = "A painting, or Style Reference to mix several."
    return io.MultiType.Input("style", types=[STYLE, io.Image], tooltip=tooltip)


def controls_input() -> io.Input:
    tooltip = "From Style Controls: mask, likeness, colours, stroke size and video."
    return CONTROLS.Input("controls", optional=True, tooltip=tooltip)


def region_input(meaning: str) -> io.Input:
    return io.Mask.Input("region", optional=True, tooltip=f"{meaning} Unwired: everywhere.")


def negative_input() -> io.Input:
    tooltip = "A look to stay away from, such as 'blurry'. It may be empty."
    return io.String.Input(
        "negative", default="", optional=True, dynamic_prompts=True, tooltip=tooltip
    )


def vgg_input() -> io.Input:
    return VGG.Input("vgg", optional=True, tooltip="From Load Style VGG. Unwired: VGG-16.")


def dino_input() -> io.Input:
    return DINO.Input("dino", optional=True, tooltip="From Load Style DINO. Unwired: DINOv2-small.")


def clip_input(default: str = clip.DEFAULT) -> io.Input:
    return CLIP.Input("clip", optional=True, tooltip=f"From Load Style CLIP. Unwired: {default}.")


def prior_input() -> io.Input:
    return PRIOR.Input("prior", optional=True, tooltip="From Load Style Prior. Unwired: built-in.")


def prompt_input() -> io.Input:
    return io.String.Input(
        "prompt",
        default="a watercolor painting",
        multiline=True,
        dynamic_prompts=True,
        tooltip="The style, in a few English words: a medium or a manner, not the subject. "
        "(gouache:1.4) stresses a word, and {oil|ink} picks one for each run.",
    )
