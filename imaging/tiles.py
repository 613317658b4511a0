"""Working on a large picture with the memory of one tile."""

import math
from collections.abc import Callable, Iterable, Sequence
from types import EllipsisType
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ..runtime.devices import to_device
from ..runtime.memory import TILES, free_memory
from .sizes import Size, size_of

Box = tuple[EllipsisType, slice, slice]  # indexes a picture
PIECE, SEAM = 128, 8  # a sample is made of squares, and what lies near their edges does not count
MAX_TILES, LARGEST = 8, TILES[0]
BYTES_PER_PIXEL = 200  # of a frame on the device, with its working copies


def to_model_device(picture: Tensor, models: Sequence[nn.Module], tile: int) -> Tensor:
    """Move `picture` to the device of `models`, wherever a host has moved them.

    One of more than `MAX_TILES` goes only if there is ample room, and memory has not run out on a
    larger tile. Else only its tiles visit the device. So do those of any picture for Apple's GPUs,
    which share main memory and cannot resample.
    """
    if not models or (weight := next(models[0].parameters())).is_mps:
        return picture
    pixels = math.prod(size_of(picture))
    ample = tile == LARGEST and 2 * BYTES_PER_PIXEL * pixels < free_memory(weight.device)
    return picture.to(weight.device) if pixels <= MAX_TILES * tile**2 or ample else picture


def spans(length: int, tile: int, overlap: int) -> list[slice]:
    """Cover `length` with the fewest equal spans of at most `tile` that share `overlap`."""
    count = max(1, math.ceil((length - overlap) / (tile - overlap)))
    side = math.ceil((length + (count - 1) * overlap) / count)
    starts = (i * (length - side) // max(1, count - 1) for i in range(count))
    return [slice(start, start + side) for start in starts]


def boxes(size: Size, tile: int, overlap: int, grid: int = 1) -> list[Box]:
    """Cover `size` with tiles aligned to `grid`, or with one if it is within a tile's area."""
    height, width = (math.ceil(length / grid) for length in size)
    side = max(height, width) if height * width * grid**2 <= tile**2 else tile // grid
    rows, columns = (
        [slice(0, length)] if length <= side else spans(length, side, overlap // grid)
        for length in (height, width)
    )
    rows, columns = (
        [slice(x.start * grid, min(x.stop * grid, length)) for x in along]
        for along, length in zip((rows, columns), size, strict=True)
    )
    return [(..., y, x) for y in rows for x in columns]


def _scale_span(span: slice, factor: int) -> slice:
    return slice(span.start * factor, span.stop * factor)


def stitch(tiles: Sequence[Box], parts: Iterable[Tensor]) -> Tensor:
    """Join the `parts` that lie at `tiles`, each fading towards its edges."""
    if len(tiles) == 1:
        return next(iter(parts))
    size = max(y.stop for _, y, _ in tiles), max(x.stop for _, _, x in tiles)
    for number, (box, part) in enumerate(zip(tiles, parts, strict=True)):
        if number == 0:
            total, weights = part.new_zeros(*part.shape[:2], *size), part.new_zeros(size)
        weight = torch.outer(*(to_device(_tent(length), part) for length in size_of(part)))
        total[box] += part * weight
        weights[box] += weight
    return total.div_(weights)


def in_strips(work: Callable[[Tensor], Tensor], picture: Tensor, reach: int = 0) -> Tensor:
    """Apply `work`, which looks up to `reach` pixels far, to strips of a megapixel each."""
    rows, parts = max(1, 2**20 // picture.shape[3]), []
    for top in range(0, picture.shape[2], rows):
        above = min(top, reach)
        strip = work(picture[:, :, top - above : top + rows + reach])
        parts.append(strip[:, :, above : above + rows])
    return torch.cat(parts, dim=2)


def in_tiles(network: Callable[[Tensor], Tensor], x: Tensor, tile: int, overlap: int) -> Tensor:
    """Run an enlarging `network` tile by tile, with gradient checkpointing."""
    tiles = boxes(size_of(x), tile, overlap)
    if len(tiles) == 1:
        return network(x)
    parts = [checkpoint(network, x[box], use_reentrant=False) for box in tiles]
    scale = parts[0].shape[-1] // tiles[0][2].stop
    return stitch([(..., _scale_span(y, scale), _scale_span(x, scale)) for _, y, x in tiles], parts)


class Sample(NamedTuple):
    picture: Tensor
    visible: Tensor | None  # [1, 1, H, W]: how much each place counts, if not all alike


def sample_patches(picture: Tensor, visible: Tensor | None, side: int = 1024) -> Sample:
    """Return the picture, or a mosaic of its patches if it is larger than a square of `side`."""
    height, width = size_of(picture)
    if height * width <= side**2:
        return Sample(picture, visible)
    tall, wide, most = min(PIECE, height), min(PIECE, width), (side // PIECE) ** 2
    down = min(max(1, round(math.sqrt(most * height / width))), most)
    rows, columns = _pieces(height, tall, down), _pieces(width, wide, most // down)
    inner = torch.outer(_tent(tall).repeat(down) > SEAM, _tent(wide).repeat(most // down) > SEAM)
    shown = inner[None, None] * (1.0 if visible is None else visible[:, :, rows][..., columns])
    return Sample(picture[:, :, rows][..., columns], shown)


def _pieces(length: int, piece: int, count: int) -> Tensor:
    """Return the indices of `count` evenly spread runs."""
    starts = ((torch.arange(count) + 0.5) * length / count - piece / 2).clamp(0, length - piece)
    return (starts.long()[:, None] + torch.arange(piece)).flatten()


def _tent(length: int) -> Tensor:
    steps = torch.arange(length) + 0.5
    return torch.minimum(steps, length - steps)
