"""Nodes that start from the artist's own picture of a photo."""

from typing import Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..analogy.fit import fitter
from ..analogy.learning import fit_pairs, learn
from ..api.looks import Look
from ..api.specs import LearnedSpec
from ..backbones.store import DINO, ModelSource
from ..imaging.controls import Controls
from ..imaging.sizes import resize, size_of
from ..settings.analogy import Fitting, Learning
from . import sockets
from .models import STORE
from .progress import host_progress
from .running import paint_image
from .sockets import CATEGORY, LOOK, aliases, from_image, model_input, to_image, widgets

LEARNING_MEMORY = 500 * 2**20


class FitEdit(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleFit",
            display_name="Fit Edit",
            category=CATEGORY,
            description="Line an edited or hand-painted picture up with its photo, at full size.",
            search_aliases=aliases("align", "pixel shift", "unzoom", "register", "upscale edit"),
            inputs=[
                sockets.image_input(),
                io.Image.Input(
                    "edit",
                    optional=True,
                    tooltip="Your picture of the photo: it may be smaller, moved or cropped. "
                    "Unwired, frames are painted from the keyframes in controls.",
                ),
                *widgets(Fitting, "strength", "strokes", "seed"),
                sockets.controls_input(),
                model_input("dino"),
            ],
            outputs=[
                io.Image.Output(),
                io.Mask.Output(
                    display_name="doubt",
                    tooltip="White where the edit shows something else than the photo, or nothing.",
                ),
            ],
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        edit: Tensor | None = None,
        controls: Controls = Controls(),
        dino: ModelSource = None,
        **settings: Any,
    ) -> io.NodeOutput:
        doubts, edits = dict[int, Tensor](), None if edit is None else from_image(edit)
        paint = fitter(
            edits, STORE.get(DINO, dino), Fitting(**settings), controls, doubts.__setitem__
        )
        result, size = paint_image(paint, image), size_of(from_image(image))
        maps = (doubts.get(number, torch.zeros(1, 1, 1, 1)) for number in range(len(result)))
        masks = torch.cat([resize(x, size, "bilinear").clamp(0, 1) for x in maps])
        return io.NodeOutput(result, to_image(masks)[..., 0])


class LearnLook(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleLearn",
            display_name="Learn Look",
            category=CATEGORY,
            description="Learn from a photo and your picture of it, to paint others alike.",
            search_aliases=aliases("before and after", "by example", "train style", "EbSynth"),
            inputs=[
                io.Image.Input("before", tooltip="The photo, or a batch of them."),
                io.Image.Input(
                    "after", tooltip="Your picture of each. It may be moved or cropped."
                ),
                *widgets(Learning, "effort", "seed"),
                model_input("dino"),
            ],
            outputs=[LOOK.Output(display_name="look", tooltip="For Apply Look or Save Look.")],
        )

    @classmethod
    def execute(
        cls, before: Tensor, after: Tensor, dino: ModelSource = None, **settings: Any
    ) -> io.NodeOutput:
        learning, model = Learning(**settings), STORE.get(DINO, dino)
        pairs = fit_pairs(before.split(1), after.split(1), from_image)
        STORE.prepare([model], LEARNING_MEMORY)
        lesson = learn(pairs, model, learning, host_progress())
        return io.NodeOutput(Look([LearnedSpec(lesson=lesson, dino=model)]))
