"""The nodes that save a look and apply one."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from comfy_api.latest import io
from torch import Tensor, nn

from ..api.look_file import look_bytes, read_look
from ..api.looks import Look
from ..api.specs import PaintingSpec
from ..imaging.controls import Controls
from ..runtime.errors import InputError
from . import sockets
from .models import HostStore
from .output_folders import LOOKS
from .running import run
from .sockets import CATEGORY, CONTROLS, LOOK, MODELS, RARE, aliases, validation_result

WIRED = "(the wired look)"
OWN_SEED = -1


class SaveLook(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleSaveLook",
            display_name="Save Look",
            category=CATEGORY,
            description="Keep a look in one file, to repeat it on other photos or to share it.",
            search_aliases=aliases("preset", "export style", "recipe", "share"),
            is_output_node=True,
            inputs=[
                LOOK.Input("look", tooltip="The last output of the node that made your picture."),
                io.String.Input(
                    "name",
                    default="my look",
                    tooltip="The file appears in output/looks. A name that is taken gets a number.",
                ),
            ],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def validate_inputs(cls, name: str | None = None) -> bool | str:
        return name is None or validation_result(LOOKS.path, name=name)

    @classmethod
    def fingerprint_inputs(cls, **inputs: object) -> float:
        """It runs each time, since its file may have been moved away."""
        return time.time()

    @classmethod
    def execute(cls, look: Look, name: str) -> io.NodeOutput:
        return io.NodeOutput(ui=LOOKS.save(name, look_bytes(look), cls.hidden.unique_id))


def look_inputs() -> list[io.Input]:
    return [
        io.Combo.Input(
            "name",
            options=[WIRED, *LOOKS.names()],
            tooltip="A file in output/looks: upload or drop one. It takes the wired look's place.",
        ),
        LOOK.Input("look", optional=True, lazy=True, tooltip="From a stylizing node, for no file."),
    ]


class LookFile:
    """What the nodes with `look_inputs` share."""

    @staticmethod
    def validate_name(name: str | None, wired: bool) -> bool | str:
        return validation_result(partial(_file, wired=wired), name=name)

    @classmethod
    def fingerprint_inputs(cls, name: str | None = None, **others: object) -> int:
        return LOOKS.path(name).stat().st_mtime_ns if name and name != WIRED else 0

    @classmethod
    def check_lazy_status(cls, name: str, look: object = "unwired", **others: object) -> list[str]:
        """The nodes behind the wire need not run for a file."""
        return ["look"] if name == WIRED and look is None else []

    @staticmethod
    def chosen(name: str, look: Look | None) -> Look | None:
        return read_look(path) if (path := _file(name, wired=True)) else look


class ApplyLook(LookFile, io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        own = "Only for a look that was made with a file of your own, since renamed."
        return io.Schema(
            node_id="GeoStyleApplyLook",
            display_name="Apply Look",
            category=CATEGORY,
            description="Paint a photo, a set or a clip with a saved look. It needs no painting.",
            search_aliases=aliases("load look", "preset", "restyle", "repeat style", "series"),
            inputs=[
                sockets.image_input(),
                *look_inputs(),
                CONTROLS.Input(
                    "controls",
                    optional=True,
                    tooltip="This photo's masks. A setting off its default replaces the look's.",
                ),
                io.Boolean.Input(
                    "any_models",
                    default=False,
                    tooltip="Go on with other weights than the look's, and get another picture.",
                    **RARE,
                ),
                *(kind.Input(role, optional=True, tooltip=own) for role, kind in MODELS.items()),
                io.Boolean.Input(
                    "all_controls",
                    default=False,
                    tooltip="A setting at its default in controls replaces the look's too.",
                    **RARE,
                ),
                sockets.widget(
                    PaintingSpec,
                    "seed",
                    default=OWN_SEED,
                    min=OWN_SEED,
                    tooltip=f"Another seed gives another version. {OWN_SEED} keeps the look's.",
                    **RARE,
                ),
            ],
            outputs=[io.Image.Output(), sockets.look_output()],
        )

    @classmethod
    def validate_inputs(cls, name: str | None = None, look: str | None = "unwired") -> bool | str:
        """What comes by wire is None here, and is checked when the node runs."""
        return cls.validate_name(name, wired=look is None)

    @classmethod
    def execute(
        cls,
        image: Tensor,
        name: str,
        look: Look | None = None,
        controls: Controls = Controls(),
        any_models: bool = False,
        all_controls: bool = False,
        seed: int = OWN_SEED,
        **wired: nn.Module,
    ) -> io.NodeOutput:
        _file(name, wired=look is not None)
        look = cls.chosen(name, look)
        assert look is not None
        look = look if seed == OWN_SEED else look.with_settings(seed=seed)
        controls = replace(controls) if all_controls else controls  # which sets every field
        paint = look.build(HostStore(given=wired, any_models=any_models), controls)
        return io.NodeOutput(*run(paint, image))


def _file(name: str, wired: bool) -> Path | None:
    if name == WIRED and not wired:
        raise InputError("choose a file as name, or upload one, or wire look")
    if name != WIRED and not LOOKS.path(name).is_file():
        raise InputError(f"there is no {name} in ComfyUI's output/looks: upload it")
    return None if name == WIRED else LOOKS.path(name)
