"""Nodes that restyle a picture from a reference painting."""

from comfy_api.latest import io
from torch import Tensor

from ..backbones.vgg import Vgg
from ..imaging.controls import Controls
from ..imaging.references import MAX_SCALE, MAX_WEIGHT, MIN_SCALE, Reference, Style
from ..imaging.scales import most_pixels
from ..imaging.sizes import size_of
from ..scin_transfer import refine, stylize
from ..scin_transfer.network import Scin
from . import models, sockets
from .progress import host_progress
from .sockets import CATEGORY, SCIN, STYLE, amount, as_style, from_image, to_image


class StyleReference(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleReference",
            display_name="Style Reference",
            category=CATEGORY,
            description="A painting as a style. Chain several to mix them, or to fill regions.",
            inputs=[
                io.Image.Input("picture", tooltip="Any size. Transparent parts are ignored."),
                amount("weight", 0, MAX_WEIGHT, "Its share, against the other references'."),
                amount(
                    "scale", MIN_SCALE, MAX_SCALE, "How large this painting's strokes come out."
                ),
                sockets.region_input("Where this reference applies."),
                STYLE.Input("style", optional=True, tooltip="Other references, in any order."),
            ],
            outputs=[STYLE.Output(display_name="style")],
        )

    @classmethod
    def execute(
        cls,
        picture: Tensor,
        weight: float,
        scale: float,
        region: Tensor | None = None,
        style: Style = (),
    ) -> io.NodeOutput:
        return io.NodeOutput((*style, Reference(from_image(picture), weight, scale, region)))


class SCINStylizer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleSCINStylizer",
            display_name="SCIN Transformer Stylizer",
            category=CATEGORY,
            description="Restyle a picture from a painting, in one pass of a network.",
            search_aliases=["style transfer", "reference", "AdaIN"],
            inputs=[
                sockets.image_input(),
                sockets.style_input(),
                amount("strength", 0, stylize.MAX_STRENGTH, "How far to go. 0 returns the input."),
                SCIN.Input("model", optional=True, tooltip="Unwired: the starter, which ships."),
                sockets.controls_input(),
            ],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        style: Style | Tensor,
        strength: float,
        model: Scin | None = None,
        controls: Controls = Controls(),
    ) -> io.NodeOutput:
        pictures, network = from_image(image), model or models.get_scin()
        vgg = models.get_vgg(network.backbone)
        paint = stylize.stylizer(as_style(style), network, vgg, strength, controls)
        pixels = most_pixels(size_of(pictures), controls.stroke_size)
        models.bring_to_device(paint.models, pixels * stylize.BYTES_PER_PIXEL)
        return io.NodeOutput(to_image(paint(pictures, host_progress())))


class StyleRefine(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleRefine",
            display_name="Style Refine",
            category=CATEGORY,
            description="Work a stylized draft up into a painting, with the painter's own strokes.",
            inputs=[
                io.Image.Input("draft", tooltip="From the SCIN Transformer Stylizer."),
                io.Image.Input("original", tooltip="The photo that the draft was made from."),
                sockets.style_input(),
                amount("effort", 0, refine.MAX_EFFORT, "Scales the time. 0 returns the draft."),
                amount("content", 0, refine.MAX_CONTENT, "How much of the photo to keep."),
                sockets.vgg_input(),
                sockets.controls_input(),
            ],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def execute(
        cls,
        draft: Tensor,
        original: Tensor,
        style: Style | Tensor,
        effort: float,
        content: float,
        vgg: Vgg | None = None,
        controls: Controls = Controls(),
    ) -> io.NodeOutput:
        drafts, vgg = from_image(draft), vgg or models.get_vgg()
        paint = refine.refiner(as_style(style), vgg, effort, content, controls)
        pixels = most_pixels(size_of(drafts), controls.stroke_size)
        models.bring_to_device(paint.models, pixels * refine.BYTES_PER_PIXEL)
        return io.NodeOutput(to_image(paint(drafts, host_progress(), from_image(original))))
