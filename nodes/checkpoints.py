"""The node that steers ComfyUI's own models with a guidance chain."""

import math
from collections.abc import Callable
from typing import Any
from uuid import uuid4

import comfy.model_management
import comfy.sampler_helpers
import comfy.sd
import torch
from comfy.model_patcher import ModelPatcher
from comfy.patcher_extension import WrappersMP
from comfy_api.latest import io
from torch import Tensor

from ..backbones.clip import WORKING_MEMORY
from ..fagstyle.guidance import Guidance
from ..fagstyle.steering import MAX_STRENGTH, Steerer, Steering
from ..runtime.errors import InputError
from ..runtime.gradients import differentiable
from . import models
from .decoder import Decoder
from .sockets import CATEGORY, GUIDANCE, from_image


def noise_share(model_sampling: Any, sigma: Tensor) -> float:
    """Ask the model how it mixes noise and signal at `sigma`: diffusion and flow differ."""
    noise, signal = (
        float(model_sampling.noise_scaling(sigma, torch.tensor([n]), torch.tensor([1 - n])))
        for n in (1.0, 0.0)
    )
    return noise / math.hypot(noise, signal)


class _Patch:
    """The three hooks of one node. It holds state only while a sampler runs."""

    def __init__(self, steering: Steering, decoder: Decoder, start: float, end: float) -> None:
        self.steering, self.decoder, self.start, self.end = steering, decoder, start, end
        self.networks = [decoder, steering.prior, *steering.guidance.models]
        self.steerer: Steerer | None = None

    def attach(self, model: ModelPatcher) -> None:
        key = f"geodesic_style {uuid4()}"
        model.set_additional_models(key, [models.patcher_of(network) for network in self.networks])
        model.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, key, self.around_sampling)
        model.add_wrapper_with_key(WrappersMP.PREPARE_SAMPLING, key, self.around_loading)
        model.set_model_sampler_post_cfg_function(self.after_cfg)

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Patch":
        return self  # a copy of a model's options must reach the same networks and state

    def around_sampling(self, executor: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.steerer = Steerer(self.steering, self.decoder, seed=0)
        try:
            return executor(*args, **kwargs)
        finally:
            self.steerer = None

    def around_loading(
        self,
        executor: Callable[..., Any],
        model: ModelPatcher,
        shape: Any,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """The sampler's own estimate knows nothing of the backward pass: make room for it."""
        real_model, conditions, others = executor(model, shape, *args, **kwargs)
        theirs, _ = comfy.sampler_helpers.estimate_memory(model, shape, conditions)
        if (ours := WORKING_MEMORY + self.decoder.working_memory) > theirs:
            comfy.model_management.load_models_gpu([model, *others], memory_required=ours)
        return real_model, conditions, others

    def after_cfg(self, args: dict[str, Any]) -> Tensor:
        """Runs for every model evaluation, of which some samplers make several a step."""
        denoised, sampling = args["denoised"], args["model"].model_sampling
        sigma = args["sigma"].flatten()[:1].float().cpu()
        if (
            not sampling.percent_to_sigma(self.end)
            <= sigma
            <= sampling.percent_to_sigma(self.start)
        ):
            return denoised
        for network in self.networks:
            network.to(denoised.device)  # short of memory, ComfyUI loads them only in part
        # A sampler from another pack may never enter the hook that makes the steerer.
        steerer = self.steerer or Steerer(self.steering, self.decoder, seed=0)
        share = noise_share(sampling, sigma)
        with differentiable(*self.networks):
            return steerer(denoised, share)


class ApplyGuidance(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        def share(name: str, default: float, tooltip: str) -> io.Input:
            return io.Float.Input(name, default=default, min=0, max=1, step=0.01, tooltip=tooltip)

        return io.Schema(
            node_id="GeoStyleApplyGuidance",
            display_name="Apply FAGS Guidance",
            category=CATEGORY,
            description="Steer any image model with a guidance chain, in the stock KSampler.",
            is_experimental=True,
            inputs=[
                io.Model.Input("model", tooltip="Any image model, with or without other patches."),
                io.Vae.Input("vae", tooltip="The model's VAE, or its TAESD, which is much faster."),
                GUIDANCE.Input("guidance", tooltip="The end of a chain of loss nodes."),
                io.Float.Input(
                    "strength",
                    default=Steering.strength,
                    min=0,
                    max=MAX_STRENGTH,
                    step=0.05,
                    tooltip="How hard each step is steered. 0 leaves the model as it is.",
                ),
                share(
                    "start", 0.1, "Where on the noise schedule steering begins; 0 is pure noise."
                ),
                share("end", 0.9, "Where it ends. The steps after it let the model tidy up."),
                io.Image.Input(
                    "source",
                    optional=True,
                    tooltip="The picture whose structure is held. Without it, only the style "
                    "loss's match terms act.",
                ),
            ],
            outputs=[io.Model.Output()],
        )

    @classmethod
    def execute(
        cls,
        model: ModelPatcher,
        vae: comfy.sd.VAE,
        guidance: Guidance,
        strength: float,
        start: float,
        end: float,
        source: Tensor | None = None,
    ) -> io.NodeOutput:
        if start > end:
            raise InputError(f"start ({start}) must not be after end ({end})")
        sources = None if source is None else from_image(source)
        steering = Steering(guidance, models.get_prior(), sources, strength)
        patched = model.clone()
        if strength:
            decoder = Decoder(vae, model.get_model_object("latent_format"))
            _Patch(steering, decoder, start, end).attach(patched)
        return io.NodeOutput(patched)
