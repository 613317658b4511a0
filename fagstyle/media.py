"""CLIP says which lay-in suits a prompt: that whose media it reads as most alike."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch.nn.functional as F
from torch import Tensor

from ..backbones.clip import Clip


class Medium(NamedTuple):
    """What a lay-in suits, and what guidance may do to it. The numbers are shares of a step."""

    examples: Sequence[str]  # they mark out its part of CLIP's space; a prompt need hold none
    shapes: float = 1
    bare_shapes: float = 0.5  # where the photo has none, as in a clear sky
    marks: float = 0.7  # the finest ones, where no shapes are drawn
    colour: float = 1
    brushed: bool = False  # whether an enlargement gets finer strokes, which would cut up a pattern


PHOTOGRAPHIC = "a photograph", "a film still", "glowing light", "a 3D render", "metal and stone"
CARTOONS = "a cartoon", "a comic strip with outlines", "cel-shaded anime", "vector illustration"
OILS = (
    "an oil painting",
    "thick acrylic paint",
    "expressionist brushwork",
    "an impressionist canvas",
)
DRAWINGS = "a pencil drawing", "a pen and ink sketch", "an engraving"
MEDIA = {
    "none": Medium(PHOTOGRAPHIC, bare_shapes=0.25, marks=0.5, brushed=True),
    "flat": Medium((*CARTOONS, "a flat poster print"), 0.5, 0.03, 0.25, 0.6),
    "halftone": Medium(
        ("a pop art print", "a comic book page with halftone dots"), 0.4, 0.03, 0.25
    ),
    "woodblock": Medium(("a Japanese woodblock print",), 0.6, 0.1, 0.3, 0.6),
    "strokes": Medium(OILS, colour=0.7, brushed=True),
    "washes": Medium(("a watercolour painting", "an ink wash painting"), 0.8, 0.4, 0.4, 0.6, True),
    "dabs": Medium(("a painting made of dots",), 0.5, 0.15, 0.5, 0.7),
    "tiles": Medium(("a mosaic of small tiles",), 0.7, 0.4, 0.5),
    "panes": Medium(("a leaded glass window",), 0.8, 0.4, 0.5),
    "relief": Medium(("a linocut", "a black and white woodcut"), 0.5, 0.05, 0.25, 0.3),
    "smudges": Medium(("a smudged charcoal drawing", "soft chalk pastel"), 0.7, 0.2, 0.5, 0.6),
    "lines": Medium(DRAWINGS, 0.7, 0.05, 0.4, 0.6),
}


_EXAMPLES = [(name, phrase) for name, medium in MEDIA.items() for phrase in medium.examples]
_embedded: WeakKeyDictionary[Clip, Tensor] = WeakKeyDictionary()


def lay_in_for(clip: Clip, prompt: str) -> str:
    if clip not in _embedded:
        _embedded[clip] = clip.embed_texts([phrase for _, phrase in _EXAMPLES]).cpu()
    centre = (examples := _embedded[clip]).mean(0)
    cosines = F.normalize(examples - centre, dim=1) @ (clip.embed_texts([prompt])[0].cpu() - centre)
    return _EXAMPLES[int(cosines.argmax())][0]
