"""The node that steers ComfyUI's own models with a guidance chain."""

import logging
import math
from collections.abc import Callable
from itertools import pairwise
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
from ..fagstyle.priors import PRIOR
from ..fagstyle.sampling import Sampling
from ..fagstyle.steering import Steerer, Steering
from ..imaging.controls import Controls
from ..runtime.errors import InputError
from ..runtime.gradients import differentiable
from . import models
from .decoder import Decoder
from .sockets import CATEGORY, CONTROLS, GUIDANCE, aliases, from_image, widget

log = logging.getLogger(__name__)


def noise_share(model_sampling: Any, sigma: Tensor) -> float:
    """Ask the model how it mixes noise and signal at `sigma`: diffusion and flow differ."""
    noise, signal = (
        float(model_sampling.noise_scaling(sigma, torch.tensor([n]), torch.tensor([1 - n])))
        for n in (1.0, 0.0)
    )
    return noise / math.hypot(noise, signal)


class _Patch:
    """The three hooks of one node. It holds state only while a sampler runs."""

    def __init__(
        self, steering: Steering, decoder: Decoder, start: float, end: float, seed: int = 0
    ) -> None:
        self.steering, self.decoder, self.seed = steering, decoder, seed
        self.start, self.end = start, end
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
        self.steerer = Steerer(self.steering, self.decoder, self.seed)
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
        wanted, least = comfy.sampler_helpers.estimate_memory(model, shape, conditions)
        # Of chained nodes, the one that loads last must leave room for the others too.
        ours = WORKING_MEMORY + max(getattr(each.model, "working_memory", 0) for each in others)
        if ours > least:  # the last in the list is the first to give way
            comfy.model_management.load_models_gpu(
                [*others, model], max(ours, wanted), minimum_memory_required=ours
            )
        return real_model, conditions, others

    def after_cfg(self, args: dict[str, Any]) -> Tensor:
        """Runs for every model evaluation, of which some samplers make several a step."""
        denoised, sampling = args["denoised"], args["model"].model_sampling
        sigma = args["sigma"].flatten()[:1].float().cpu()
        schedule = args["model_options"].get("transformer_options", {}).get("sample_sigmas", sigma)
        if not self._steers(sigma, schedule.float().cpu(), sampling):
            return denoised
        # A sampler from another pack may never enter the hook that makes the steerer.
        steerer = self.steerer or Steerer(self.steering, self.decoder, self.seed)
        share, device = noise_share(sampling, sigma), next(self.decoder.parameters()).device
        with differentiable(*self.networks):
            steered = steerer(denoised.to(device), share).to(denoised.device)
        # CFG++ samplers add the gap to the unconditional estimate whole, so it must stay as it is.
        shift = steered - denoised
        for estimate in {args["cond_denoised"], args["uncond_denoised"]}:
            estimate += shift
        return steered

    def _steers(self, sigma: Tensor, schedule: Tensor, sampling: Any) -> bool:
        """Whether `sigma` is in the span, or in the one step that leaps over all of it."""
        low, high = sampling.percent_to_sigma(self.end), sampling.percent_to_sigma(self.start)
        if not any(low <= each <= high for each in schedule[:-1]):
            leaps = [a for a, b in pairwise(schedule) if a > high and b <= low]
            if not leaps and sigma == schedule[0] and len(schedule) > 1:
                log.warning("Apply FAGS Guidance: this sampler has no step between start and end")
            high = max([high, *leaps])
        return bool(low <= sigma <= high)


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
            search_aliases=aliases("restyle with a checkpoint", "steer"),
            is_experimental=True,
            inputs=[
                io.Model.Input("model", tooltip="Any image model, with or without other patches."),
                io.Vae.Input("vae", tooltip="The model's VAE, or its TAESD, which is much faster."),
                GUIDANCE.Input("guidance", tooltip="The end of a chain of loss nodes."),
                widget(Steering, "strength"),
                share(
                    "start", 0.1, "Higher begins later, and leaves more of the layout to the model."
                ),
                share(
                    "end", 0.9, "Higher steers the fine detail too; lower lets the model tidy up."
                ),
                io.Image.Input(
                    "source",
                    optional=True,
                    tooltip="The photo whose shapes are kept. Without it, only the style acts.",
                ),
                widget(Sampling, "seed", optional=True),
                CONTROLS.Input(
                    "controls",
                    optional=True,
                    tooltip="From Style Controls: its mask, stroke size and colours shape the "
                    "steering.",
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
        seed: int = 0,
        controls: Controls = Controls(),
    ) -> io.NodeOutput:
        if start > end:
            raise InputError(f"start ({start}) must not be after end ({end})")
        sources = None if source is None else from_image(source)
        steering = Steering(guidance, models.STORE.get(PRIOR), sources, strength, controls)
        patched = model.clone()
        if strength:
            decoder = Decoder(vae, model.get_model_object("latent_format"))
            _Patch(steering, decoder, start, end, seed).attach(patched)
        return io.NodeOutput(patched)
