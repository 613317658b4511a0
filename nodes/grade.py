"""The node that gives a picture a palette, and no strokes."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..api import from_palette
from ..backbones.clip import Clip
from ..fagstyle.prompts import check_prompts
from ..grading.cube import cube_of
from ..imaging.references import Style
from ..scin_transfer.stylize import MAX_STRENGTH
from . import models, sockets
from .looks import look_output, painted
from .output_folders import LUTS
from .sockets import CATEGORY, STYLE, aliases, amount, as_style, from_image, validation_result


class StyleGrade(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleGrade",
            display_name="Style Grade",
            category=CATEGORY,
            description="Give a photo the colours of a painting or of a few words. It stays sharp.",
            search_aliases=aliases("color grade", "colour match", "palette", "LUT", "cube"),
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
                amount("strength", 0, MAX_STRENGTH, "Higher goes further. 0 returns the photo."),
                sockets.controls_input(),
                io.String.Input(
                    "save_lut",
                    default="",
                    optional=True,
                    tooltip="With a name here, a .cube for video editors appears in output/luts.",
                ),
                sockets.clip_input(),
            ],
            outputs=[io.Image.Output(), look_output()],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def validate_inputs(cls, prompt: str | None = None, save_lut: str | None = None) -> bool | str:
        return validation_result(_check, prompt=prompt, save_lut=save_lut)

    @classmethod
    def execute(
        cls,
        image: Tensor,
        prompt: str,
        style: Style | Tensor = (),
        save_lut: str = "",
        clip: Clip | None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        _check(prompt, save_lut)
        if prompt.strip():
            settings |= {"prompt": prompt, "clip": clip or models.get_clip()}
        paint = from_palette(as_style(style), **settings)
        result, look = painted(paint, image)
        if not save_lut.strip():
            return io.NodeOutput(result, look)
        saved = LUTS.save(save_lut, cube_of(paint, from_image(image)), cls.hidden.unique_id)
        return io.NodeOutput(result, look, ui=saved)


def _check(prompt: str = "", save_lut: str = "") -> None:
    if prompt.strip():
        check_prompts(prompt)
    if save_lut.strip():
        LUTS.path(save_lut)
