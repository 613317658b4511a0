"""A small decoder on DINOv2's tokens, which finds faces, skin and lettering."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import blur
from ..imaging.sizes import resize, scale_size, size_of
from ..runtime.devices import to_device
from .weights import ASSETS, read_tensors

ZOOM = 6  # its pixels across one of DINOv2's cells
CLASSES = 5  # anything else, a person's face, other skin, an animal's face, and lettering


class Segments(NamedTuple):
    """Maps [1, 1, h, w] in 0..1."""

    faces: Tensor  # of people and of animals
    skin: Tensor  # of people, with their eyes and lips
    lettering: Tensor


def segment(tokens: Tensor, picture: Tensor) -> Segments:
    """Segment `picture` by its `tokens` [1, 384, h, w]."""
    small = resize(picture, scale_size(size_of(tokens), ZOOM), "bilinear").to(tokens)
    weights = {name: to_device(x, tokens) for name, x in _shipped().items()}
    _, face, body, animal, lettering = decode(weights, tokens, small).softmax(1).split(1, dim=1)
    return Segments(face + animal, face + body, lettering)


def decode(weights: Mapping[str, Tensor], tokens: Tensor, small: Tensor) -> Tensor:
    """Compute the classes' logits. The tokens say what is there, and `small` where it ends."""

    def layer(name: str, x: Tensor, dilation: int = 1) -> Tensor:
        kernel = weights[f"{name}.weight"]
        x = F.pad(x, [dilation * (kernel.shape[3] // 2)] * 4, "replicate")
        return F.conv2d(x, kernel, weights[f"{name}.bias"], dilation=dilation)

    meaning = layer("cells", layer("tokens", tokens * tokens.shape[1] ** 0.5).relu())
    meaning = resize(meaning.float(), size_of(small), "bilinear")
    tint = 8 * (small / (small.mean(1, keepdim=True) + 0.05)).diff(dim=1)
    x = torch.cat([meaning, tint, 4 * small - 2, 8 * (small - blur(small, 4))], dim=1)
    x = layer("pixels", x).relu()
    for dilation in (2, 4, 1):
        x = x + layer(f"dilated {dilation}", x, dilation).relu()
    return meaning[:, :CLASSES] + layer("classes", x)


@cache
def _shipped() -> dict[str, Tensor]:
    """Read the weights. As part of `Dino`, they would change the fingerprint that looks hold."""
    return {key: x.float() for key, x in read_tensors(ASSETS / "segmenter.safetensors").items()}
