"""Lay-ins that make their tones with marks on bare paper."""

import torch
from torch import Tensor

from ...imaging.colour.spaces import fit_gamut, join, ramp, split
from ...imaging.filters import blur, guided_blur, value_noise
from ...imaging.orientation import structure_tensor
from ...runtime.devices import to_device
from ...runtime.seeds import stream
from ..abstraction import abstract, follow_flow, line_strength, outlines
from ..maps import StrokeMaps
from .palette import INK, PAPER

SKETCHED = 0.003, 0.025  # the line strengths that give no line, and a full one
HATCHING = 0, -4e-4, 4e-4  # a faint structure tensor, which runs diagonally


def lines_on_paper(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Draw the edges, and hatch the shadows."""
    shade, chroma = _shade(photo)
    streaks = _streaks(photo, maps, 1.5, seed)
    tone = (0.8 * shade**1.7 + 0.22 * streaks * ramp(shade, 0.05, 0.5)).clamp(0, 1)
    bare = (1 - tone) * (1 - 0.85 * ramp(line_strength(photo, 0.7), *SKETCHED))
    return fit_gamut(join(INK + (PAPER - INK) * bare, chroma * (0.7 + 0.3 * streaks).clamp(0, 1)))


def smudges(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Rub in broad tones, and drag a soft stick over the paper's tooth."""
    shade, chroma = _shade(photo)
    rubbed = follow_flow(guided_blur(shade, shade, 4, 0.15), _hatching(photo), 8)
    rubbed = rubbed.lerp(shade, ramp(maps.care, 1, 2))
    tone = 0.08 + rubbed**1.15 + (0.035 + 0.08 * rubbed) * _streaks(photo, maps, 4, seed, 20)
    tone = (tone + 0.35 * blur(ramp(line_strength(photo, 1.3), *SKETCHED), 0.8)).clamp(0, 1)
    tooth = value_noise(photo, 1.6, stream(seed, "tooth")) * maps.texture
    tone = (tone + 0.35 * tooth * tone * (1.15 - tone)).clamp(0, 1)
    return fit_gamut(join(PAPER + (INK - PAPER) * tone, chroma))


def relief(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Print in one ink from a block, whose middle tones are cut with a gouge."""
    shade, chroma = _shade(photo)
    shade = shade + 0.5 * (shade - blur(shade, 10)) + 14 * line_strength(photo, 1.1).relu()
    shade = shade.maximum(outlines(photo, 1.5 * maps.care))
    bare = ramp(shade + 0.13 * _streaks(photo, maps, 3, seed), 0.66, 0.58)
    return fit_gamut(join(INK + (PAPER - INK) * bare, 0.4 * bare * chroma))


def _shade(photo: Tensor) -> tuple[Tensor, Tensor]:
    """Return the darkness, from 0 on what will be bare paper to 1, and the chroma."""
    lightness, chroma = split(abstract(photo, rounds=1))
    deviation, mean = torch.std_mean(lightness, correction=0)
    return 1 - ramp(lightness, 0, (mean + deviation).clamp(0.35, 0.9)), chroma


def _streaks(photo: Tensor, maps: StrokeMaps, width: float, seed: int, reach: int = 8) -> Tensor:
    """Smear noise along the photo's forms. It has unit deviation where all marks show."""
    noise = value_noise(photo, width, stream(seed, "hatching"))
    streaks = follow_flow(noise, _hatching(photo), reach)
    return streaks * maps.texture / streaks.square().mean().sqrt()


def _hatching(photo: Tensor) -> Tensor:
    return blur(structure_tensor(photo), 5) + to_device(HATCHING, photo)[:, None, None]
