"""The node whose one wire sets every stylizing node."""

import math
import re
from typing import Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..imaging.controls import FRAMES, MAX_KEY_EVERY, MAX_STROKE, MIN_STROKE, Controls
from ..imaging.masks import PLACEHOLDER, as_masks, frame_count
from ..imaging.sizes import resize, size_of
from ..runtime.errors import InputError
from .sockets import CATEGORY, CONTROLS, RARE, aliases, amount, from_image


class StyleControls(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleControls",
            display_name="Style Controls",
            category=CATEGORY,
            description="Colour, strokes, video, mask and likeness, for every node that stylizes.",
            search_aliases=aliases(
                "brush size", "protect", "keep colors", "likeness", "restyle video"
            ),
            inputs=[
                amount("keep_colours", 0, 1, "Higher keeps more of the photo's own colours.", 0),
                amount(
                    "stroke_size",
                    MIN_STROKE,
                    MAX_STROKE,
                    "Higher paints with a broader brush, and is faster.",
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
                    tooltip="Higher paints fewer frames afresh, and is faster. 0 goes by motion.",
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
                io.Mask.Input(
                    "protect",
                    optional=True,
                    tooltip="White keeps its exact pixels: wire what you paint in the mask editor.",
                ),
            ],
            outputs=[CONTROLS.Output(display_name="controls")],
        )

    @classmethod
    def execute(
        cls,
        mask: Tensor | None = None,
        protect: Tensor | None = None,
        keyframes: Tensor | None = None,
        key_numbers: str = "0",
        **settings: Any,
    ) -> io.NodeOutput:
        keys = {} if keyframes is None else _numbered(from_image(keyframes), key_numbers)
        return io.NodeOutput(Controls(mask=_without(mask, protect), keyframes=keys, **settings))


def _without(mask: Tensor | None, protect: Tensor | None) -> Tensor | None:
    """What is left of `mask`, at the larger one's size."""
    mask, protect = as_masks(mask), as_masks(protect)
    if protect is None or not protect.any():
        return mask
    if mask is None or (size_of(mask) == PLACEHOLDER and not mask.any()):
        mask = torch.ones(1, 1, 1, 1)
    frame_count([("masks", mask), ("protect masks", protect)])
    size = max(size_of(mask), size_of(protect), key=math.prod)
    mask, protect = (resize(x.float().cpu(), size, "bilinear").clamp(0, 1) for x in (mask, protect))
    left = mask * (1 - protect)
    return left if left.any() else left[..., :1, :1]  # which cannot be taken for the placeholder


def _numbered(pictures: Tensor, numbers: str) -> dict[int, Tensor]:
    words = re.split(r"[\s,]+", numbers.strip(", "))
    if not all(map(str.isdecimal, words)) or not len({*map(int, words)}) == len(words) == len(
        pictures
    ):
        raise InputError(
            f"key_numbers needs a frame for each of {len(pictures)} keyframes, not {numbers!r}"
        )
    return dict(zip(map(int, words), pictures.split(1), strict=True))
