"""The guidance chain as a correction to another diffusion model's clean estimate."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ..imaging.channels import check_pictures, to_rgb
from ..imaging.controls import Controls
from ..imaging.masks import frame_count, mask_for
from ..imaging.sizes import resize, same_shape, size_of, with_mean_side
from ..runtime.devices import to_device
from ..runtime.errors import InputError
from ..runtime.settings import Checked, setting
from .guidance import Guidance
from .losses.base import Run, View
from .objective import Objective, require_finite, unit
from .priors.base import Prior
from .tuning import TUNED

STEP = 0.25  # at strength 1 in pure noise, as a share of a latent's deviation
LOSS_SIDE = 512  # windows and the source are laid out at this mean side


@dataclass(frozen=True)
class Steering(Checked):
    guidance: Guidance
    prior: Prior  # lends its features to the self-correlation and ZeCon terms
    sources: Tensor | None = None  # [1 or B, C, H, W] in 0..1
    strength: float = setting(1.0, "Higher shows more of the style. 0 does not steer.", 0, 10)
    controls: Controls = field(default_factory=Controls)  # its mask, stroke size and colours apply

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sources is not None:
            check_pictures(self.sources)
        elif titles := sorted(
            {loss.identity[0] for loss in self.guidance.losses if loss.needs_source}
        ):
            raise InputError(
                f"{' and '.join(titles)} cannot work without a source image: "
                "give one, or keep only style losses in the guidance"
            )


class Steerer:
    """A `Steering` at work on one batch of latents, from its first step to its last."""

    def __init__(self, steering: Steering, decode: Callable[[Tensor], Tensor], seed: int) -> None:
        """`decode` maps one latent, of about unit deviation, to [1, 3, H, W] in -1..1."""
        self.steering, self.decode, self.seed = steering, decode, seed
        self.frames: dict[int, tuple[Objective, View | None]] = {}

    def __call__(self, estimates: Tensor, noise_share: float) -> Tensor:
        """Move clean `estimates` down the loss, by a share of their own uncertainty.

        `noise_share` is noise / sqrt(noise^2 + signal^2) of the model's input, which means the
        same under every noise schedule. Samplers weigh an estimate by the length of their step,
        so the sum of the corrections hardly depends on the number of steps.
        """
        steering, latents = self.steering, ("latents", estimates)
        own = [("source images", steering.sources), ("masks", steering.controls.mask)]
        if (count := frame_count([*own, *steering.guidance.batches, latents])) > len(estimates):
            raise InputError(f"inputs for {count} frames do not match 1 latent")
        directions = [self._direction(i, latent) for i, latent in enumerate(estimates.split(1))]
        step = self.steering.strength * STEP * noise_share
        return estimates - step * torch.cat(directions).to(estimates)

    def _direction(self, index: int, latent: Tensor) -> Tensor:
        with torch.enable_grad():
            latent = latent.float().clone().requires_grad_()
            picture = self.decode(latent)
        if index not in self.frames:
            self.frames[index] = self._start(index, picture)
        objective, source = self.frames[index]
        controls, pull = self.steering.controls, objective.gradient(picture, source)
        pull = torch.lerp(pull, pull.mean(1, keepdim=True), controls.keep_colours)
        # At unit size the gradient does not underflow in a half-precision decoder.
        (gradient,) = torch.autograd.grad(picture, latent, unit(pull))
        require_finite(gradient, "the gradient through the VAE")
        direction = unit(gradient).clamp(-4, 4)
        if (mask := mask_for(controls.mask, index, size_of(picture))) is None:
            return direction
        return direction * to_device(resize(mask, size_of(latent), "bilinear"), direction)

    def _start(self, index: int, picture: Tensor) -> tuple[Objective, View | None]:
        steering, size = self.steering, with_mean_side(size_of(picture), LOSS_SIDE)
        run = Run(size, TUNED, self.seed, index, steering.controls.stroke_size)
        objective = Objective(steering.guidance, steering.prior, run)
        if steering.sources is None:
            return objective, None
        source = to_rgb(steering.sources[index % len(steering.sources)][None])
        (height, width), (drawn_height, drawn_width) = size_of(source), size_of(picture)
        if not same_shape(size_of(source), size_of(picture)):
            raise InputError(
                f"the source image ({width}x{height}) does not have the shape of the picture "
                f"being drawn ({drawn_width}x{drawn_height}): crop it, or change the latent's size"
            )
        return objective, objective.view(resize(source, size).to(picture) * 2 - 1)
