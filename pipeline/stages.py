"""A stage divides a picture between methods, and each is given a `Frame` to paint."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from ..backbones.dino import DinoFeatures
from ..imaging.colour.spaces import keep_chroma
from ..imaging.controls import Controls
from ..imaging.masks import Masks
from ..imaging.sizes import Size, resize, size_of
from ..runtime.devices import to_device
from ..runtime.progress import Progress, part_of
from .multiscale import most_pixels


class Warped(NamedTuple):
    picture: Tensor  # an earlier result, moved to where things are now
    confidence: Tensor  # [1, 1, h, w]: 0 where something new has come into view


@dataclass(frozen=True)
class Frame:
    """What a method is given. The pictures are RGB [1, 3, H, W] in 0..1, on one device."""

    picture: Tensor
    original: Tensor  # the photo, where `picture` is a draft; else `picture`
    area: Tensor | None  # where the result will show; on the CPU, since it chooses samples
    likeness: Tensor  # [1, 1, h, w]; 1 keeps the photo
    features: DinoFeatures | None  # of the photo, if anything asked for it
    previous: Warped | None  # on the CPU, since it decides the number of steps
    index: int
    controls: Controls

    @property
    def newness(self) -> float:
        """From 0, if all of the picture is carried from an earlier one, to 1."""
        return 1 if self.previous is None else 1 - float(self.previous.confidence.mean())


class Method(ABC):
    pointwise = False  # whether a pixel's result depends on its own colour alone, as with a LUT
    bytes_per_pixel = 400  # of its working memory
    models: Sequence[nn.Module] = ()

    def working_memory(self, size: Size, controls: Controls) -> int:
        """Estimate the bytes that a picture of `size` takes on the device, beside the weights."""
        return self.bytes_per_pixel * most_pixels(size, controls.stroke_size)

    @abstractmethod
    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        """Paint the whole frame, in tiles of no more than the given side."""


class Layer(NamedTuple):
    method: Method
    region: Masks | None = None
    weight: float = 1.0


# A "first" stage gets the picture reduced to its first scale. A "finer" one gets that result beside
# the whole photo, and is left out if the two are of one size.
Scale = Literal["whole", "first", "finer"]


class Stage(NamedTuple):
    """Layers that divide a picture between them."""

    layers: Sequence[Layer]
    cost: int = 1  # in passes of SCIN
    scale: Scale = "whole"
    side: int = 0  # of the first scale, if it does not follow from the stroke size
    # If it comes last: the only colours [N, 3] that a frame may have, whatever is blended later.
    palette: Callable[[int], Tensor] | None = None
    local: bool = True  # whether a part of a picture can be painted without the rest
    steady: bool = False  # whether it is cheap, and paints a thing alike in every frame


def paint_layers(
    layers: Sequence[Layer],
    parts: Sequence[Tensor],
    shown: Tensor,
    frame: Frame,
    tile: int,
    progress: Progress,
) -> Tensor:
    """Paint each layer that has a part of what is `shown`, and mix them by their `parts`."""
    size, mixed, total = size_of(frame.original), frame.picture, torch.zeros(())
    for place, (layer, part) in enumerate(zip(layers, parts, strict=True)):
        if not (share := part * shown).any():
            continue
        area = None if share.min() == 1 else resize(share, size_of(frame.picture), "bilinear")
        painted = layer.method(
            replace(frame, area=area), tile, part_of(progress, place, len(parts))
        )
        painted = keep_chroma(painted, frame.original, frame.controls.keep_colours).clamp(0, 1)
        if len(parts) > 1:
            total = total + (part := resize(part, size, "bilinear") + 1e-9)
            painted = torch.lerp(resize(mixed, size), painted, to_device(part / total, painted))
        mixed = painted
    return resize(mixed, size)
