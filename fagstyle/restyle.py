"""Pictures of any size in, the same pictures restyled out: the door that every caller uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..backbones import clip
from ..imaging.channels import check_pictures, to_rgb, with_alpha_of
from ..imaging.colour import Grade, fit_gamut, split
from ..imaging.sizes import Size, mean_side, resize, size_of, with_mean_side
from ..runtime.errors import InputError, require_range
from ..runtime.gradients import differentiable
from ..runtime.progress import Progress, quiet
from ..runtime.seeds import MAX_SEED, stream
from .guidance import Guidance, History, Objective, require_finite
from .priors.base import Prior
from .samplers import anchored, paper

MODES = ("auto", "anchored", "paper")
MAX_STRENGTH = 3.0
MIN_STEPS, MAX_STEPS = 2, 400
MIN_WORKING_SIZE, MAX_WORKING_SIZE = 64, 2048
FULL_COLOUR = 0.04  # the rms chroma from which a picture counts as being in colour


@dataclass(frozen=True)
class Sampling:
    strength: float = 1.0
    seed: int = 0
    steps: int = anchored.TUNED_STEPS
    mode: str = "auto"
    working_size: int = 0  # the side of a square of the area to work at; 0 is automatic

    def __post_init__(self) -> None:
        require_range("strength", self.strength, 0, MAX_STRENGTH)
        require_range("seed", self.seed, 0, MAX_SEED)
        require_range("steps", self.steps, MIN_STEPS, MAX_STEPS)
        if self.working_size:
            require_range("working size", self.working_size, MIN_WORKING_SIZE, MAX_WORKING_SIZE)
        if self.mode not in MODES:
            raise InputError(f"mode must be one of {', '.join(MODES)}, not {self.mode!r}")

    def is_paper(self, prior: Prior) -> bool:
        return (prior.default_mode if self.mode == "auto" else self.mode) == "paper"

    def size_for(self, size: Size, prior: Prior) -> Size:
        """The size to work at: the picture's own, within the range that the prior suits."""
        least, most = prior.working_sizes
        side = self.working_size or min(max(mean_side(size), least), most)
        return with_mean_side(size, side, prior.side_multiple)


class Restyled(NamedTuple):
    pictures: Tensor
    histories: list[History]  # one for each frame


def working_memory(size: Size, prior: Prior, sampling: Sampling) -> int:
    """The bytes that a step needs on the device, beside the weights."""
    height, width = sampling.size_for(size, prior)
    return clip.WORKING_MEMORY + height * width * prior.bytes_per_pixel


def restyle(
    pictures: Tensor,
    guidance: Guidance,
    prior: Prior,
    sampling: Sampling = Sampling(),  # noqa: B008 (frozen)
    progress: Progress = quiet,
) -> Restyled:
    """Restyle [B, 1, 3 or 4, H, W] in 0..1 on the prior's device, where all models must be.

    Each frame comes out as it would alone: float32 RGB of the same size, with its alpha if any.
    """
    check_pictures(pictures)
    if sampling.strength == 0:
        return Restyled(pictures.clone(), [{} for _ in pictures])
    steps = 2 * sampling.steps - 1 if sampling.is_paper(prior) else sampling.steps
    size, device = sampling.size_for(size_of(pictures), prior), next(prior.parameters()).device

    with differentiable(prior, *guidance.models):
        channels = max(3, pictures.shape[1])
        results = Restyled(pictures.new_empty(len(pictures), channels, *size_of(pictures)).float(), [])
        for index, frame in enumerate(pictures.split(1)):
            full = to_rgb(frame)
            source = resize(full, size).clamp(0, 1).to(device)
            if not sampling.is_paper(prior):
                for grade in _grades(guidance, source, min(sampling.strength, 1)):
                    full, source = grade(full), grade(source)
            objective, estimates = _start(source, guidance, prior, sampling)
            for done, estimate in enumerate(estimates, index * steps + 1):
                require_finite(estimate, "the picture that the prior predicts")
                picture = estimate / 2 + 0.5
                progress(done, steps * len(pictures), picture)
            # Only the change is resampled, so the photo keeps its place and its own fine detail.
            change = resize((picture - source).to(full.device), size_of(full))
            results.pictures[index] = with_alpha_of(frame, fit_gamut(full + change))[0]
            results.histories.append(objective.history)
    return results


def _grades(guidance: Guidance, source: Tensor, amount: float) -> list[Grade]:
    """The first palette that the chain asks for."""
    wanted = (loss.grade(source, amount) for loss in guidance.losses)
    return [grade for grade in wanted if grade is not None][:1]


def _start(
    source: Tensor, guidance: Guidance, prior: Prior, sampling: Sampling
) -> tuple[Objective, Iterator[Tensor]]:
    size, random = size_of(source), stream(sampling.seed, "sampler")
    if sampling.is_paper(prior):
        objective = Objective(guidance, prior, size, True, sampling.seed)
        return objective, paper.sample(
            prior, source * 2 - 1, objective, sampling.strength, sampling.steps, random
        )
    coarse = size
    if mean_side(size) > 1.1 * prior.working_sizes[0]:
        coarse = with_mean_side(size, prior.working_sizes[0], prior.side_multiple)
    objective = Objective(guidance, prior, coarse, False, sampling.seed)
    colour = min(1, float(split(source)[1].square().mean().sqrt()) / FULL_COLOUR)
    return objective, anchored.sample(
        prior, source * 2 - 1, objective, sampling.strength, sampling.steps, random, coarse, colour
    )
