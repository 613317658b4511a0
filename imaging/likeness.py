"""How closely each pixel follows the photo: one map, which every method obeys."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .colour import join, split
from .filters import blur, guided_blur
from .sizes import mean_side, resize, scaled, size_of, with_mean_side

USUAL = 0.5  # the likeness that the methods are tuned at
FACES = 0.55  # how far a face goes from the picture's likeness towards 1
SKIN = 0.7  # the share of that for its cheeks and brow, which can bear more paint than its eyes
SOFT = 0.028  # features of more contrast survive the paint with less help
UNLIKE, ALIKE, HUE, TONE = 0.3, 0.5, 0.04, 0.25  # cosines and tolerances within a face
SIDE = 512  # that pixel sizes here refer to
FINEST, BROADEST = 0.6, 7.0  # px; the blurs between which features lie


class Subject(NamedTuple):
    """What a picture shows, in a grid of cells."""

    meaning: Tensor  # [1, C, h, w]: unit vectors, near to each other for like things
    faces: Tensor  # [1, 1, h, w] in 0..1

    def with_whole_faces(self, picture: Tensor) -> "Subject":
        """With the brow and neck of each face: the cells like its own in meaning and colour."""
        cells = resize(picture, size_of(self.faces), "bilinear")
        meaning, colours = (x[0].flatten(1).T for x in (self.meaning, cells))
        traits = torch.cat([colours / (colours.sum(1, True) + 0.1) / HUE, colours / TONE], dim=1)
        alike = ((meaning @ meaning.T - UNLIKE) / (ALIKE - UNLIKE)).clamp(0, 1)
        alike = alike * (-torch.cdist(traits, traits).square() / 2).exp()
        inner = 5 * F.avg_pool2d(self.faces, 3, 1, 1) - 4  # a cell at its edge holds the backdrop
        more = (alike * inner.flatten()).amax(1).view_as(self.faces)
        return self._replace(faces=torch.maximum(self.faces, (1.3 * more).clamp(max=1)))

    def by_need(self) -> "Subject":
        """Faces that fill the picture count for less: strokes are small beside their eyes."""
        return self._replace(faces=self.faces * (1.25 - 1.25 * self.faces.mean()).clamp(0.5, 1))


def likeness_map(
    photo: Tensor, level: float, faces: Tensor | None, marked: Tensor | None
) -> Tensor:
    """[1, 1, h, w]: `level`, more on `faces`, and 1 where `marked`."""
    size = with_mean_side(size_of(photo), SIDE / 2)
    lightness = split(resize(photo, size, "bilinear"))[0]
    likeness = torch.full_like(lightness, level)
    if faces is not None:
        faces = blur(resize(faces, size, "bilinear"), 2)
        features = blur((blur(lightness, 0.5) - blur(lightness, 2)).abs(), 1.5)
        contrast = blur(features, 8) + 0.002
        faces, features = faces * (SOFT / contrast).clamp(0.6, 1), features / contrast
        likeness += (1 - level) * FACES * faces * (SKIN + (1 - SKIN) * (features - 0.5).clamp(0, 1))
    if marked is not None:
        likeness += (1 - likeness) * resize(marked, size, "bilinear")
    return likeness


def holding(likeness: Tensor, like: Tensor) -> Tensor:
    """For each pixel of `like`, how far `likeness` is above the usual: 0 to 1."""
    above = resize(likeness.to(like), size_of(like), "bilinear") - USUAL
    return (above / (1 - USUAL)).clamp(0, 1)


def loosened(photo: Tensor, likeness: Tensor) -> Tensor:
    """Without its small detail, as far as `likeness` is below the usual."""
    below = (1 - resize(likeness.to(photo), size_of(photo), "bilinear") / USUAL).clamp_min(0)
    if not below.any():
        return photo
    half = resize(photo, scaled(size_of(photo), 0.5), "bilinear")
    simple = guided_blur(half, half.mean(1, keepdim=True), 2, 0.15)
    return torch.lerp(photo, resize(simple, size_of(photo), "bilinear"), below)


def held(painted: Tensor, photo: Tensor, amount: Tensor) -> Tensor:
    """Redraw the photo's features in `painted`, at the contrast and in the colours found there.

    Broad colour and the finest grain stay, so nothing looks pasted in.
    """
    unit = mean_side(size_of(painted)) / SIDE
    both = torch.cat([torch.cat(split(x), dim=1) for x in (painted, photo)])
    ours, theirs = (blur(both, FINEST * unit) - blur(both, BROADEST * unit)).split(1)
    powers = blur(torch.cat([ours[:, :1], theirs[:, :1]], dim=1).square(), 12 * unit) + 1e-5
    gain = (powers[:, :1] / powers[:, 1:]).sqrt().clamp(0.6, 1.8)
    change = amount * (torch.cat([gain * theirs[:, :1], theirs[:, 1:]], dim=1) - ours)
    return painted + join(change[:, :1], change[:, 1:])
