"""From a user's settings to a pipeline. What can be refused is refused before a model loads."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ..backbones.clip import DEFAULT as DEFAULT_CLIP
from ..backbones.clip import Clip, load_clip
from ..backbones.dino import DEFAULT as DEFAULT_DINO
from ..backbones.dino import Dino, load_dino
from ..backbones.vgg import DEFAULT as DEFAULT_VGG
from ..backbones.vgg import Vgg, load_vgg
from ..fagstyle.guidance import Guidance, Prompt, Terms, text_guidance
from ..fagstyle.objective import History
from ..fagstyle.priors import BUILT_IN, Prior, load_prior
from ..fagstyle.prompt_grade import grade_for
from ..fagstyle.prompts import check_prompts
from ..fagstyle.restyle import restyler
from ..fagstyle.sampling import Sampling
from ..fagstyle.tuning import FAST, MODES, TUNED, faster
from ..grading.method import Words, grader
from ..imaging.controls import Controls
from ..imaging.files import read_picture
from ..imaging.masks import as_masks
from ..imaging.references import MAX_WEIGHT, Reference, Style, normalise_mix
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError, require_range
from ..runtime.seeds import MAX_SEED
from ..scin_transfer.network.scin import Scin
from ..scin_transfer.postprocess.semantic_colour import MATCH
from ..scin_transfer.refine import MAX_CONTENT, MAX_EFFORT, refiner
from ..scin_transfer.stylize import MAX_STRENGTH, stylizer
from ..scin_transfer.weights import STARTER, load_scin
from .models import Models

Painting = str | Path | Tensor | Reference
MADE_BY: WeakKeyDictionary[Pipeline, list[dict[str, Any]]] = WeakKeyDictionary()
"""The calls that would make a pipeline again, which its look consists of."""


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
    normalise_mix(references := references_of(style))
    models = Models(device, model, vgg, dino)
    network = models.get(model, load_scin)
    encoder = models.get(vgg or network.backbone, load_vgg)
    reader = models.get(dino, load_dino) if match or controls.faces else None
    shared: dict[str, Any] = {"match": match, "seed": seed, "dino": reader}
    draft = stylizer(references, network, encoder, strength, controls, **shared)
    work, shared["strength"] = effort * refine * bool(strength), strength
    paint = draft.then(refiner(references, encoder, work, content, controls, **shared))
    shared |= {"refine": refine, "effort": effort, "content": content}
    return _noted(paint, "painting", style=references, **shared, model=network, vgg=encoder)


def from_draft(
    style: Painting | Sequence[Painting],
    *,
    effort: float = 1.0,
    content: float = 1.0,
    match: float = MATCH,
    seed: int = 0,
    controls: Controls = Controls(),
    vgg: Vgg | str | Path = DEFAULT_VGG,
    dino: Dino | str | Path = DEFAULT_DINO,
    device: str | torch.device | None = None,
) -> Pipeline:
    """Refinement alone, as Style Refine does it. Call it with drafts, and `originals=`."""
    references, models = references_of(style), Models(device, vgg, dino)
    settings: dict[str, Any] = {"effort": effort, "content": content, "match": match, "seed": seed}
    settings |= {"vgg": models.get(vgg, load_vgg), "dino": models.get(dino, load_dino)}
    paint = refiner(references, controls=controls, **settings)
    return _noted(paint, "refine", style=references, **settings)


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
    sampling, references = Sampling(strength, seed, steps, mode, working_size), references_of(style)
    prompts = _prompts(prompt)
    for each in prompts or [Prompt("")]:
        check_prompts(each.text, terms.source_prompt, negative)
    models = Models(device, prior, clip, vgg, dino)
    denoiser = models.get(prior, load_prior)
    tuning = MODES[sampling.mode_for(denoiser)]
    tuning = faster(tuning) if fast else tuning
    judges: dict[str, Any] = {"clip": models.get(clip, load_clip), "vgg": models.get(vgg, load_vgg)}
    judges |= {"negative": negative, "style": references, "terms": terms}
    guidance, reader = text_guidance(prompts, tuning=tuning, **judges), models.get(dino, load_dino)
    paint = restyler(guidance, denoiser, sampling, controls, dino=reader)
    settings = {**vars(sampling), "fast": fast, **judges, "prior": denoiser, "dino": reader}
    return _noted(paint, "text", prompt=prompts, **settings)


def from_guidance(
    guidance: Guidance,
    *,
    strength: float = 1.0,
    seed: int = 0,
    steps: int = TUNED.steps,
    mode: str = "auto",
    working_size: int = 0,
    controls: Controls = Controls(),
    record: Callable[[History], None] = lambda history: None,
    prior: Prior | str | Path = BUILT_IN,
    dino: Dino | str | Path = DEFAULT_DINO,
) -> Pipeline:
    """A function that restyles pictures under a chain of losses, on the device of its models."""
    sampling = Sampling(strength, seed, steps, mode, working_size)
    models = Models(None, *guidance.models, prior, dino)
    denoiser, reader = models.get(prior, load_prior), models.get(dino, load_dino)
    paint = restyler(guidance, denoiser, sampling, controls, record, reader)
    return _noted(paint, "guided", guidance=guidance, **vars(sampling), prior=denoiser, dino=reader)


def from_palette(
    style: Painting | Sequence[Painting] = (),
    *,
    prompt: str | Prompt | Sequence[str | Prompt] = (),
    strength: float = 1.0,
    controls: Controls = Controls(),
    clip: Clip | str | Path = DEFAULT_CLIP,
    device: str | torch.device | None = None,
) -> Pipeline:
    """A function that gives pictures the colours of `style`, of `prompt` or of both: a grade."""
    require_range("strength", strength, 0, MAX_STRENGTH)
    references, prompts = references_of(style), _prompts(prompt)
    for each in prompts:
        check_prompts(each.text)
        require_range("a prompt's weight", each.weight, 0, MAX_WEIGHT)
    if not any([each.weight for each in references] + [each.weight for each in prompts]):
        raise InputError("a grade needs a painting or a prompt, with a weight above 0")
    words, judges = [], {}
    if prompts:
        judges["clip"] = judge = Models(device, clip).get(clip, load_clip)
        words = [Words(partial(grade_for, judge, text), w, as_masks(r)) for text, w, r in prompts]
    paint = grader([*words, *references], strength, controls, list(judges.values()))
    return _noted(paint, "grade", style=references, prompt=prompts, strength=strength, **judges)


METHODS: dict[str, Callable[..., Pipeline]] = {
    "painting": from_painting,
    "refine": from_draft,
    "text": from_text,
    "guided": from_guidance,
    "grade": from_palette,
}


def _noted(paint: Pipeline, method: str, **settings: Any) -> Pipeline:
    given = {name: value for name, value in settings.items() if value is not None}
    MADE_BY[paint] = [{"method": method, **given}]
    return paint


def _prompts(prompt: str | Prompt | Sequence[str | Prompt]) -> list[Prompt]:
    listed = [prompt] if isinstance(prompt, str | Prompt) else prompt
    return [Prompt(each) if isinstance(each, str) else each for each in listed]


def references_of(style: Painting | Sequence[Painting]) -> Style:
    listed = [style] if isinstance(style, Painting) else style
    read = (read_picture(each) if isinstance(each, str | Path) else each for each in listed)
    return [Reference(each) if isinstance(each, Tensor) else each for each in read]
