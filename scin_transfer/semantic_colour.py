"""Semantic colour transfer: each region takes the colour of its DINOv2 matches in the painting."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..backbones.dino import Dino
from ..imaging.colour.spaces import join, ramp, split
from ..imaging.colour.transfer import sinkhorn
from ..imaging.filters import joint_bilateral_upsample
from ..imaging.masks import item
from ..imaging.references import Style, cached, sample_at, style_index
from ..imaging.sizes import resize, size_of
from ..imaging.statistics import spread_sample, tokens
from ..pipeline.stages import Frame
from ..runtime.devices import to_device
from ..runtime.seeds import stream
from .network.normalisation import as_map

CONTRAST_GAIN = 1.3  # makes up for averaging the matched colours, which dulls them
SHIFT_GAIN = 1.3  # makes up for the upsampling, which weakens a shift
SIGMAS = 0.22, 0.13  # of that upsampling: in space, as a share of the side, and in colour
CELLS = 16  # DINOv2 tokens across a painting
TEMPERATURE = 0.035
JITTER = 0.03  # the deviation of the seeded noise on the cosines of each of the painting's tokens
# The cosines of a region's best match at which it is left alone, and at which it moves fully.
LIKELY, SURE = (0.04, 0.14), (0.1, 0.28)
LIGHTNESS_GAIN = 0.35  # lightness moves less than chroma, or the subject would lose its shading
SKIN_SAMPLES, SKIN_NEIGHBOURS = 1024, 32  # so a colour must cover some of the painting to be used
SKIN_CHROMA_WEIGHT = 3  # the weight of chroma beside lightness in the nearest-neighbour search
SKIN_LIGHTNESS_GAIN, SKIN_CHROMA_GAIN = 0.7, 0.85
SKIN_SIGMAS = 0.04, 0.08


@dataclass(eq=False)
class Matcher:
    style: Style
    dino: Dino | None
    amount: float
    seed: int
    cosines: tuple[float, float] = LIKELY

    def __post_init__(self) -> None:
        self.encoded = cached(self._encode_style, self.style, "meaning", self.dino)

    def _encode_style(self, index: int) -> list[tuple[Tensor, Tensor]]:
        """Return each reference's DINOv2 tokens [M, C] and their colours [M, 3]."""
        assert self.dino is not None
        encoded = []
        for reference in self.style:
            picture, visible = sample_at(item(reference.pictures, index).cpu(), 256)
            features = self.dino.meaning(picture, CELLS)
            colours = resize(picture, size_of(features), "bilinear")
            encoded.append((tokens(features, visible)[0], tokens(colours, visible)[0]))
        return encoded

    def shift(self, frame: Frame, picture: Tensor, painted: Tensor) -> Tensor:
        """Return the colour shift to add to `painted`, the stylized `picture`."""
        if not self.amount or frame.features is None:
            return torch.zeros_like(picture)
        queries = tokens(frame.features.tokens.to(picture))[0]
        cells = resize(painted, size_of(frame.features.tokens), "bilinear")
        shift = torch.zeros_like(cells)
        references = self.encoded(style_index(self.style, frame.index))
        for reference, encoded in zip(self.style, references, strict=True):
            keys, colours = (to_device(x, picture) for x in encoded)
            jitter = JITTER * torch.randn(len(keys), generator=stream(self.seed, "match"))
            cosines = queries @ keys.T
            plan = sinkhorn((cosines + to_device(jitter, cosines)) / TEMPERATURE, steps=3, rate=0.5)
            target = torch.lerp(colours.mean(0), plan @ colours, CONTRAST_GAIN)
            confidence = ramp(cosines.amax(1, keepdim=True), *self.cosines)
            shift += reference.weight * as_map(confidence * (target - tokens(cells)), cells)
        lightness, chroma = split(SHIFT_GAIN * self.amount * shift)
        return joint_bilateral_upsample(join(LIGHTNESS_GAIN * lightness, chroma), picture, *SIGMAS)


def match_skin(painted: Tensor, photo: Tensor, faces: Tensor, pixels: Tensor) -> Tensor:
    """Shift the grid cells in `faces` to the style's `pixels` [3, N] that are nearest to skin."""
    result, skin = (resize(x, size_of(faces), "bilinear") for x in (painted, photo))
    colours = spread_sample(pixels.T[None], SKIN_SAMPLES)
    distances = torch.cdist(_weight_chroma(tokens(skin)), _weight_chroma(colours))[0]
    nearest = colours[0, distances.topk(SKIN_NEIGHBOURS, largest=False).indices].mean(1)
    lightness, chroma = split(as_map(nearest[None], skin) - result)
    shift = faces * join(SKIN_LIGHTNESS_GAIN * lightness, SKIN_CHROMA_GAIN * chroma)
    return painted + joint_bilateral_upsample(shift, photo, *SKIN_SIGMAS)


def _weight_chroma(colours: Tensor) -> Tensor:
    return torch.lerp(colours.mean(2, keepdim=True), colours, SKIN_CHROMA_WEIGHT)
