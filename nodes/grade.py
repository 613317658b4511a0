"""The node that gives a picture a palette, and no strokes."""

import time
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..api.specs import GradeSpec
from ..fagstyle.guidance import Prompt
from ..fagstyle.prompts import check_prompts
from ..grading.cube import cube_of
from ..imaging.controls import Controls
from ..imaging.references import Style
from . import sockets
from .models import STORE
from .output_folders import LUTS
from .running import run
from .sockets import CATEGORY, STYLE, aliases, as_style, from_image, validation_result


class StyleGrade(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleGrade",
            display_name="Style Grade (LUT)",
            category=CATEGORY,
            description="Give a photo the colours of a painting or of a few words. It stays sharp.",
            search_aliases=aliases("color grade", "colour match", "palette", "LUT", "cube"),
            is_output_node=True,
            inputs=[
                sockets.image_input(),
                io.MultiType.Input(
                    "style",
                    types=[STYLE, io.Image],
                    optional=True,
                    tooltip="The painting whose colours to take. Style Reference mixes several.",
                ),
                io.String.Input(
                    "prompt",
                    default="",
                    dynamic_prompts=True,
                    tooltip="A mood such as 'golden hour', with the painting or in its place.",
                ),
                sockets.widget(GradeSpec, "strength"),
                sockets.controls_input(),
                io.String.Input(
                    "save_lut",
                    default="",
                    optional=True,
                    tooltip="With a name here, a .cube for video editors appears in output/luts.",
                ),
                sockets.model_input("clip"),
            ],
            outputs=[io.Image.Output(), sockets.look_output()],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def validate_inputs(cls, prompt: str | None = None, save_lut: str | None = None) -> bool | str:
        return validation_result(_check, prompt=prompt, save_lut=save_lut)

    @classmethod
    def fingerprint_inputs(cls, save_lut: str | None = "", **others: object) -> float:
        """It runs each time that it saves, since the file may have been moved away."""
        return time.time() if save_lut != "" else 0

    @classmethod
    def execute(
        cls,
        image: Tensor,
        prompt: str,
        style: Style | Tensor = (),
        save_lut: str = "",
        controls: Controls = Controls(),
        **settings: Any,
    ) -> io.NodeOutput:
        _check(prompt, save_lut)
        prompts = [Prompt(prompt)] if prompt.strip() else []
        paint = GradeSpec(style=as_style(style), prompt=prompts, **settings).build(STORE, controls)
        result, look = run(paint, image)
        if not save_lut.strip():
            return io.NodeOutput(result, look)
        saved = LUTS.save(save_lut, cube_of(paint, from_image(image)), cls.hidden.unique_id)
        return io.NodeOutput(result, look, ui=saved)


def _check(prompt: str = "", save_lut: str = "") -> None:
    if prompt.strip():
        check_prompts(prompt)
    if save_lut.strip():
        LUTS.path(save_lut)
