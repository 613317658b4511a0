"""The node whose one wire sets every stylizing node."""

import math
import re
from typing import Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..imaging.controls import Controls
from ..imaging.masks import as_masks, frame_count
from ..imaging.sizes import resize, size_of
from ..runtime.errors import InputError
from ..runtime.settings import changed_values
from .sockets import CATEGORY, CONTROLS, RARE, aliases, from_image, from_mask, widgets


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
                *widgets(Controls, "keep_colours", "stroke_size", "frames"),
                _mask_input("mask", "White is restyled, and black keeps its exact pixels."),
                *widgets(Controls, "likeness", "faces", optional=True),
                _mask_input("likeness_mask", "White follows the photo closely: hands, lettering."),
                *widgets(Controls, "seamless", "key_every", optional=True),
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
                _mask_input(
                    "protect", "White keeps its exact pixels: paint it in the mask editor."
                ),
                io.Image.Input(
                    "onto",
                    optional=True,
                    tooltip="An approved result: only the place of mask is repainted in it.",
                ),
            ],
            outputs=[CONTROLS.Output(display_name="controls")],
        )

    @classmethod
    def execute(
        cls,
        mask: Tensor | None = None,
        protect: Tensor | None = None,
        likeness_mask: Tensor | None = None,
        keyframes: Tensor | None = None,
        key_numbers: str = "0",
        onto: Tensor | None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        keys = {} if keyframes is None else _numbered(from_image(keyframes), key_numbers)
        masks = {
            "mask": _subtract(from_mask(mask), protect),
            "likeness_mask": from_mask(likeness_mask),
            "onto": None if onto is None else from_image(onto),
        }
        # A widget always has a value, so only one that is off its default counts as set.
        controls = Controls(**changed_values(Controls(**settings)))
        return io.NodeOutput(controls.changed(keyframes=keys, **masks))


def _mask_input(name: str, tooltip: str) -> io.Input:
    return io.Mask.Input(name, optional=True, tooltip=tooltip)


def _subtract(mask: Tensor | None, protect: Tensor | None) -> Tensor | None:
    """Take `protect` out of `mask`, at the larger one's size."""
    mask, protect = as_masks(mask), as_masks(protect)
    if protect is None or not protect.any():
        return mask
    mask = torch.ones(1, 1, 1, 1) if mask is None else mask
    frame_count([("masks", mask), ("protect masks", protect)])
    size = max(size_of(mask), size_of(protect), key=math.prod)
    mask, protect = (resize(x.float().cpu(), size, "bilinear").clamp(0, 1) for x in (mask, protect))
    return mask * (1 - protect)


def _numbered(pictures: Tensor, numbers: str) -> dict[int, Tensor]:
    words, count = re.split(r"[\s,]+", numbers.strip(", ")), len(pictures)
    if not (all(map(str.isdecimal, words)) and len({*map(int, words)}) == len(words) == count):
        raise InputError(
            f"key_numbers needs a frame for each of {count} keyframes, not {numbers!r}"
        )
    return dict(zip(map(int, words), pictures.split(1), strict=True))
