"""From a user's settings to a pipeline. What can be refused is refused before a model loads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..backbones.clip import DEFAULT as DEFAULT_CLIP
from ..backbones.clip import Clip, load_clip
from ..backbones.dino import DEFAULT as DEFAULT_DINO
from ..backbones.dino import Dino, load_dino
from ..backbones.vgg import DEFAULT as DEFAULT_VGG
from ..backbones.vgg import Vgg, load_vgg
from ..fagstyle.guidance import Prompt, Terms, text_guidance
from ..fagstyle.priors import BUILT_IN, Prior, load_prior
from ..fagstyle.prompts import check_prompts
from ..fagstyle.restyle import restyler
from ..fagstyle.sampling import Sampling
from ..fagstyle.tuning import FAST, MODES, TUNED, faster
from ..imaging.controls import Controls
from ..imaging.files import read_picture
from ..imaging.pipeline import Pipeline
from ..imaging.references import Reference, Style, mixture
from ..runtime.errors import require_range
from ..runtime.seeds import MAX_SEED
from ..scin_transfer.matching import MATCH
from ..scin_transfer.network import Scin
from ..scin_transfer.refine import MAX_CONTENT, MAX_EFFORT, refiner
from ..scin_transfer.stylize import MAX_STRENGTH, stylizer
from ..scin_transfer.weights import STARTER, load_scin
from .models import Models

Painting = str | Path | Tensor | Reference


def from_painting(
    style: Painting | Sequence[Painting],
    *,
    strength: float = 1.0,
    refine: bool = False,
    effort: float = 1.0,
    content: float = 1.0,
    match: float = MATCH,
    seed: int = 0,
    controls: Controls = Controls(),
    model: Scin | str | Path = STARTER,
    vgg: Vgg | str | Path | None = None,
    dino: Dino | str | Path = DEFAULT_DINO,
    device: str | torch.device | None = None,
) -> Pipeline:
    """A function that paints pictures like `style`: one pass of SCIN, then perhaps refinement.

    `vgg` is by default the one that `model` was trained with.
    """
    require_range("strength", strength, 0, MAX_STRENGTH)
    require_range("effort", effort, 0, MAX_EFFORT)
    require_range("content", content, 0, MAX_CONTENT)
    require_range("match", match, 0, 1)
    require_range("seed", seed, 0, MAX_SEED)
    mixture(references := _references(style))
    models = Models(device, model, vgg, dino)
    network = models.get(model, load_scin)
    encoder = models.get(vgg or network.backbone, load_vgg)
    reader = models.get(dino, load_dino) if match or controls.faces else None
    shared: dict[str, Any] = {"match": match, "seed": seed, "dino": reader}
    draft = stylizer(references, network, encoder, strength, controls, **shared)
    effort, shared["strength"] = effort * refine * bool(strength), strength
    return draft.then(refiner(references, encoder, effort, content, controls, **shared))


def from_text(
    prompt: str | Prompt | Sequence[str | Prompt],
    *,
    strength: float = 1.0,
    seed: int = 0,
    negative: str = "",
    fast: bool = False,
    style: Painting | Sequence[Painting] = (),
    controls: Controls = Controls(),
    steps: int | None = None,
    mode: str = "auto",
    working_size: int = 0,
    terms: Terms = Terms(),
    prior: Prior | str | Path = BUILT_IN,
    clip: Clip | str | Path = DEFAULT_CLIP,
    vgg: Vgg | str | Path = DEFAULT_VGG,
    dino: Dino | str | Path = DEFAULT_DINO,
    device: str | torch.device | None = None,
) -> Pipeline:
    """A function that restyles pictures as `prompt` says, and like any paintings in `style`."""
    steps = (FAST if fast else TUNED).steps if steps is None else steps
    sampling, references = Sampling(strength, seed, steps, mode, working_size), _references(style)
    listed = [prompt] if isinstance(prompt, str | Prompt) else prompt
    prompts = [Prompt(each) if isinstance(each, str) else each for each in listed]
    for each in prompts or [Prompt("")]:
        check_prompts(each.text, terms.source_prompt, negative)
    models = Models(device, prior, clip, vgg, dino)
    denoiser = models.get(prior, load_prior)
    judges = models.get(clip, load_clip), models.get(vgg, load_vgg)
    tuning = MODES[sampling.mode_for(denoiser)]
    tuning = faster(tuning) if fast else tuning
    guidance = text_guidance(prompts, *judges, tuning, negative, references, terms)
    return restyler(guidance, denoiser, sampling, controls, dino=models.get(dino, load_dino))


def _references(style: Painting | Sequence[Painting]) -> Style:
    listed = [style] if isinstance(style, Painting) else style
    read = (read_picture(each) if isinstance(each, str | Path) else each for each in listed)
    return [Reference(each) if isinstance(each, Tensor) else each for each in read]
