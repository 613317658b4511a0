"""The node whose one wire sets every stylizing node."""

import re
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..imaging.controls import FRAMES, MAX_KEY_EVERY, MAX_STROKE, MIN_STROKE, Controls
from ..runtime.errors import InputError
from .sockets import CATEGORY, CONTROLS, RARE, amount, from_image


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
                    tooltip="Sequence is for video: strokes follow the motion. Series gives a set "
                    "of pictures one mapping of tone and colour.",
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
                io.Boolean.Input(
                    "seamless",
                    default=False,
                    optional=True,
                    tooltip="A texture that tiles still tiles.",
                ),
                io.Int.Input(
                    "key_every",
                    default=0,
                    min=0,
                    max=MAX_KEY_EVERY,
                    tooltip="In a sequence, paint every so many frames. 0 goes by the motion.",
                    **RARE,
                ),
                io.Image.Input(
                    "keyframes",
                    optional=True,
                    tooltip="Frames that you painted or retouched: each is kept, and spreads.",
                ),
                io.String.Input(
                    "key_numbers",
                    default="0",
                    tooltip="The frame that each of keyframes is, counted from 0: such as 0, 24.",
                    **RARE,
                ),
            ],
            outputs=[CONTROLS.Output(display_name="controls")],
        )

    @classmethod
    def execute(
        cls, keyframes: Tensor | None = None, key_numbers: str = "0", **settings: Any
    ) -> io.NodeOutput:
        keys = {} if keyframes is None else _numbered(from_image(keyframes), key_numbers)
        return io.NodeOutput(Controls(keyframes=keys, **settings))


def _numbered(pictures: Tensor, numbers: str) -> dict[int, Tensor]:
    words = re.split(r"[\s,]+", numbers.strip(", "))
    if not all(map(str.isdecimal, words)) or not len({*map(int, words)}) == len(words) == len(
        pictures
    ):
        raise InputError(
            f"key_numbers needs a frame for each of {len(pictures)} keyframes, not {numbers!r}"
        )
    return dict(zip(map(int, words), pictures.split(1), strict=True))
