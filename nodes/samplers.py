"""Nodes that restyle a picture from words."""

import comfy.model_management
import comfy.utils
from comfy_api.latest import io
from torch import Tensor

from ..fagstyle import restyle as library
from ..fagstyle.guidance import Guidance, text_guidance
from ..fagstyle.priors import Prior
from ..fagstyle.prompts import check_prompts
from ..fagstyle.restyle import Restyled, Sampling
from ..imaging.files import to_pil
from ..imaging.plots import line_panels
from ..imaging.sizes import size_of
from ..runtime.seeds import MAX_SEED
from . import models
from .sockets import CATEGORY, GUIDANCE, PRIOR, from_image, prompt_input, to_image

PREVIEW_SIDE = 512


def _restyle(image: Tensor, guidance: Guidance, prior: Prior, sampling: Sampling) -> Restyled:
    pictures = from_image(image)
    memory = library.working_memory(size_of(pictures), prior, sampling)
    models.bring_to_device([prior, *guidance.models], memory)
    bar = comfy.utils.ProgressBar(sampling.steps)

    def progress(done: int, total: int, preview: Tensor) -> None:
        comfy.model_management.throw_exception_if_processing_interrupted()
        bar.update_absolute(done, total, ("JPEG", to_pil(preview), PREVIEW_SIDE))

    return library.restyle(pictures, guidance, prior, sampling, progress)


def _image_input() -> io.Input:
    return io.Image.Input("image", tooltip="Any size and shape. The result has the same.")


def _strength_and_seed() -> list[io.Input]:
    return [
        io.Float.Input(
            "strength",
            default=Sampling.strength,
            min=0,
            max=library.MAX_STRENGTH,
            step=0.05,
            tooltip="How hard the style is pressed. 0 returns the input.",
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
            search_aliases=["FAGStyle", "restyle", "CLIP guidance"],
            inputs=[_image_input(), prompt_input(), *_strength_and_seed()],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def execute(cls, image: Tensor, prompt: str, strength: float, seed: int) -> io.NodeOutput:
        check_prompts(prompt)
        guidance = text_guidance(prompt, models.get_clip(), models.get_vgg())
        result = _restyle(image, guidance, models.get_prior(), Sampling(strength, seed))
        return io.NodeOutput(to_image(result.pictures))


class GuidedSampler(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleGuidedSampler",
            display_name="Guided DDPM Sampler",
            category=CATEGORY,
            description="Restyle a picture under a chain of losses.",
            inputs=[
                _image_input(),
                GUIDANCE.Input("guidance", tooltip="The end of a chain of loss nodes."),
                *_strength_and_seed(),
                io.Int.Input(
                    "steps",
                    default=Sampling.steps,
                    min=library.MIN_STEPS,
                    max=library.MAX_STEPS,
                    tooltip="More steps take longer and draw the style more cleanly.",
                ),
                io.Combo.Input(
                    "mode",
                    options=list(library.MODES),
                    advanced=True,
                    tooltip="Auto is paper for an ADM prior, and anchored for the built-in one.",
                ),
                io.Int.Input(
                    "working_size",
                    default=Sampling.working_size,
                    min=0,
                    max=library.MAX_WORKING_SIZE,
                    step=64,
                    advanced=True,
                    tooltip="Draw at the area of a square of this side. 0 follows the picture "
                    "from 512 to 1024 px, and is 256 for an ADM prior.",
                ),
                PRIOR.Input("prior", optional=True, tooltip="Unwired: the built-in prior."),
            ],
            outputs=[
                io.Image.Output(),
                io.Image.Output(display_name="losses", tooltip="Each term by step, first frame."),
            ],
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        guidance: Guidance,
        strength: float,
        seed: int,
        steps: int,
        mode: str,
        working_size: int,
        prior: Prior | None = None,
    ) -> io.NodeOutput:
        sampling = Sampling(strength, seed, steps, mode, working_size)
        result = _restyle(image, guidance, prior or models.get_prior(), sampling)
        return io.NodeOutput(to_image(result.pictures), to_image(line_panels(result.histories[0])))
