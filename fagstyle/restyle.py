"""Pictures of any size in, the same pictures restyled out: the door that every caller uses."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor

from ..backbones import clip
from ..imaging.channels import check_pictures, to_rgb, with_alpha_of
from ..imaging.colour import fit_gamut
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
RESTRAINT = 0.5  # the share of the strength that delicate places are spared
MIN_STEPS, MAX_STEPS = 2, 400
MIN_WORKING_SIZE, MAX_WORKING_SIZE = 64, 2048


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
    sampling: Sampling = Sampling(),
    progress: Progress = quiet,
) -> Restyled:
    """Restyle [B, 1, 3 or 4, H, W] in 0..1 on the prior's device, where all models must be.

    Each frame comes out as it would alone: float32 RGB of the same size, with its alpha if any.
    """
    check_pictures(pictures)
    if sampling.strength == 0:
        return Restyled(pictures.clone(), [{} for _ in pictures])
    steps = 2 * sampling.steps - 1 if sampling.is_paper(prior) else sampling.steps
    ticks = count(1)

    def show(preview: Tensor) -> None:
        progress(next(ticks), steps * len(pictures), preview)

    with differentiable(prior, *guidance.models):
        shape = (len(pictures), max(3, pictures.shape[1]), *size_of(pictures))
        results = Restyled(torch.empty(shape, device=pictures.device), [])
        for index, frame in enumerate(pictures.split(1)):
            picture, history = _restyle_frame(to_rgb(frame), guidance, prior, sampling, show)
            results.pictures[index] = with_alpha_of(frame, picture)[0]
            results.histories.append(history)
    return results


def _restyle_frame(
    full: Tensor,
    guidance: Guidance,
    prior: Prior,
    sampling: Sampling,
    show: Callable[[Tensor], None],
) -> tuple[Tensor, History]:
    size, random = sampling.size_for(size_of(full), prior), stream(sampling.seed, "sampler")
    source = resize(full, size).clamp(0, 1).to(next(prior.parameters()).device)
    strength, steps = sampling.strength, sampling.steps
    if sampling.is_paper(prior):
        objective = Objective(guidance, prior, size, True, sampling.seed)
        estimates = paper.sample(prior, source * 2 - 1, objective, strength, steps, random)
    else:
        grade = guidance.grade(source).scaled(min(strength, 1))
        pressure = strength * (1 - RESTRAINT * guidance.delicate(source))
        full, source = grade(full), grade(source)
        start = anchored.simplify(prior, source * 2 - 1, min(strength, 1) * guidance.boldness)
        objective = Objective(guidance, prior, _coarse(size, prior), False, sampling.seed)
        colour = min(1, 2 * grade.saturation)  # strokes in a monochrome style carry none
        estimates = anchored.sample(prior, start, objective, pressure, steps, random, colour)

    for estimate in estimates:
        require_finite(estimate, "the picture that the prior predicts")
        show(picture := estimate / 2 + 0.5)
    # Only the change is resampled, so the photo keeps its place and its own fine detail.
    change = resize((picture - source).to(full.device), size_of(full))
    return fit_gamut(full + change), objective.history


def _coarse(size: Size, prior: Prior) -> Size:
    """The size at which a large picture gets its large shapes."""
    least = prior.working_sizes[0]
    return (
        with_mean_side(size, least, prior.side_multiple) if mean_side(size) > 1.1 * least else size
    )
