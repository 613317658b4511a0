"""From words to directions in CLIP's space."""

import torch.nn.functional as F
from torch import Tensor

from ..backbones.clip import Clip, check_prompt, fits, same_prompt
from ..runtime.errors import InputError

SOURCE_PROMPT = "Photo"
TEMPLATES = ("{}", "{}", "an artwork in the style of {}")  # the bare prompt counts twice
NEUTRAL_PROMPTS = ("Photo", "a picture", "an image", "a painting", "art")
STRAY_SUBJECTS = ("a face", "eyes", "text, letters, a signature")


def check_prompts(prompt: str, source_prompt: str = SOURCE_PROMPT) -> None:
    """Needs no weights, so callers can refuse a prompt before anything is downloaded."""
    check_prompt(prompt)
    check_prompt(source_prompt)
    if same_prompt(prompt, ""):
        raise InputError("the prompt is empty: name a style, such as 'a watercolor painting'")
    if same_prompt(prompt, source_prompt):
        raise InputError(f"the prompt {prompt!r} is the source prompt, so it asks for no change")


def style_embedding(clip: Clip, prompt: str) -> Tensor:
    """The prompt read as a manner and not as a thing to draw: its mean over `TEMPLATES`."""
    phrases = [phrase for template in TEMPLATES if fits(phrase := template.format(prompt))]
    return F.normalize(clip.embed_texts(phrases).mean(0), dim=0)


def neutral_embedding(clip: Clip) -> Tensor:
    return clip.embed_texts(NEUTRAL_PROMPTS).mean(0)


def stray_directions(clip: Clip, wanted: Tensor) -> Tensor:
    """Unit vectors [N, D] towards what CLIP likes to draw unasked, at right angles to `wanted`."""
    directions = clip.embed_texts(STRAY_SUBJECTS) - neutral_embedding(clip)
    wanted = F.normalize(wanted, dim=0)
    return F.normalize(directions - (directions @ wanted)[:, None] * wanted, dim=1)
