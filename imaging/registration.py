"""Registration finds where a restyled picture shows each place of its photo.

It compares the directions of edges, which a style keeps, and not colours, which it does not.
"""

import math
from itertools import product
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime.errors import InputError
from .channels import to_rgb
from .colour.spaces import ramp
from .filters import blur
from .sizes import Size, mean_side, resize, scale_size, shrink, size_of, with_mean_side

SEARCHED_SIDE = 72  # px; zoom, stretch and shift are searched at this size
LEAST_SHARE, MOST_SHARE = 0.45, 1.3  # of the photo's side, which the edit's may span
STEP, STRETCHES = 1.035, 3  # between two zooms, and how many such steps the sides may differ by
LEVELS = (72, 4), (144, 4), (288, 3), (432, 1)  # sides, each with its Newton steps
CELLS, WAVES = 24, 7  # across the picture: the cells that are measured, and the drift's cosines
DRIFTS = 2e-4, 1e-3, 4e-3, 0.016  # the drift's deviations to choose among, as shares of a side
SAMPLE = 30  # px; an area of this many counts as one measurement
LEAST_SCORE = 5.0  # standard errors
ALIGNED = 0.4  # px of the finest level; a smaller mean displacement may be the estimate's error
SURE, UNSURE = 0.3, 0.05  # local correlations


class MismatchError(InputError):
    """Two pictures that should show the same thing do not."""


class Registration(NamedTuple):
    places: Tensor  # [1, 2, h, w] over the photo: x and y in the edit, from -1 to 1
    doubt: Tensor  # [1, 1, h, w]: 1 where the edit shows something else, or nothing
    lines_up: bool = False  # as it is, within the error of the estimate

    @staticmethod
    def none() -> "Registration":
        return Registration(_centres((2, 2)), torch.zeros(1, 1, 1, 1), lines_up=True)

    def aligned(self, edit: Tensor, size: Size) -> tuple[Tensor, Tensor]:
        """Resample `edit` onto a photo of `size`. Return RGB, and the mask of what it shows."""
        rgba = torch.cat([to_rgb(edit), edit[:, 3:].float().prod(1, keepdim=True)], dim=1)
        if self.lines_up:  # resampling would soften it for nothing
            return resize(rgba[:, :3], size).clamp(0, 1), resize(rgba[:, 3:], size, "bilinear")
        spanned, grid = self.spans(size), self._grid(size)
        if math.prod(spanned) < 0.8 * math.prod(size_of(edit)):
            rgba = resize(rgba, spanned)
        rgba = _sample(rgba, grid, "bicubic").clamp(0, 1)
        return rgba[:, :3], rgba[:, 3:] * _inside(grid, spanned)

    def side_of(self, edit: Tensor, size: Size) -> float:
        """Return the mean side that a photo of `size` has at the resolution of `edit`."""
        return mean_side(size) * mean_side(size_of(edit)) / mean_side(self.spans(size))

    def spans(self, size: Size) -> Size:
        """Return the size that the edit has on a photo of `size`."""
        down, across = self.places[0, 1].diff(dim=0), self.places[0, 0].diff(dim=1)
        height, width = (
            max(1, round(2 * length / float(step.mean() * count)))
            for length, step, count in zip(size, (down, across), size_of(self.places), strict=True)
        )
        return height, width

    def _grid(self, size: Size) -> Tensor:
        """Enlarge `places`. One more cell on each side carries their slope on to the border."""
        places, (height, width) = self.places, size_of(self.places)
        places = 2 * F.pad(places, [1] * 4, "replicate") - F.pad(places, [1] * 4, "reflect")
        inner = torch.tensor([width / (width + 2), height / (height + 2)])
        return _sample(places, _centres(size) * inner[:, None, None])


def register(photo: Tensor, edit: Tensor) -> Registration:
    """Undo the zoom, stretch, shift, crop and smooth drift of `edit`, or refuse it."""
    most = LEVELS[-1][0]
    photo, edit = (
        shrink(to_rgb(x.cpu().float()), side) for x, side in ((photo, most), (edit, 2 * most))
    )
    scale, offset = _search(photo, edit)
    shape, weights = size_of(photo), torch.zeros(2 + WAVES**2, 2)
    for side, steps in LEVELS:
        size = _level(shape, side)
        target, basis = _edge_field(resize(photo, size)), _basis(size)
        spanned = max(2, round(size[0] / float(scale[1]))), max(2, round(size[1] / float(scale[0])))
        source = resize(edit, spanned)
        for _ in range(steps):
            places = (_centres(size) + (basis @ weights).movedim(2, 0)) * scale + offset
            inside = _inside(places, spanned, margin=2)
            moving = _edge_field(_sample(source, places, "bicubic")) * inside
            weights = _newton_step(target * inside, moving, weights)
    size = with_mean_side(shape, 4 * CELLS)
    places = (_centres(size) + (_basis(size) @ weights).movedim(2, 0)) * scale + offset
    displacement = (places - _centres(size)).norm(dim=1).mean() * mean_side(shape) / 2
    return _judged(Registration(places, torch.empty(0), bool(displacement < ALIGNED)), photo, edit)


def _judged(found: Registration, photo: Tensor, edit: Tensor) -> Registration:
    """Refuse a match that chance explains, and map the doubt of any other."""
    size = _level(size_of(photo), LEVELS[2][0])
    moved, inside = found.aligned(edit, size)
    ours, theirs = (_edge_field(x) * inside for x in (resize(photo, size), moved))
    products = torch.stack(
        [(a * b).sum(1) for a, b in ((ours, theirs), (ours, ours), (theirs, theirs))], 1
    )
    both, a, b = products.sum((0, 2, 3))
    if not both / (a * b + 1e-9).sqrt() * (inside.sum() / SAMPLE).sqrt() > LEAST_SCORE:
        raise MismatchError(
            "the edit does not show the photo: their edges line up nowhere. It may be moved, "
            "stretched and cropped to half of each side, but not turned or mirrored"
        )
    both, a, b = blur(products, 8).split(1, 1)
    doubt = ramp(both / (a * b + 1e-9).sqrt(), SURE, UNSURE)
    return found._replace(doubt=doubt.maximum(1 - inside))


def _level(size: Size, side: int) -> Size:
    """A small picture is enlarged, but not far."""
    return with_mean_side(size, min(side, max(mean_side(size), LEVELS[1][0])))


def _edge_field(picture: Tensor) -> Tensor:
    """Return each edge's doubled angle as a vector, which is the same whichever side is dark."""
    picture = picture.expand(-1, -1, *(max(2, length) for length in size_of(picture)))
    dy, dx = torch.gradient(blur(picture, 0.8), dim=(2, 3))
    tensor = torch.stack([x.sum(1) for x in (dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy)], 1)
    field, energy = blur(tensor, 0.8).split([2, 1], 1)
    field = field / (energy + 0.5 * blur(energy, 8) + 2e-5)
    return field - blur(field, 5)


def _search(photo: Tensor, edit: Tensor) -> tuple[Tensor, Tensor]:
    """Try each zoom and stretch, with all shifts at once. Return the scale and the offset."""
    size = with_mean_side(size_of(photo), SEARCHED_SIDE)
    padded, edit = scale_size(size, 1.5, 16), shrink(edit, 3 * SEARCHED_SIDE)
    spectrum = torch.fft.rfft2(_edge_field(resize(photo, size)), padded)
    widest = min(a / b for a, b in zip(size, size_of(edit), strict=True))
    shapes = {size, scale_size(size_of(edit), widest)}  # stretched to the photo's shape, or cropped
    powers = range(round(math.log(LEAST_SHARE, STEP)), round(math.log(MOST_SHARE, STEP)) + 1)
    best = -math.inf, size, 0
    for shape, power in product(sorted(shapes), powers):
        field = _edge_field(resize(edit, zoomed := scale_size(shape, STEP**power)))
        ratios = (STEP ** (n / 2) for n in range(-STRETCHES, STRETCHES + 1))
        for span in ((max(1, round(zoomed[0] * x)), max(1, round(zoomed[1] / x))) for x in ratios):
            trial = F.interpolate(field, span, mode="bilinear")
            correlations = (spectrum * torch.fft.rfft2(trial, padded).conj()).sum(1)
            peak, place = torch.fft.irfft2(correlations, padded).flatten().max(0)
            best = max(best, (float(peak / (trial.norm() + 1e-6)), span, int(place)))
    lengths, spanned, period = (torch.tensor(x[::-1]) for x in (size, best[1], padded))
    centred = (lengths - spanned) / 2
    corner = torch.tensor(divmod(best[2], padded[1])[::-1])
    shift = (corner - centred + period / 2) % period - period / 2
    return (lengths / spanned)[:, None, None], (-2 * shift / spanned)[:, None, None]


def _newton_step(target: Tensor, moving: Tensor, weights: Tensor) -> Tensor:
    """Raise the fields' correlation. The drift is as small as the evidence lets it be."""
    size = size_of(target)
    cells, half = with_mean_side(size, CELLS), torch.tensor(size[::-1]) / 2
    ours, theirs = (torch.stack(torch.gradient(x[0], dim=(2, 1))) for x in (target, moving))
    slopes = (ours + theirs) / 2 * half[:, None, None, None]
    maps = [
        (slopes * (target - moving)).sum(1),
        (slopes[:, None] * slopes).sum(2).flatten(0, 1),
        torch.cat([(target * moving).sum(1), (target**2 + moving**2).sum(1) / 2]),
    ]
    pooled = F.adaptive_avg_pool2d(torch.cat(maps)[None], cells)
    both, energy = blur(pooled[:, 6:], 0.8).flatten(2)[0]
    correlation = (both / (energy + 1e-3)).clamp(0.02, 0.9)
    gradient, hessian = pooled[0, :2].flatten(1).T, pooled[0, 2:6].flatten(1).T.view(-1, 2, 2)
    # What only one of the pictures shows has slopes too, which say nothing of the shift.
    hessian = hessian * (2 * correlation / (1 + correlation))[:, None, None]
    count = math.prod(size) / math.prod(cells) / SAMPLE
    trust = count * correlation / ((1 - correlation**2) * (energy + 0.02))
    basis = _basis(cells).flatten(0, 1).double()
    matrix = torch.einsum("n,nk,nl,nij->kilj", trust.double(), basis, basis, hessian.double())
    matrix = matrix.reshape(weights.numel(), -1)
    pull = (basis.T @ (trust[:, None] * gradient).double()).flatten()
    pull += matrix @ weights.flatten().double()

    def posterior(drift: float) -> tuple[float, Tensor]:
        precision = _deviations(drift).repeat_interleave(2).double() ** -2
        solved = torch.linalg.solve(whole := matrix + precision.diag(), pull)
        return float(pull @ solved - whole.logdet() + precision.log().sum()), solved

    return max(map(posterior, DRIFTS), key=lambda pair: pair[0])[1].float().view_as(weights)


def _basis(size: Size) -> Tensor:
    """Return [H, W, K]: an affine map's three functions, and then the drift's cosines."""
    x, y = _centres(size)[0]
    waves = torch.arange(WAVES) * math.pi / 2
    down, across = (((line[:, None] + 1) * waves).cos() for line in (y[:, 0], x[0]))
    drift = (down[:, None, :, None] * across[:, None]).flatten(2)
    return torch.cat([torch.stack([x, y], 2), drift], 2)


def _deviations(drift: float) -> Tensor:
    """Return the prior's deviation for each function of the `_basis`. Short waves are weak."""
    numbers = torch.arange(WAVES) ** 2
    deviations = 2 * drift / (1 + (numbers[:, None] + numbers).flatten() / 8) ** 1.5
    return torch.cat([torch.full((3,), 0.05), deviations[1:]])


def _centres(size: Size) -> Tensor:
    return F.affine_grid(torch.eye(2, 3)[None], [1, 1, *size], False).movedim(3, 1)


def _sample(picture: Tensor, places: Tensor, mode: str = "bilinear") -> Tensor:
    return F.grid_sample(picture, places.movedim(1, 3), mode, "border", align_corners=False)


def _inside(places: Tensor, size: Size, margin: float = 0) -> Tensor:
    """Mask the `places` that lie within a picture of `size`, by `margin` pixels."""
    depth = (1 - places.abs()) * torch.tensor(size[::-1])[:, None, None] / 2
    return (depth.amin(1, keepdim=True) + 1 - margin).clamp(0, 1)
