"""A small decoder on DINOv2's tokens, which finds faces, skin, hair and lettering."""

from functools import cache, partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import blur
from ..imaging.sizes import resize, scale_size, size_of
from ..runtime.devices import to_device
from .vit import WIDTH
from .weights import ASSETS, read_tensors

ZOOM = 6  # its pixels across one of DINOv2's cells
CLASSES = 5  # anything else, a person's face, other skin, an animal's face, and lettering


class Segments(NamedTuple):
    """Maps [1, 1, h, w] in 0..1."""

    faces: Tensor  # of people and of animals
    skin: Tensor  # of people, with their eyes and lips
    hair: Tensor  # loosely: it reaches onto collars and the ground
    lettering: Tensor

    @property
    def small_faces(self) -> Tensor:
        """Faces that fill the picture count for less: strokes are small beside their eyes."""
        return self.faces * (1.25 - 1.25 * self.faces.mean()).clamp(0.5, 1)


def segment(tokens: Tensor, picture: Tensor) -> Segments:
    """Segment `picture`. Its `tokens` [1, 384, h, w] say what is there, and it where that ends."""
    small = resize(picture, scale_size(size_of(tokens), ZOOM), "bilinear").to(tokens)
    enlarge, tokens = partial(resize, size=size_of(small), mode="bilinear"), tokens * WIDTH**0.5
    meaning = enlarge(_layer("cells", _layer("tokens", tokens).relu()).float())
    tint = 8 * (small / (small.mean(1, keepdim=True) + 0.05)).diff(dim=1)
    x = torch.cat([meaning, tint, 4 * small - 2, 8 * (small - blur(small, 4))], dim=1)
    x = _layer("pixels", x).relu()
    for dilation in (2, 4, 1):
        x = x + _layer(f"dilated {dilation}", x, dilation).relu()
    chances = (meaning[:, :CLASSES] + _layer("classes", x)).softmax(1)
    other, face, body, animal, lettering = chances.split(1, dim=1)
    hair = other * enlarge(_layer("hair", tokens).float()).sigmoid()
    return Segments._make(x.to(picture) for x in (face + animal, face + body, hair, lettering))


def _layer(name: str, x: Tensor, dilation: int = 1) -> Tensor:
    kernel, bias = (to_device(_shipped()[f"{name}.{part}"], x) for part in ("weight", "bias"))
    x = F.pad(x, [dilation * (kernel.shape[3] // 2)] * 4, "replicate")
    return F.conv2d(x, kernel, bias, dilation=dilation)


@cache
def _shipped() -> dict[str, Tensor]:
    """Read the weights. As part of `Dino`, they would change the fingerprint that looks hold."""
    return {key: x.float() for key, x in read_tensors(ASSETS / "segmenter.safetensors").items()}
