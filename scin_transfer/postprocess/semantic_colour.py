"""Like to like: each part of a picture takes the broad colour of its kind in the painting."""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from ...backbones.dino import Dino
from ...imaging.colour.spaces import join, split
from ...imaging.filters import joint_bilateral_upsample
from ...imaging.masks import item
from ...imaging.references import Style, cache_key, sample_at
from ...imaging.sizes import resize, size_of
from ...imaging.statistics import spread_sample, tokens
from ...pipeline.frame import Frame
from ...runtime.devices import to_device
from ...runtime.seeds import stream
from ..network.normalisation import as_map

MATCH = 0.7
STRETCH, REACH = 1.3, 1.3  # a mean of many cells is duller than any, and a wash thins it
WASH = 0.22, 0.13  # its reach, as a share of the side, and its tolerance of colour
CELLS = 16  # across a painting
TEMPERATURE = 0.035
JITTER = 0.03  # the deviation of what a seed adds to the cosines of each of the painting's cells
UNLIKE, ALIKE = 0.04, 0.14  # cosines; a part with nothing like it in the painting is left alone
LIGHTNESS = 0.35  # moves less than chroma, or the subject would lose its light and dark
SKIN_SAMPLES, SKIN_NEIGHBOURS = 1024, 32  # so a colour must cover some of the painting to serve
SKIN_CHROMA_WEIGHT = 3  # how much chroma counts in the search, beside lightness
SKIN_LIGHTNESS, SKIN_HUE = 0.7, 0.85  # how far each goes
SKIN_SIGMAS = 0.04, 0.08  # its reach, as a share of the side, and its tolerance of colour


@dataclass(eq=False)
class Matcher:
    style: Style
    dino: Dino | None
    amount: float
    seed: int

    def __post_init__(self) -> None:
        self.cells = lru_cache(1)(self._cells)

    def _cells(self, index: int) -> list[tuple[Tensor, Tensor]]:
        """Of each reference: meanings [M, C] and colours [M, 3]."""
        assert self.dino is not None
        found = []
        for reference in self.style:
            picture, visible = sample_at(item(reference.pictures, index).cpu(), 256)
            meaning = self.dino(picture, CELLS).tokens
            colours = resize(picture, size_of(meaning), "bilinear")
            found.append((tokens(meaning, visible)[0], tokens(colours, visible)[0]))
        return found

    def shift(self, frame: Frame, picture: Tensor, painted: Tensor) -> Tensor:
        """What to add to `painted`, which was made of `picture`."""
        if not self.amount or frame.subject is None:
            return torch.zeros_like(picture)
        ours = tokens(frame.subject.tokens.to(picture))[0]
        cells = resize(painted, size_of(frame.subject.tokens), "bilinear")
        shift = torch.zeros_like(cells)
        references = self.cells(cache_key(self.style, frame.index, 0, False)[0])
        for reference, found in zip(self.style, references, strict=True):
            theirs, colours = (to_device(x, picture) for x in found)
            whim = JITTER * torch.randn(len(theirs), generator=stream(self.seed, "match"))
            cosines = ours @ theirs.T
            wanted = _balanced((cosines + to_device(whim, cosines)) / TEMPERATURE) @ colours
            wanted = torch.lerp(colours.mean(0), wanted, STRETCH)
            sure = ((cosines.amax(1, keepdim=True) - UNLIKE) / (ALIKE - UNLIKE)).clamp(0, 1)
            shift += reference.weight * as_map(sure * (wanted - tokens(cells)), cells)
        lightness, chroma = split(REACH * self.amount * shift)
        return joint_bilateral_upsample(join(LIGHTNESS * lightness, chroma), picture, *WASH)


def _balanced(logits: Tensor) -> Tensor:
    """Shares [N, M] after three of Sinkhorn's steps, so that no one spot serves for everything."""
    for _ in range(3):
        logits = logits.log_softmax(1)
        logits = logits - 0.5 * logits.logsumexp(0, keepdim=True)
    return logits.softmax(1)


def match_skin(painted: Tensor, photo: Tensor, faces: Tensor, pixels: Tensor) -> Tensor:
    """`faces` is a grid of cells, and `pixels` [3, N] are the style's."""
    ours, own = (resize(x, size_of(faces), "bilinear") for x in (painted, photo))
    colours = spread_sample(pixels.T[None], SKIN_SAMPLES)
    distances = torch.cdist(_skin_descriptors(tokens(own)), _skin_descriptors(colours))[0]
    nearest = colours[0, distances.topk(SKIN_NEIGHBOURS, largest=False).indices].mean(1)
    lightness, chroma = split(as_map(nearest[None], own) - ours)
    return painted + joint_bilateral_upsample(
        faces * join(SKIN_LIGHTNESS * lightness, SKIN_HUE * chroma), photo, *SKIN_SIGMAS
    )


def _skin_descriptors(colours: Tensor) -> Tensor:
    return torch.lerp(colours.mean(2, keepdim=True), colours, SKIN_CHROMA_WEIGHT)
