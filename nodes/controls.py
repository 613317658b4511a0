"""The node whose one wire sets every stylizing node."""

from typing import Any

from comfy_api.latest import io

from ..imaging.controls import FRAMES, MAX_STROKE, MIN_STROKE, Controls
from .sockets import CATEGORY, CONTROLS, amount


class StyleControls(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleControls",
            display_name="Style Controls",
            category=CATEGORY,
            description="Colour, strokes, video, mask and likeness, for every node that stylizes.",
            inputs=[
                amount(
                    "keep_colours", 0, 1, "1 keeps the photo's colours; 0 takes the style's.", 0
                ),
                amount(
                    "stroke_size",
                    MIN_STROKE,
                    MAX_STROKE,
                    "Relative to the picture, at any resolution. Smaller strokes take longer.",
                ),
                io.Combo.Input(
                    "frames",
                    options=list(FRAMES),
                    tooltip="Choose sequence for video: strokes then follow the motion.",
                ),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="White is restyled, and black keeps its exact pixels.",
                ),
                amount(
                    "likeness",
                    0,
                    1,
                    "Higher follows the photo more closely; lower paints more freely.",
                    Controls.likeness,
                    optional=True,
                ),
                io.Boolean.Input(
                    "faces",
                    default=True,
                    optional=True,
                    tooltip="Keep people's and pets' faces recognisable.",
                ),
                io.Mask.Input(
                    "likeness_mask",
                    optional=True,
                    tooltip="White is painted, but follows the photo: hands, lettering, a product.",
                ),
            ],
            outputs=[CONTROLS.Output(display_name="controls")],
        )

    @classmethod
    def execute(cls, **settings: Any) -> io.NodeOutput:
        return io.NodeOutput(Controls(**settings))
