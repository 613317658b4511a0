"""Nodes that add one loss to a guidance chain."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..backbones.clip import Clip
from ..backbones.vgg import Vgg
from ..fagstyle.guidance import Guidance
from ..fagstyle.losses.base import MAX_WEIGHT, Loss
from ..fagstyle.losses.content import ContentLoss
from ..fagstyle.losses.reference import ReferenceLoss
from ..fagstyle.losses.self_correlation import DETAILS, SelfCorrelationLoss
from ..fagstyle.losses.style import StyleLoss
from ..fagstyle.prompts import SOURCE_PROMPT, check_prompts
from ..fagstyle.windows import Windows
from ..imaging.references import Style
from . import models, sockets
from .sockets import CATEGORY, GUIDANCE, WINDOWS, aliases, validation_result


def _weight(name: str, meaning: str) -> io.Input:
    return sockets.amount(name, 0, MAX_WEIGHT, f"{meaning} 1 is usual, and 0 is off.")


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
            io.String.Input(
                "source_prompt",
                default=SOURCE_PROMPT,
                advanced=True,
                tooltip="What the picture is now. Change it if that is no photo.",
            ),
            _weight("match", "Higher makes every part look more like the prompt."),
            _weight(
                "direction",
                "Higher changes the medium more, and keeps stray faces and lettering out.",
            ),
            sockets.amount(
                "palette",
                0,
                1,
                "Higher takes more of the prompt's colours; 0 starts from the photo's.",
            ),
            sockets.clip_input(),
            sockets.region_input("Where this style applies."),
            sockets.negative_input(),
        ]
        return _schema(
            "GeoStyleFAGSLoss",
            StyleLoss,
            "Pull the picture towards a style.",
            inputs,
            "prompt",
            "mix prompts",
        )

    @classmethod
    def validate_inputs(
        cls,
        prompt: str | None = None,
        source_prompt: str | None = None,
        negative: str | None = None,
    ) -> bool | str:
        """A source prompt that comes by wire may be anything, so it must equal no prompt."""
        return validation_result(
            check_prompts, prompt=prompt, source_prompt=source_prompt or "", negative=negative
        )

    @classmethod
    def execute(
        cls,
        windows: Windows,
        prompt: str,
        source_prompt: str,
        match: float,
        direction: float,
        palette: float,
        guidance: Guidance = Guidance(),
        clip: Clip | None = None,
        region: Tensor | None = None,
        negative: str = "",
    ) -> io.NodeOutput:
        check_prompts(prompt, source_prompt, negative)
        clip = clip or models.get_clip()
        loss = StyleLoss(clip, prompt, windows, source_prompt, match, direction, palette, negative)
        return io.NodeOutput(guidance.plus(loss, region))


class PreShapeLoss(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            _weight("weight", "Higher keeps the photo's shapes clearer under the paint."),
            io.Combo.Input(
                "detail",
                options=list(DETAILS),
                default=SelfCorrelationLoss.detail,
                tooltip="Fine holds small shapes too; coarse holds only the large ones.",
            ),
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
        return io.NodeOutput(guidance.plus(SelfCorrelationLoss(**settings), region))


class ContentLossNode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        inputs = [
            _weight("zecon_weight", "Higher keeps each thing more recognisable."),
            _weight("vgg_weight", "Higher keeps more edges and small shapes."),
            _weight("pixel_weight", "Higher keeps more of the photo's tones and colours."),
            sockets.vgg_input(),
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
        vgg = (vgg or models.get_vgg()) if weights["vgg_weight"] else None
        return io.NodeOutput(guidance.plus(ContentLoss(vgg, **weights), region))


class ReferenceLossNode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        weight = _weight("weight", "Higher shows more of the painting's colours and marks.")
        inputs = [sockets.style_input(), weight, sockets.vgg_input()]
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
        vgg = vgg or models.get_vgg()
        return io.NodeOutput(guidance.plus_style(sockets.as_style(style), vgg, weight))
