"""A colour grade predicted from a prompt.

Guidance moves a picture's overall colour slowly and unreliably. A linear map from CLIP's picture
embeddings to colour statistics (`geodesic-style train palette`) also reads text embeddings, and
gives the palette at once.
"""

import logging
import math
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.checkpoints import read_checkpoint
from ..backbones.clip import Clip
from ..backbones.weights import ASSETS, reading
from ..imaging.colour.spaces import Grade, split
from ..imaging.statistics import tokens
from ..imaging.tiles import Sample
from .language import require_readable
from .prompts import neutral_embedding

log = logging.getLogger(__name__)
KIND = "palette"
TEXT_GAIN = 2.5  # text embeddings lie nearer to each other than the pictures that they describe
AVERAGE_WARMTH = 0.03  # of the pictures that a shift is measured from
FULL_TINT = 0.18  # the strongest cast, as chroma
MONOCHROME = -2.5  # the shift in log chroma that leaves no colour
MAX_SATURATION = 1.15
DARKEST, LIGHTEST = -0.65, 0.9  # logits of the mean lightness


def statistics(picture: Tensor) -> Tensor:
    """Measure the mean lightness, mean chroma (two numbers) and log rms chroma of [1, 3, H, W]."""
    lightness, chroma = (planes[0].flatten(1) for planes in split(picture))
    strength = (chroma.square().sum(0).mean().sqrt() + 0.02).log()
    return torch.cat([lightness.mean(1), chroma.mean(1), strength[None]])


@cache
def _load_palette_map(clip_name: str) -> tuple[Tensor, Tensor]:
    path = ASSETS / f"palette-{clip_name}.safetensors"
    with reading(path, "a palette map", "It ships with Geodesic Style: install the pack again."):
        checkpoint = read_checkpoint(path, KIND)
        if checkpoint is None:
            raise ValueError("its metadata is missing")
        return checkpoint.tensors["map"].float(), checkpoint.tensors["neutral"].float()


def grade_for(clip: Clip, prompt: str, source: Tensor) -> Grade:
    """Predict the grade that takes `source`, in 0..1, to the prompt's palette."""
    require_readable(clip, prompt)
    mapping, neutral = _load_palette_map(clip.name)
    if F.cosine_similarity(neutral_embedding(clip).cpu(), neutral, dim=0) < 0.99:
        log.warning("The palette is left as it is: this CLIP is not OpenAI's %s", clip.name)
        return Grade()
    shift = TEXT_GAIN * (clip.embed_texts([prompt])[0].cpu() - neutral) @ mapping
    return _shift_to_grade(shift, statistics(source).cpu())


def grade_towards(reference: Sample, source: Tensor) -> Grade:
    """Fit the grade that gives `source` the lightness, cast and colourfulness of `reference`."""
    own, target = _measure_colours(source, None), _measure_colours(*reference)
    exposure = target[0].logit(0.05) - own[0].logit(0.05)
    saturation = min(float(target[3] / (own[3] + 0.01)), MAX_SATURATION)
    warm, green = (target[1:3] - saturation * own[1:3]).tolist()
    return Grade(float(exposure), saturation, (warm, green))


def _measure_colours(picture: Tensor, visible: Tensor | None) -> Tensor:
    """Measure the mean lightness, the mean chroma (two numbers) and the deviation of chroma."""
    colours = tokens(torch.cat(split(picture), dim=1), visible)[0]
    deviation = colours[:, 1:].var(0, correction=0).sum().sqrt()
    return torch.cat([colours.mean(0), deviation[None]]).cpu()


def _shift_to_grade(shift: Tensor, own: Tensor) -> Grade:
    """Turn a prompt's `shift` from the average picture into a grade of one with statistics `own`.

    Small shifts are noise and do nothing, so most styles keep the photo's colours.
    """
    lighter, warmer, greener, more_vivid = shift.tolist()
    if more_vivid > 0:
        colour = min(1 + 0.15 * more_vivid, MAX_SATURATION)
    else:
        colour = max(0, 1 - (more_vivid / MONOCHROME) ** 2)

    # Old varnish turns blues teal, and CLIP has learned that: a cool cast gives up its green.
    warmer += AVERAGE_WARMTH
    cast = torch.tensor([warmer, greener - max(0, min(greener, -warmer))])
    # A monochrome style is tinted only on stronger evidence: sepia is, and ink is not.
    dead_zone = 0.05 + 0.11 * (1 - min(colour, 1))
    amount = min(max((math.hypot(warmer, greener) - dead_zone) / FULL_TINT, 0), 1)
    saturation = colour * (1 - 0.45 * amount)
    tint = amount * (FULL_TINT * F.normalize(cast, dim=0) - 0.7 * saturation * own[1:3])
    return Grade(_limit_exposure(lighter, float(own[0])), saturation, tuple(tint.tolist()))


def _limit_exposure(lighter: float, lightness: float) -> float:
    """Limit the exposure that a prompt asks for, so that it stops at `DARKEST` or `LIGHTEST`."""
    now = float(torch.tensor(lightness).logit(0.05))
    return min(max(2.2 * lighter, min(0, DARKEST - now)), max(0, LIGHTEST - now))
