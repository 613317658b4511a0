"""Nodes that add one loss to a guidance chain."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..backbones.clip import Clip
from ..backbones.store import CLIP, VGG
from ..backbones.vgg import Vgg
from ..fagstyle.guidance import Guidance
from ..fagstyle.losses.base import Loss
from ..fagstyle.losses.content import ContentLoss
from ..fagstyle.losses.reference import ReferenceLoss
from ..fagstyle.losses.self_correlation import SelfCorrelationLoss
from ..fagstyle.losses.style import StyleLoss
from ..fagstyle.prompts import check_prompts
from ..imaging.references import Style
from . import sockets
from .models import STORE
from .sockets import (
    CATEGORY,
    GUIDANCE,
    WINDOWS,
    aliases,
    from_mask,
    validation_result,
    widget,
    widgets,
)


def _schema(
    node_id: str, loss: type[Loss], description: str, inputs: list[io.Input], *words: str
) -> io.Schema:
    chain = GUIDANCE.Input("guidance", optional=True, tooltip="Other losses, in any order.")
    return io.Schema(
        node_id=node_id,
        display_name=loss.title,
        category=CATEGORY,
        description=description,
        search_aliases=aliases(*words),
        inputs=[chain, *inputs],
        outputs=[GUIDANCE.Output(display_name="guidance")],
    )


class FAGSLoss(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            WINDOWS.Input("windows", tooltip="From SWC Crop or the Geodesic Surface Augmenter."),
            sockets.prompt_input(),
            widget(StyleLoss, "source_prompt"),
            widget(StyleLoss, "match_weight", "match"),
            widget(StyleLoss, "direction_weight", "direction"),
            widget(StyleLoss, "palette"),
            sockets.model_input("clip"),
            sockets.region_input("Where this style applies."),
            widget(StyleLoss, "negative", optional=True, dynamic_prompts=True),
        ]
        description = "Pull the picture towards a style."
        return _schema("GeoStyleFAGSLoss", StyleLoss, description, inputs, "prompt", "mix prompts")

    @classmethod
    def validate_inputs(
        cls,
        prompt: str | None = None,
        source_prompt: str | None = None,
        negative: str | None = None,
    ) -> bool | str:
        """A source prompt that comes by wire may be anything, so it must equal no prompt."""
        return validation_result(
            check_prompts, source_prompt=source_prompt or "", prompt=prompt, negative=negative
        )

    @classmethod
    def execute(
        cls,
        match: float,
        direction: float,
        guidance: Guidance = Guidance(),
        clip: Clip | None = None,
        region: Tensor | None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        check_prompts(settings["prompt"], settings["source_prompt"], settings.get("negative", ""))
        settings |= {"match_weight": match, "direction_weight": direction}
        return io.NodeOutput(
            guidance.plus(StyleLoss(STORE.get(CLIP, clip), **settings), from_mask(region))
        )


class PreShapeLoss(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            *widgets(SelfCorrelationLoss, "weight", "detail"),
            sockets.region_input("Where the layout is held."),
        ]
        description = "Hold the photo's layout, and leave colour and texture free."
        return _schema(
            "GeoStylePreShapeLoss", SelfCorrelationLoss, description, inputs, "keep layout"
        )

    @classmethod
    def execute(
        cls, guidance: Guidance = Guidance(), region: Tensor | None = None, **settings: Any
    ) -> io.NodeOutput:
        return io.NodeOutput(guidance.plus(SelfCorrelationLoss(**settings), from_mask(region)))


class ContentLossNode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            *widgets(ContentLoss, "zecon_weight", "vgg_weight", "pixel_weight"),
            sockets.model_input("vgg"),
            sockets.region_input("Where the source is held."),
        ]
        description = "Keep the result close to the source."
        return _schema("GeoStyleContentLoss", ContentLoss, description, inputs, "keep detail")

    @classmethod
    def execute(
        cls,
        guidance: Guidance = Guidance(),
        vgg: Vgg | None = None,
        region: Tensor | None = None,
        **weights: float,
    ) -> io.NodeOutput:
        vgg = STORE.get(VGG, vgg) if weights["vgg_weight"] else None
        return io.NodeOutput(guidance.plus(ContentLoss(vgg, **weights), from_mask(region)))


class ReferenceLossNode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            sockets.style_input(),
            widget(ReferenceLoss, "weight"),
            sockets.model_input("vgg"),
        ]
        description = "Pull the picture towards a painting, together with words or alone."
        return _schema(
            "GeoStyleReferenceLoss", ReferenceLoss, description, inputs, "painting", "mix"
        )

    @classmethod
    def execute(
        cls,
        style: Style | Tensor,
        weight: float,
        guidance: Guidance = Guidance(),
        vgg: Vgg | None = None,
    ) -> io.NodeOutput:
        vgg = STORE.get(VGG, vgg)
        return io.NodeOutput(guidance.plus_style(sockets.as_style(style), vgg, weight))
