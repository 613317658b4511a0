"""Nodes that restyle a picture from a reference painting."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..api.looks import Look, refine_draft
from ..api.specs import PaintingSpec, RefineSpec
from ..imaging.controls import Controls
from ..imaging.references import Reference, Style
from . import sockets
from .models import STORE
from .running import run
from .sockets import (
    CATEGORY,
    LOOK,
    RARE,
    STYLE,
    aliases,
    as_style,
    from_image,
    model_input,
    widgets,
)


class StyleReference(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleReference",
            display_name="Style Reference (painting)",
            category=CATEGORY,
            description="A painting as a style. Chain several to mix them, or to fill regions.",
            search_aliases=aliases("painting", "mix styles", "blend", "region"),
            inputs=[
                io.Image.Input("picture", tooltip="Any size. Transparent parts are ignored."),
                *widgets(Reference, "weight", "scale"),
                sockets.region_input("Where this reference applies."),
                STYLE.Input("style", optional=True, tooltip="Other references, in any order."),
            ],
            outputs=[STYLE.Output(display_name="style")],
        )

    @classmethod
    def execute(
        cls, picture: Tensor, style: Style = (), region: Tensor | None = None, **settings: Any
    ) -> io.NodeOutput:
        reference = sockets.as_reference(picture, region=sockets.from_mask(region), **settings)
        return io.NodeOutput((*style, reference))


class SCINStylizer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleSCINStylizer",
            display_name="SCIN Transformer Stylizer (restyle, painting)",
            category=CATEGORY,
            description="Restyle a picture from a painting: in seconds, or refined.",
            search_aliases=aliases(
                "style transfer", "restyle", "painting", "brush strokes", "reference", "AdaIN"
            ),
            inputs=[
                sockets.image_input(),
                sockets.style_input(),
                *widgets(PaintingSpec, "strength"),
                model_input("model"),
                sockets.controls_input(),
                *widgets(PaintingSpec, "refine", optional=True),
                *widgets(PaintingSpec, "effort", "content", **RARE),
                model_input("vgg", "the one that the model was trained with"),
                *widgets(PaintingSpec, "match", "seed", optional=True),
                model_input("dino"),
                *widgets(PaintingSpec, "brushwork", "inks", optional=True),
            ],
            outputs=[io.Image.Output(), sockets.look_output()],
        )

    @classmethod
    def execute(
        cls, image: Tensor, style: Style | Tensor, controls: Controls = Controls(), **settings: Any
    ) -> io.NodeOutput:
        spec = PaintingSpec(style=as_style(style), **settings)
        return io.NodeOutput(*run(spec.build(STORE, controls), image))


class StyleRefine(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleRefine",
            display_name="Style Refine",
            category=CATEGORY,
            description="Work a stylized draft up into a painting, with the painter's own strokes.",
            search_aliases=aliases("brush strokes", "brushwork", "painting"),
            inputs=[
                io.Image.Input("draft", tooltip="From the SCIN Transformer Stylizer."),
                io.Image.Input("original", tooltip="The photo that the draft was made from."),
                sockets.style_input(),
                *widgets(RefineSpec, "effort", "content"),
                model_input("vgg"),
                sockets.controls_input(),
                *widgets(RefineSpec, "match", "seed", optional=True),
                model_input("dino"),
                LOOK.Input(
                    "look",
                    optional=True,
                    tooltip="From the node that made the draft. It gives the draft's strength and "
                    "mask, and Save Look needs it.",
                ),
            ],
            outputs=[io.Image.Output(), sockets.look_output()],
        )

    @classmethod
    def execute(
        cls,
        draft: Tensor,
        original: Tensor,
        style: Style | Tensor,
        controls: Controls = Controls(),
        look: Look | None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        spec = RefineSpec(style=as_style(style), **settings)
        paint, look = refine_draft(spec, STORE, controls, from_image(draft), look)
        return io.NodeOutput(run(paint, draft, original)[0], look)
