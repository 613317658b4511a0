"""Like to like: each part of a picture takes the broad colour of its kind in the painting."""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from ..backbones.dino import Dino
from ..backbones.statistics import tokens
from ..imaging.colour import join, split
from ..imaging.counts import item
from ..imaging.references import Style, cache_key, sample_at
from ..imaging.sizes import resize, size_of
from ..imaging.takes import Frame
from ..imaging.washes import wash
from ..runtime.devices import to_device
from ..runtime.seeds import stream
from .normalisation import as_map

MATCH = 0.7
STRETCH, REACH = 1.3, 1.3  # a mean of many cells is duller than any, and a wash thins it
WASH = 0.22, 0.13  # its reach, as a share of the side, and its tolerance of colour
CELLS = 16  # across a painting
TEMPERATURE = 0.035
WHIM = 0.03  # the deviation of what a seed adds to the cosines of each of the painting's cells
UNLIKE, ALIKE = 0.04, 0.14  # cosines; a part with nothing like it in the painting is left alone
LIGHTNESS = 0.35  # moves less than chroma, or the subject would lose its light and dark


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
            meaning = self.dino(picture, CELLS).meaning
            colours = resize(picture, size_of(meaning), "bilinear")
            found.append((tokens(meaning, visible)[0], tokens(colours, visible)[0]))
        return found

    def shift(self, frame: Frame, picture: Tensor, painted: Tensor) -> Tensor:
        """What to add to `painted`, which was made of `picture`."""
        if not self.amount or frame.subject is None:
            return torch.zeros_like(picture)
        ours = tokens(frame.subject.meaning.to(picture))[0]
        cells = resize(painted, size_of(frame.subject.meaning), "bilinear")
        shift = torch.zeros_like(cells)
        references = self.cells(cache_key(self.style, frame.index, 0, False)[0])
        for reference, found in zip(self.style, references, strict=True):
            theirs, colours = (to_device(x, picture) for x in found)
            whim = WHIM * torch.randn(len(theirs), generator=stream(self.seed, "match"))
            cosines = ours @ theirs.T
            wanted = _balanced((cosines + to_device(whim, cosines)) / TEMPERATURE) @ colours
            wanted = torch.lerp(colours.mean(0), wanted, STRETCH)
            sure = ((cosines.amax(1, keepdim=True) - UNLIKE) / (ALIKE - UNLIKE)).clamp(0, 1)
            shift += reference.weight * as_map(sure * (wanted - tokens(cells)), cells)
        lightness, chroma = split(REACH * self.amount * shift)
        return wash(join(LIGHTNESS * lightness, chroma), picture, *WASH)


def _balanced(logits: Tensor) -> Tensor:
    """Shares [N, M] after three of Sinkhorn's steps, so that no one spot serves for everything."""
    for _ in range(3):
        logits = logits.log_softmax(1)
        logits = logits - 0.5 * logits.logsumexp(0, keepdim=True)
    return logits.softmax(1)
