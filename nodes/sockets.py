"""The pack's sockets and widgets, and the conversions at its border."""

import logging
from collections.abc import Callable
from typing import Any

import comfy.model_management
from comfy_api.latest import io
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from ..api.specs import ROLES
from ..imaging.references import Reference, Style
from ..runtime.errors import InputError
from ..runtime.settings import settings_of

log = logging.getLogger(__name__)
CATEGORY = "Geodesic Style"
WINDOWS, GUIDANCE = io.Custom("GEOSTYLE_WINDOWS"), io.Custom("GEOSTYLE_GUIDANCE")
STYLE, CONTROLS = io.Custom("GEOSTYLE_STYLE"), io.Custom("GEOSTYLE_CONTROLS")
LOOK = io.Custom("GEOSTYLE_LOOK")
MODELS = {name: io.Custom(f"GEOSTYLE_{role.title.upper()}") for name, role in ROLES.items()}
RARE: dict[str, Any] = {"optional": True, "advanced": True}
NO_MASK = 64, 64  # the size of the zeros that Load Image gives for a picture without transparency
_encodings = WeakIdKeyDictionary()


def from_image(image: Tensor) -> Tensor:
    """Convert ComfyUI's [B, H, W, C] to the library's [B, C, H, W]."""
    return image.movedim(-1, 1)


def to_image(pictures: Tensor) -> Tensor:
    return pictures.movedim(1, -1).contiguous().to(comfy.model_management.intermediate_device())


def from_mask(mask: Tensor | None) -> Tensor | None:
    """Turn Load Image's way of saying that there is no mask into the library's."""
    if mask is None or mask.shape[-2:] != NO_MASK or mask.any():
        return mask
    log.info("An empty 64x64 mask is Load Image's way to say that there is none: ignoring it")
    return None


def as_style(style: Style | Tensor) -> Style:
    return [as_reference(style)] if isinstance(style, Tensor) else style


def as_reference(image: Tensor, **settings: Any) -> Reference:
    """Its encodings last as long as ComfyUI keeps `image`, so that another run reuses them."""
    return Reference(from_image(image), **settings).remembering(_encodings.setdefault(image, {}))


def aliases(*words: str) -> list[str]:
    """The editor's search reads these and a node's name, but not its category."""
    return [*words, "geodesic style"]


def validation_result(check: Callable[..., object], **inputs: Any) -> bool | str:
    """Run `check` for `validate_inputs`. A wired input is None then, and waits for the run.

    ComfyUI blames all of `inputs`, so they are added one by one, and the first to fail is named.
    """
    known: dict[str, Any] = {}
    for name, value in inputs.items():
        try:
            if value is not None:
                check(**(known := known | {name: value}))
        except InputError as error:
            return f"{name}: {error}"
    return True


def widget(owner: type, name: str, renamed: str = "", **more: Any) -> io.Input:
    """Make the widget of a setting of `owner`. `more` overrides its declaration."""
    declared = settings_of(owner)[name]
    options = {"default": declared.default, "tooltip": declared.help}
    options |= {"advanced": declared.advanced or None}
    if declared.limits:
        step = declared.step or (0.05 if declared.kind is float else None)
        options |= {"min": declared.limits[0], "max": declared.limits[1], "step": step}
    if declared.choices:
        if declared.default == declared.choices[0]:  # as a list's default is anyway
            del options["default"]
        return io.Combo.Input(renamed or name, list(declared.choices), **options | more)
    if name == "seed":  # it stays as it is, also in a workflow that was saved without it
        options["control_after_generate"] = io.ControlAfterGenerate.fixed
    kind = {bool: io.Boolean, int: io.Int, float: io.Float, str: io.String}[declared.kind]
    return kind.Input(renamed or name, **options | more)


def widgets(owner: type, *names: str, **more: Any) -> list[io.Input]:
    """Saved workflows hold values by position, so a new name goes last."""
    return [widget(owner, name, **more) for name in names]


def model_input(name: str, default: str = "") -> io.Input:
    tooltip = f"From its loader node. Unwired: {default or ROLES[name].default}."
    return MODELS[name].Input(name, optional=True, tooltip=tooltip)


def look_output() -> io.Output:
    return LOOK.Output(display_name="look", tooltip="All but the photo: for Save Look or Refine.")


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


def prompt_input() -> io.Input:
    return io.String.Input(
        "prompt",
        default="a watercolor painting",
        multiline=True,
        dynamic_prompts=True,
        tooltip="The style, in a few English words: a medium or a manner, not the subject. "
        "(gouache:1.4) stresses a word, and {oil|ink} picks one for each run.",
    )
