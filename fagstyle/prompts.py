"""Checking prompts, and embedding them as directions in CLIP's space."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.clip import Clip, check_prompt, same_prompt
from ..runtime.errors import InputError
from ..settings.words import SOURCE_PROMPT
from .language import require_readable

NEUTRAL_PROMPTS = ("Photo", "a picture", "an image", "a painting", "art")
STRAYS = "a face", "an eye", "lips", "people", "a person standing", "a creature", "written words"
STRAY_TEMPLATES = tuple(f"{each}, {{}}" for each in STRAYS)
HARMLESS_TEMPLATES = ("a surface, {}", "a landscape, {}", "an object, {}", "a background, {}")


def check_prompts(
    prompt: str | None = None, source_prompt: str = SOURCE_PROMPT, negative: str = ""
) -> None:
    """Refuse bad prompts, before any download. A `prompt` of None is one that is not known yet."""
    check_prompt(source_prompt, "source prompt")
    check_prompt(negative, "negative prompt")
    if prompt is None:
        return
    check_prompt(prompt)
    if same_prompt(prompt, ""):
        raise InputError("the prompt is empty: name a style, such as 'a watercolor painting'")
    if same_prompt(prompt, source_prompt):
        raise InputError(f"the prompt {prompt!r} is the source prompt, so it asks for no change")
    if same_prompt(prompt, negative):
        raise InputError(f"{prompt!r} is both the prompt and the negative prompt")


class Reading(NamedTuple):
    """The CLIP embeddings of a style loss's prompts, on the CPU."""

    prompt: Tensor
    source: Tensor
    strays: Tensor
    negative: Tensor  # a unit direction, or zero


def read_prompts(clip: Clip, prompt: str, source_prompt: str, negative: str) -> Reading:
    require_readable(clip, prompt)
    require_readable(clip, source_prompt, "source prompt")
    require_readable(clip, negative, "negative prompt")
    text, source = clip.embed_texts([prompt, source_prompt])
    away = torch.zeros_like(text)
    if not same_prompt(negative, ""):
        away = F.normalize(clip.embed_texts([negative])[0] - neutral_embedding(clip), dim=0)
    return Reading(*(x.cpu() for x in (text, source, stray_directions(clip, prompt), away)))


def neutral_embedding(clip: Clip) -> Tensor:
    return clip.embed_texts(NEUTRAL_PROMPTS).mean(0)


def stray_directions(clip: Clip, prompt: str) -> Tensor:
    """Find the unit directions [N, D] of what CLIP tends to draw unasked: figures and lettering."""
    plain = clip.embed_ensemble(HARMLESS_TEMPLATES, prompt)
    strays = torch.stack([clip.embed_ensemble([template], prompt) for template in STRAY_TEMPLATES])
    return F.normalize(strays - plain, dim=1)
