"""The strength of a draft that came without its settings."""

import torch

from ...imaging.colour.transfer import sample_pixels, tone_quantiles
from ...imaging.references import Style
from ...pipeline.stages import Frame
from ..luminance_target import posterisation

NEAR, FULL = 0.01, 0.8  # tones that count as equal, and how far those of a full draft go at least
FULL_PRINT = 0.5  # a print's go less far, since a dark photo gets more ink than the print has


def estimate_strength(frame: Frame, style: Style, known: float | None = None) -> float:
    """Estimate how far the draft's tones have gone from the photo's to the style's."""
    if known is not None:
        return known
    photo, draft = (tone_quantiles(x, frame.area).cpu() for x in (frame.original, frame.picture))
    if photo.equal(draft):  # it is no draft, but the photo itself
        return 1
    samples, weights = [x.sample(frame.index, 128) for x in style], [x.weight for x in style]
    wanted = sum(weight * tone_quantiles(*x) for x, weight in zip(samples, weights, strict=True))
    full = FULL + (FULL_PRINT - FULL) * float(posterisation(sample_pixels(samples, weights)))
    gone, whole = ((x - photo)[0].square().mean(1) + NEAR**2 for x in (draft, wanted))
    # With kept colours, only the lightness goes.
    return float(torch.maximum(gone[0] / whole[0], gone.sum() / whole.sum())) ** 0.5 / full
