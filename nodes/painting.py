"""Nodes that restyle a picture from a reference painting."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..api.pipelines import from_draft, from_painting
from ..backbones.dino import Dino
from ..backbones.vgg import Vgg
from ..imaging.references import MAX_SCALE, MAX_WEIGHT, MIN_SCALE, Reference, Style
from ..scin_transfer.network.scin import Scin
from ..scin_transfer.postprocess.semantic_colour import MATCH
from ..scin_transfer.refine import MAX_CONTENT, MAX_EFFORT
from ..scin_transfer.stylize import MAX_STRENGTH
from . import models, sockets
from .looks import look_output, painted, refined
from .sockets import CATEGORY, RARE, SCIN, STYLE, VGG, aliases, amount, as_style, from_image

EFFORT = "Higher gives crisper brushwork and a clearer subject, and takes longer."
CONTENT = "Higher keeps more of the photo's detail; lower paints more freely."


def _match_seed_and_dino() -> list[io.Input]:
    like = "Higher gives sky the painting's sky, and foliage its foliage. 0 goes by colour alone."
    return [
        amount("match", 0, 1, like, MATCH, optional=True),
        sockets.fixed_seed_input("Another seed gives another version."),
        sockets.dino_input(),
    ]


class StyleReference(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleReference",
            display_name="Style Reference",
            category=CATEGORY,
            description="A painting as a style. Chain several to mix them, or to fill regions.",
            search_aliases=aliases("painting", "mix styles", "blend", "region"),
            inputs=[
                io.Image.Input("picture", tooltip="Any size. Transparent parts are ignored."),
                amount("weight", 0, MAX_WEIGHT, "Higher shows more of this painting in a mix."),
                amount(
                    "scale", MIN_SCALE, MAX_SCALE, "Higher makes this painting's strokes larger."
                ),
                sockets.region_input("Where this reference applies."),
                STYLE.Input("style", optional=True, tooltip="Other references, in any order."),
            ],
            outputs=[STYLE.Output(display_name="style")],
        )

    @classmethod
    def execute(cls, picture: Tensor, style: Style = (), **settings: Any) -> io.NodeOutput:
        return io.NodeOutput((*style, Reference(from_image(picture), **settings)))


class SCINStylizer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleSCINStylizer",
            display_name="SCIN Transformer Stylizer",
            category=CATEGORY,
            description="Restyle a picture from a painting: in seconds, or with its brushwork.",
            search_aliases=aliases(
                "style transfer", "restyle", "painting", "brush strokes", "reference", "AdaIN"
            ),
            inputs=[
                sockets.image_input(),
                sockets.style_input(),
                amount(
                    "strength",
                    0,
                    MAX_STRENGTH,
                    "Higher looks more like the painting. 0 returns the photo.",
                ),
                SCIN.Input("model", optional=True, tooltip="Unwired: the starter, which ships."),
                sockets.controls_input(),
                io.Boolean.Input(
                    "refine",
                    default=False,
                    optional=True,
                    tooltip="Go on to the painter's own strokes. Much slower.",
                ),
                amount("effort", 0, MAX_EFFORT, f"With refine. {EFFORT}", **RARE),
                amount("content", 0, MAX_CONTENT, f"With refine. {CONTENT}", **RARE),
                VGG.Input(
                    "vgg", optional=True, tooltip="Unwired: the one the model was trained with."
                ),
                *_match_seed_and_dino(),
            ],
            outputs=[io.Image.Output(), look_output()],
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        style: Style | Tensor,
        model: Scin | None = None,
        vgg: Vgg | None = None,
        dino: Dino | None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        model = model or models.get_scin()
        vgg = vgg or models.get_vgg(model.backbone)
        paint = from_painting(
            as_style(style), model=model, vgg=vgg, dino=dino or models.get_dino(), **settings
        )
        return io.NodeOutput(*painted(paint, image))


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
                amount("effort", 0, MAX_EFFORT, f"{EFFORT} 0 returns the draft."),
                amount("content", 0, MAX_CONTENT, CONTENT),
                sockets.vgg_input(),
                sockets.controls_input(),
                *_match_seed_and_dino(),
            ],
            outputs=[io.Image.Output(), look_output()],
        )

    @classmethod
    def execute(
        cls,
        draft: Tensor,
        original: Tensor,
        style: Style | Tensor,
        vgg: Vgg | None = None,
        dino: Dino | None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        vgg, dino = vgg or models.get_vgg(), dino or models.get_dino()
        paint = from_draft(as_style(style), vgg=vgg, dino=dino, **settings)
        return io.NodeOutput(*refined(paint, draft, original))
