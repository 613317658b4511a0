"""Nodes that restyle a picture from words."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..api.pipelines import from_guidance, from_text
from ..backbones.clip import Clip
from ..backbones.dino import Dino
from ..backbones.vgg import Vgg
from ..fagstyle import sampling as limits
from ..fagstyle.guidance import Guidance
from ..fagstyle.objective import History
from ..fagstyle.priors import Prior
from ..fagstyle.prompts import check_prompts
from ..fagstyle.sampling import Sampling
from ..imaging.plots import line_panels
from ..runtime.seeds import MAX_SEED
from . import models, sockets
from .looks import look_output, painted
from .sockets import CATEGORY, GUIDANCE, aliases, amount, to_image, validation_result


def _strength_and_seed() -> list[io.Input]:
    return [
        amount(
            "strength",
            0,
            limits.MAX_STRENGTH,
            "Higher gives bolder strokes, and less of the photo. 0 returns the photo.",
        ),
        io.Int.Input(
            "seed",
            default=Sampling.seed,
            min=0,
            max=MAX_SEED,
            control_after_generate=True,
            tooltip="Another seed places the strokes differently.",
        ),
    ]


class TextStyleTransfer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleText",
            display_name="Text Style Transfer",
            category=CATEGORY,
            description="Restyle a picture from a few words. Everything stays where it was.",
            search_aliases=aliases(
                "restyle", "painting from words", "brush", "prompt", "FAGStyle", "CLIP guidance"
            ),
            inputs=[
                sockets.image_input(),
                sockets.prompt_input(),
                *_strength_and_seed(),
                sockets.controls_input(),
                sockets.negative_input(),
                io.Boolean.Input(
                    "fast",
                    default=False,
                    optional=True,
                    tooltip="A rougher picture in a third of the time, for trying prompts.",
                ),
                sockets.prior_input(),
                sockets.clip_input(),
                sockets.vgg_input(),
                sockets.dino_input(),
            ],
            outputs=[io.Image.Output(), look_output()],
        )

    @classmethod
    def validate_inputs(cls, prompt: str | None = None, negative: str | None = None) -> bool | str:
        return validation_result(check_prompts, prompt=prompt, negative=negative)

    @classmethod
    def execute(
        cls,
        image: Tensor,
        prompt: str,
        negative: str = "",
        prior: Prior | None = None,
        clip: Clip | None = None,
        vgg: Vgg | None = None,
        dino: Dino | None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        check_prompts(prompt, negative=negative)
        prior, clip = prior or models.get_prior(), clip or models.get_clip()
        settings |= {
            "prior": prior,
            "clip": clip,
            "vgg": vgg or models.get_vgg(),
            "dino": dino or models.get_dino(),
        }
        return io.NodeOutput(*painted(from_text(prompt, negative=negative, **settings), image))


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
                *_strength_and_seed(),
                io.Int.Input(
                    "steps",
                    default=Sampling.steps,
                    min=limits.MIN_STEPS,
                    max=limits.MAX_STEPS,
                    tooltip="More steps take longer and draw the style more cleanly.",
                ),
                io.Combo.Input(
                    "mode",
                    options=list(limits.MODES),
                    advanced=True,
                    tooltip="Anchored paints over the photo. Paper redraws it, and needs an ADM "
                    "file wired to prior. Auto picks what suits the prior.",
                ),
                io.Int.Input(
                    "working_size",
                    default=Sampling.working_size,
                    min=0,
                    max=limits.MAX_WORKING_SIZE,
                    step=64,
                    advanced=True,
                    tooltip="Higher gives finer strokes, and takes longer. 0 paints at the "
                    "picture's full size, or at 256 px with an ADM prior.",
                ),
                sockets.prior_input(),
                sockets.controls_input(),
                sockets.dino_input(),
            ],
            outputs=[
                io.Image.Output(),
                io.Image.Output(display_name="losses", tooltip="A chart of each loss by step."),
                look_output(),
            ],
        )

    @classmethod
    def validate_inputs(cls, mode: str | None = None, prior: str | None = "unwired") -> bool | str:
        """A wired `prior` is None here, and is checked when the node runs."""
        return (
            limits.NEEDS_ADM
            if mode == "paper" and prior
            else validation_result(Sampling, mode=mode)
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        guidance: Guidance,
        prior: Prior | None = None,
        dino: Dino | None = None,
        **settings: Any,
    ) -> io.NodeOutput:
        histories: list[History] = []
        prior, dino = prior or models.get_prior(), dino or models.get_dino()
        paint = from_guidance(guidance, prior=prior, dino=dino, record=histories.append, **settings)
        result, look = painted(paint, image)
        return io.NodeOutput(result, to_image(line_panels(next(iter(histories), {}))), look)
