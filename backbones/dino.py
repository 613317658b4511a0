"""DINOv2-small (Oquab et al. 2023), which says what each part of a picture shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from ..imaging.colour.spaces import normalise, ramp
from ..imaging.examples import EXAMPLES
from ..imaging.files import from_pil
from ..imaging.sizes import Size, mean_side, resize, size_of, with_mean_side
from ..runtime.devices import contiguous_if_mps, mixed_precision, to_device
from ..runtime.gradients import deterministic_attention
from ..runtime.progress import Downloading
from ..runtime.seeds import stream
from .downloads import HubFile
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
PIXELS_PER_CELL, MIN_CELLS, MAX_CELLS = 23, 10, 44  # of a photo's mean side
FOR_FACES = 16  # the cells that a small photo gets, if it has pixels for them
PLACE_AXES = 8
# An example picture, a square of it (top, left, side), and the face in that square's 16x16 cells.
FACES = (
    ("astronaut", (0, 0, 448), (3, 6, 7, 9)),
    ("astronaut", (20, 125, 200), (6, 12, 5, 11)),
    ("cat", (0, 90, 300), (4, 14, 3, 13)),
)
NO_FACE, SURE_FACE = 0.36, 0.54  # cosines with those
UNLIKE, ALIKE, HUE, TONE = 0.3, 0.5, 0.04, 0.25  # cosines and tolerances within a face


class DinoFeatures(NamedTuple):
    """What a picture shows, in a grid of cells."""

    tokens: Tensor  # [1, C, h, w]: unit vectors, near to each other for like things
    faces: Tensor  # [1, 1, h, w] in 0..1
    people: Tensor  # the middles of those faces that are human, and so have skin

    def grow_faces(self, picture: Tensor) -> "DinoFeatures":
        """Extend each face to its brow and neck: the cells of like meaning and colour."""
        cells = resize(picture, size_of(self.faces), "bilinear")
        meaning, colours = (x[0].flatten(1).T for x in (self.tokens, cells))
        traits = torch.cat([colours / (colours.sum(1, True) + 0.1) / HUE, colours / TONE], dim=1)
        alike = ((meaning @ meaning.T - UNLIKE) / (ALIKE - UNLIKE)).clamp(0, 1)
        alike = alike * (-torch.cdist(traits, traits).square() / 2).exp()
        inner = 5 * F.avg_pool2d(self.faces, 3, 1, 1) - 4  # a cell at its edge holds the backdrop
        more = (alike * inner.flatten()).amax(1).view_as(self.faces)
        return self._replace(faces=torch.maximum(self.faces, (1.3 * more).clamp(max=1)))

    def attenuate_large_faces(self) -> "DinoFeatures":
        """Faces that fill the picture count for less: strokes are small beside their eyes."""
        return self._replace(faces=self.faces * (1.25 - 1.25 * self.faces.mean()).clamp(0.5, 1))


class Dino(nn.Module):
    name = DEFAULT

    def __init__(self) -> None:
        super().__init__()
        self.net = VisionTransformer()
        self._known: tuple[Tensor, ...] | None = None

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

    def forward(self, picture: Tensor, cells: float | None = None) -> DinoFeatures:
        """A larger picture is read in more cells, so that its smaller faces are found."""
        size = size_of(picture)
        least = max(MIN_CELLS, min(FOR_FACES, mean_side(size) / PATCH))
        cells = cells or min(max(mean_side(size) / PIXELS_PER_CELL, least), MAX_CELLS)
        rows = self.features(picture, cells_for(size, cells)).movedim(1, 3)
        *faces, axes = (to_device(known, rows) for known in self._landmarks())
        human, pet = (ramp((rows @ x.T).amax(3)[:, None], NO_FACE, SURE_FACE) for x in faces)
        meaning = F.normalize(rows - rows @ axes.T @ axes, dim=3).movedim(3, 1)
        found = meaning, torch.maximum(human, pet), (human - pet).relu()
        return DinoFeatures(*(x.to(picture.device) for x in found)).grow_faces(picture)

    def _landmarks(self) -> tuple[Tensor, ...]:
        """Compute the features of human and of pets' faces, and the axes that encode position.

        Matching by place would copy a painting's layout. Plain noise differs in nothing else.
        """
        if self._known is None:
            faces = []
            for name, (y, x, side), (top, bottom, left, right) in FACES:
                photo = from_pil(Image.open(EXAMPLES[name]))  # so that painting needs no pyvips
                square = photo[..., y : y + side, x : x + side]
                faces.append(
                    self.features(square, (16, 16))[0, :, top:bottom, left:right].flatten(1)
                )
            noise = 0.5 + 0.1 * torch.randn(1, 3, 224, 224, generator=stream(0, "place"))
            places = self.features(noise, (16, 16))[0].flatten(1).T.cpu()
            axes = torch.linalg.svd(places, full_matrices=False).Vh[:PLACE_AXES]
            self._known = torch.cat(faces[:-1], dim=1).T.cpu(), faces[-1].T.cpu(), axes
        return self._known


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
