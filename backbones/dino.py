"""DINOv2-small (Oquab et al. 2023), which says what each part of a picture shows."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.colour.spaces import normalise
from ..imaging.sizes import Size, mean_side, resize, size_of, with_mean_side
from ..runtime.devices import contiguous_if_mps, mixed_precision, to_device
from ..runtime.gradients import deterministic_attention
from ..runtime.progress import Downloading
from ..runtime.seeds import stream
from .downloads import HubFile
from .segmenter import Segments, segment
from .vgg import DEVIATION, MEAN
from .vit import PATCH, TRAINED_CELLS, VisionTransformer
from .weights import assemble, locate, read_tensors, reading

ARCHITECTURE = "vit_small_patch14_dinov2"
DEFAULT = "DINOv2-small"
MODELS = {
    DEFAULT: HubFile(
        DEFAULT,
        f"timm/{ARCHITECTURE}.lvd142m",
        "model.safetensors",
        "4610ca143709d58a633b6397a74412c2c3842454",
    )
}
PIXELS_PER_CELL, MIN_CELLS, MAX_CELLS = 23, 10, 32  # of a photo's mean side
FOR_FACES = 16  # the cells that a small photo gets, if it has pixels for them
PLACE_AXES = 8


class DinoFeatures(NamedTuple):
    tokens: Tensor  # [1, C, h, w]: unit vectors, near to each other for like things
    segments: Segments


class Dino(nn.Module):
    name = DEFAULT

    def __init__(self) -> None:
        super().__init__()
        self.net = VisionTransformer()

    def features(self, picture: Tensor, cells: Size) -> Tensor:
        """[1, 3, H, W] in 0..1 -> unit vectors [1, 384, *cells], on the model's device."""
        net, (height, width) = self.net, cells
        picture = resize(picture, (PATCH * height, PATCH * width)).to(net.pos_embed.device)
        places = net.pos_embed[:, 1:].mT.unflatten(2, (TRAINED_CELLS, TRAINED_CELLS))
        with mixed_precision(picture.device), deterministic_attention(picture):
            x = net.patch_embed["proj"](contiguous_if_mps(normalise(picture, MEAN, DEVIATION)))
            x = contiguous_if_mps(x) + resize(places, cells)
            x = torch.cat([net.cls_token + net.pos_embed[:, :1], x.flatten(2).mT], dim=1)
            x = net.norm(net.blocks(x))[:, 1:]
        return F.normalize(x.float(), dim=2).mT.unflatten(2, cells)

    def forward(self, picture: Tensor) -> DinoFeatures:
        """A larger picture is read in more cells, so that its smaller faces are found."""
        size = size_of(picture)
        least = max(MIN_CELLS, min(FOR_FACES, mean_side(size) / PATCH))
        cells = min(max(mean_side(size) / PIXELS_PER_CELL, least), MAX_CELLS)
        tokens = self.features(picture, cells_for(size, cells))
        return DinoFeatures(self._without_place(tokens).to(picture), segment(tokens, picture))

    def meaning(self, picture: Tensor, cells: float) -> Tensor:
        """Read only the `tokens` of `forward`, in about `cells`² cells."""
        tokens = self.features(picture, cells_for(size_of(picture), cells))
        return self._without_place(tokens).to(picture)

    def _without_place(self, tokens: Tensor) -> Tensor:
        rows, axes = tokens.movedim(1, 3), to_device(self._place_axes, tokens)
        return F.normalize(rows - rows @ axes.T @ axes, dim=3).movedim(3, 1)

    @cached_property
    def _place_axes(self) -> Tensor:
        """Find the axes that encode position, in plain noise, which differs in nothing else.

        Matching by place would copy a painting's layout.
        """
        noise = 0.5 + 0.1 * torch.randn(1, 3, 224, 224, generator=stream(0, "place"))
        places = self.features(noise, (16, 16))[0].flatten(1).T.cpu()
        return torch.linalg.svd(places, full_matrices=False).Vh[:PLACE_AXES]


def cells_for(size: Size, across: float) -> Size:
    """Choose a grid of about `across`² cells in the shape of `size`."""
    height, width = with_mean_side(size, PATCH * across, PATCH)
    return height // PATCH, width // PATCH


def load_dino(
    name: str | Path = DEFAULT, folders: Sequence[Path] = (), progress: Downloading | None = None
) -> Dino:
    """Load the model of `MODELS` from `folders` or the hub, or else a file of its weights."""
    path, remedy = locate(MODELS, name, folders, progress)
    with reading(path, "DINOv2-small in timm's format", remedy):
        return assemble(Dino, {f"net.{key}": t for key, t in read_tensors(path).items()})
