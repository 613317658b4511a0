"""What surrounds every method: from a batch to its takes, and from those to results."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar

import torch
from torch import Tensor, nn

from ..imaging.channels import check_pictures, to_rgb
from ..imaging.controls import Controls
from ..imaging.masks import frame_count, item, mask_for, region_shares
from ..imaging.sizes import Size, require_same_shape, resize, size_of
from ..imaging.tiles import MAX_TILES
from ..runtime.memory import TILES
from ..runtime.progress import Progress, part_of, quiet
from .frame import FrameInputs, Layer, Stage
from .guides import changed_mask
from .series import paint_series
from .video.sequence import paint_sequence

BYTES_PER_PIXEL = 200  # of a frame on the device, with its working copies
T = TypeVar("T")


@dataclass(eq=False)
class Pipeline:
    """Runs its stages in turn on each frame. In a sequence, a call goes on from the call before."""

    stages: Sequence[Stage]
    controls: Controls
    batches: Sequence[tuple[str, Tensor]] = ()  # the methods' inputs with an item for each frame
    reader: nn.Module | None = None  # from a photo to its `Subject`
    changing: bool = False  # whether the style does, from frame to frame
    last: tuple[FrameInputs, Tensor] | None = (
        None  # the end of a sequence's call before, and its result
    )

    def __post_init__(self) -> None:
        self.stages = [stage for stage in self.stages if stage.layers]
        self.changing |= any(len(batch) > 1 for _, batch in self.batches)

    def then(self, later: "Pipeline") -> "Pipeline":
        """With the stages of `later`, which get this one's result as their draft."""
        return replace(
            self, stages=[*self.stages, *later.stages], reader=self.reader or later.reader
        )

    def under(self, **controls: object) -> "Pipeline":
        """With these controls changed."""
        return replace(self, controls=replace(self.controls, **controls))  # type: ignore[arg-type]

    @property
    def layers(self) -> list[Layer]:
        return [layer for stage in self.stages for layer in stage.layers]

    @property
    def models(self) -> list[nn.Module]:
        models = [model for layer in self.layers for model in layer.method.models]
        return list(dict.fromkeys([*models, self.reader] if models and self.reader else models))

    def working_memory(self, size: Size) -> int:
        frame = BYTES_PER_PIXEL * min(math.prod(size), MAX_TILES * TILES[0] ** 2)
        needs = (layer.method.working_memory(size, self.controls) for layer in self.layers)
        return frame + max(needs, default=0)

    def count(self, *batches: tuple[str, Tensor | None]) -> int:
        """The number of results that `batches` make with the pipeline's own."""
        masks = ("masks", self.controls.mask), ("likeness masks", self.controls.likeness_mask)
        regions = [("regions", layer.region) for layer in self.layers]
        return frame_count([*batches, *masks, *self.batches, *regions])

    def __call__(
        self, pictures: Tensor, progress: Progress = quiet, originals: Tensor | None = None
    ) -> Tensor:
        """[B, 1, 3 or 4, H, W] in 0..1 -> float32 RGB of the same size, with its alpha if any."""
        check_pictures(pictures)
        if originals is not None:
            check_pictures(originals)
            require_same_shape(draft=pictures, original=originals)
        count = self.count(("pictures", pictures), ("originals", originals))
        self.controls.require_keys_within(count)

        def take(index: int) -> FrameInputs:
            if index < 0 and self.last:
                return self.last[0]
            original = None if originals is None else item(originals, index)
            return self.take(item(pictures, index), index, original)

        done = {-1: self.last[1]} if self.last else {}
        with torch.inference_mode(False), torch.no_grad():
            batch = torch.empty(count, *size_of(pictures), max(3, pictures.shape[1])).movedim(3, 1)
            for index, result in paint_frames(Lazy([*done, *range(count)], take), progress, done):
                batch[index] = result[0]
            if self.controls.frames == "sequence":
                self.last = take(count - 1), batch[-1:].clone()
        return batch.to(pictures.device)

    def take(self, picture: Tensor, index: int = 0, original: Tensor | None = None) -> FrameInputs:
        """`picture` as frame `index` of the pipeline's batches."""
        size, controls = size_of(picture), self.controls
        drafted = original is not None and not original.is_set_to(picture)
        picture = picture.to("cpu", torch.float32, copy=True)
        picture = picture.expand(-1, 3, -1, -1) if picture.shape[1] == 1 else picture
        parts, mask = [], torch.zeros(1, 1, *size)
        for layers, _ in self.stages:
            regions = [mask_for(layer.region, index, size) for layer in layers]
            parts.append(region_shares(regions, [layer.weight for layer in layers], size))
            mask = torch.maximum(mask, torch.stack(parts[-1]).sum(0).clamp(max=1))
        if (chosen := mask_for(controls.mask, index, size)) is not None:
            mask *= chosen
        photo = None
        if original is not None and drafted:
            photo = resize(to_rgb(original.cpu()), size).clamp(0, 1)
            mask *= changed_mask(to_rgb(picture), photo)
        marked = mask_for(controls.likeness_mask, index, size)
        rest = self.stages, controls, self.models, self.reader, self.changing
        return FrameInputs(picture, photo, parts, mask, marked, index, *rest)


def paint_frames(
    takes: Mapping[int, FrameInputs],
    progress: Progress = quiet,
    done: Mapping[int, Tensor] = {},
    share: slice = slice(None),
) -> Iterator[tuple[int, Tensor]]:
    """Each result that is not `done`, with its number, in any order.

    `takes` and `done` are read as they are needed. `share` chooses among pictures, or among the
    shots of a sequence, so that processes can divide the work.
    """
    first = takes[min(number for number in takes if number >= 0)]
    if first.controls.frames == "sequence" and first.stages:
        return paint_sequence(takes, first, progress, done, share)
    numbers = [number for number in list(takes)[share] if number not in done]
    if first.controls.frames == "series" and first.stages and len(takes) > 1 and numbers:
        return paint_series(takes, numbers, progress)
    return _apart(takes, numbers, progress)


def _apart(
    takes: Mapping[int, FrameInputs], numbers: Sequence[int], progress: Progress
) -> Iterator[tuple[int, Tensor]]:
    for place, number in enumerate(numbers):
        take = takes[number]
        yield number, take.finished(take.painted(part_of(progress, place, len(numbers))))


class Lazy(Mapping[int, T]):
    def __init__(self, numbers: Iterable[int], read: Callable[[int], T]) -> None:
        self._numbers, self._read = dict.fromkeys(numbers), lru_cache(1)(read)

    def __getitem__(self, number: int) -> T:
        if number not in self:
            raise KeyError(number)
        return self._read(number)

    def __contains__(self, number: object) -> bool:
        return number in self._numbers

    def __iter__(self) -> Iterator[int]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)
