"""Nodes that restyle a picture from words."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..api.specs import GuidedSpec, TextSpec
from ..fagstyle.guidance import Prompt
from ..fagstyle.objective import History
from ..fagstyle.prompts import check_prompts
from ..fagstyle.sampling import NEEDS_ADM, Sampling
from ..imaging.controls import Controls
from ..imaging.plots import line_panels
from . import sockets
from .models import STORE
from .running import run
from .sockets import CATEGORY, GUIDANCE, aliases, model_input, validation_result, widget, widgets


class TextStyleTransfer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleText",
            display_name="Text Style Transfer (restyle, words)",
            category=CATEGORY,
            description="Restyle a picture from a few words. Everything stays where it was.",
            search_aliases=aliases(
                "restyle", "painting from words", "brush", "prompt", "FAGStyle", "CLIP guidance"
            ),
            inputs=[
                sockets.image_input(),
                sockets.prompt_input(),
                widget(Sampling, "strength"),
                widget(Sampling, "seed", control_after_generate=True),
                sockets.controls_input(),
                widget(TextSpec, "negative", optional=True, dynamic_prompts=True),
                widget(TextSpec, "fast", optional=True),
                *map(model_input, ("prior", "clip", "vgg", "dino")),
                widget(Sampling, "lay_in", optional=True, default="auto"),
            ],
            outputs=[io.Image.Output(), sockets.look_output()],
        )

    @classmethod
    def validate_inputs(cls, prompt: str | None = None, negative: str | None = None) -> bool | str:
        return validation_result(check_prompts, prompt=prompt, negative=negative)

    @classmethod
    def execute(
        cls, image: Tensor, prompt: str, controls: Controls = Controls(), **settings: Any
    ) -> io.NodeOutput:
        spec = TextSpec(prompt=[Prompt(prompt)], **settings)
        return io.NodeOutput(*run(spec.build(STORE, controls), image))


class GuidedSampler(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleGuidedSampler",
            display_name="Guided DDPM Sampler",
            category=CATEGORY,
            description="Restyle a picture under a chain of losses.",
            search_aliases=aliases("restyle", "FAGStyle"),
            inputs=[
                sockets.image_input(),
                GUIDANCE.Input("guidance", tooltip="The end of a chain of loss nodes."),
                widget(Sampling, "strength"),
                widget(Sampling, "seed", control_after_generate=True),
                *widgets(Sampling, "steps", "mode", "working_size"),
                model_input("prior"),
                sockets.controls_input(),
                model_input("dino"),
                widget(Sampling, "lay_in", optional=True, default="auto"),
            ],
            outputs=[
                io.Image.Output(),
                io.Image.Output(display_name="losses", tooltip="A chart of each loss by step."),
                sockets.look_output(),
            ],
        )

    @classmethod
    def validate_inputs(cls, mode: str | None = None, prior: str | None = "unwired") -> bool | str:
        """A wired `prior` is None here, and is checked when the node runs."""
        if mode == "paper" and prior:
            return f"mode: {NEEDS_ADM}"
        return validation_result(Sampling, mode=mode)

    @classmethod
    def execute(cls, image: Tensor, controls: Controls = Controls(), **spec: Any) -> io.NodeOutput:
        histories: list[History] = []
        result, look = run(GuidedSpec(**spec).build(STORE, controls, histories.append), image)
        return io.NodeOutput(result, sockets.to_image(line_panels(next(iter(histories), {}))), look)
