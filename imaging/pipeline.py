"""What surrounds every method: frames, devices, regions, masks, colour, alpha and video."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from ..runtime.devices import to_device
from ..runtime.gradients import differentiable
from ..runtime.memory import TILES, with_tile_that_fits
from ..runtime.progress import Progress, part_of, quiet
from .channels import check_pictures, to_rgb
from .colour import with_colours_of
from .controls import Controls
from .counts import frame_count, item
from .likeness import Subject, likeness_map
from .masks import mask_for, shares
from .motion import Carried, carry
from .sizes import Size, require_same_shape, resize, size_of
from .tiles import MOST_TILES, within_reach

HOLD = 0.8  # in a sequence, the share of a trusted pixel that comes from the frame before
NEW_SCENE = 0.3  # with less of the frame trusted than this, nothing is carried
BYTES_PER_PIXEL = 200  # of a frame on the device, with its working copies


@dataclass(frozen=True)
class Frame:
    """What a method is given. The pictures are RGB [1, 3, H, W] in 0..1, on one device."""

    picture: Tensor
    original: Tensor  # the photo, where `picture` is a draft; else `picture`
    area: Tensor | None  # where the result will show; on the CPU, since it chooses samples
    likeness: Tensor  # [1, 1, h, w]; 1 keeps the photo
    subject: Subject | None  # of the photo, if anything asked for it
    previous: Carried | None
    index: int
    controls: Controls


class Method(Protocol):
    @property
    def models(self) -> Sequence[nn.Module]: ...

    def working_memory(self, size: Size, controls: Controls) -> int:
        """The bytes that a picture of `size` takes on the device, beside the weights."""

    def __call__(self, frame: Frame, tile: int, progress: Progress) -> Tensor:
        """The whole frame, painted in tiles of no more than the given side."""


class Layer(NamedTuple):
    method: Method
    region: Tensor | None = None
    weight: float = 1.0


class Stage(NamedTuple):
    """Layers that divide a picture between them."""

    layers: Sequence[Layer]
    cost: int = 1  # its share of the progress bar


class Painted(NamedTuple):
    scene: Tensor  # a frame's photo, then each layer's share of it
    result: Tensor


@dataclass(eq=False)
class Pipeline:
    """Runs its stages in turn on each frame. In a sequence, a call goes on from the call before."""

    stages: Sequence[Stage]
    controls: Controls
    batches: Sequence[tuple[str, Tensor]] = ()  # the methods' inputs with an item for each frame
    reader: nn.Module | None = None  # from a photo to its `Subject`
    last: Sequence[Painted] = ()  # by each stage, in a sequence

    def __post_init__(self) -> None:
        self.stages = [stage for stage in self.stages if stage.layers]

    def then(self, later: "Pipeline") -> "Pipeline":
        """With the stages of `later`, which get this one's result as their draft."""
        return replace(
            self, stages=[*self.stages, *later.stages], reader=self.reader or later.reader
        )

    @property
    def layers(self) -> list[Layer]:
        return [layer for stage in self.stages for layer in stage.layers]

    @property
    def models(self) -> list[nn.Module]:
        models = [model for layer in self.layers for model in layer.method.models]
        return list(dict.fromkeys([*models, self.reader] if models and self.reader else models))

    def working_memory(self, size: Size) -> int:
        frame = BYTES_PER_PIXEL * min(math.prod(size), MOST_TILES * TILES[0] ** 2)
        needs = (layer.method.working_memory(size, self.controls) for layer in self.layers)
        return frame + max(needs, default=0)

    def __call__(
        self, pictures: Tensor, progress: Progress = quiet, originals: Tensor | None = None
    ) -> Tensor:
        """[B, 1, 3 or 4, H, W] in 0..1 -> float32 RGB of the same size, with its alpha if any."""
        check_pictures(pictures)
        if originals is not None:
            check_pictures(originals)
            require_same_shape(draft=pictures, original=originals)
        own = [("pictures", pictures), ("originals", originals), ("masks", self.controls.mask)]
        own.append(("likeness masks", self.controls.likeness_mask))
        regions = [("regions", layer.region) for layer in self.layers]
        count = frame_count([*own, *self.batches, *regions])
        with differentiable(*self.models):
            results = torch.empty(count, *size_of(pictures), max(3, pictures.shape[1]))
            for index, result in enumerate(results.movedim(3, 1).split(1)):
                result.copy_(item(pictures, index))
                original = None if originals is None else item(originals, index)
                show = part_of(progress, index, count)
                with_tile_that_fits(partial(self._frame, result, original, index, show))
        return results.movedim(3, 1).to(pictures.device)

    def stream(
        self, frames: Iterable[tuple[Tensor, Controls]], progress: Progress = quiet
    ) -> Iterator[Tensor]:
        """Each picture under its own controls, read only when the one before is done."""
        for picture, self.controls in frames:
            yield self(picture, progress)

    def resume(self, picture: Tensor, result: Tensor) -> None:
        """Go on from a frame that an earlier run painted. Its draft is painted again."""
        if self.stages and self.controls.frames == "sequence":
            drafts = replace(self, stages=self.stages[:-1])
            drafts(picture)
            scene = _scene(to_rgb(picture), self._shares(self.stages[-1], size_of(picture), 0))
            fits = size_of(picture) == size_of(result)
            self.last = [*drafts.last, Painted(scene, to_rgb(result))] if fits else ()

    def _shares(self, stage: Stage, size: Size, index: int) -> list[Tensor]:
        regions = [mask_for(layer.region, index, size) for layer in stage.layers]
        parts = shares(regions, [layer.weight for layer in stage.layers], size)
        mask = mask_for(self.controls.mask, index, size)
        return parts if mask is None else [part * mask for part in parts]

    def _frame(
        self, result: Tensor, original: Tensor | None, index: int, show: Progress, tile: int
    ) -> None:
        """Paint on `result`, which holds the input: one upload, all stages, one download."""
        size, shown = size_of(result), result[:, 3:] > 0 if result.shape[1] == 4 else 1
        canvas = within_reach(result, self.models, tile)
        photo = to_rgb(canvas) if original is None else resize(to_rgb(original.to(canvas)), size)
        (likeness, subject), last = self._survey(photo, index), []
        for number, stage in enumerate(self.stages):
            parts, previous = self._shares(stage, size, index), None
            if self.controls.frames == "sequence":
                scene = _scene(photo, parts)
                previous = _carried(self.last[number], scene) if self.last else None
            picture, rgb = to_rgb(canvas), canvas[:, :3]
            change, progress = torch.zeros_like(picture), self._part(show, number)
            for place, (layer, share) in enumerate(zip(stage.layers, parts, strict=True)):
                if (area := share * shown).any():
                    partly = None if area.min() == 1 else area
                    frame = Frame(
                        picture, photo, partly, likeness, subject, previous, index, self.controls
                    )
                    painted = layer.method(frame, tile, part_of(progress, place, len(parts)))
                    change += _change(rgb, painted, to_device(share, rgb), frame)
            rgb = torch.where(change == 0, rgb, (rgb + change).clamp(0, 1))
            canvas = torch.cat([rgb, canvas[:, 3:]], dim=1)
            if self.controls.frames == "sequence":
                last.append(Painted(scene, rgb))
        result.copy_(canvas.cpu())
        self.last = last

    def _survey(self, photo: Tensor, index: int) -> tuple[Tensor, Subject | None]:
        controls = self.controls
        subject = self.reader(photo).by_need() if self.reader and self.stages else None
        marked = mask_for(controls.likeness_mask, index, size_of(photo))
        marked = None if marked is None else to_device(marked, photo)
        faces = subject.faces if subject and controls.faces else None
        return likeness_map(photo, controls.likeness, faces, marked), subject

    def _part(self, progress: Progress, number: int) -> Progress:
        least = min(stage.cost for stage in self.stages)
        costs = [stage.cost // least for stage in self.stages]
        return part_of(progress, sum(costs[:number]), sum(costs), costs[number])


def _change(rgb: Tensor, painted: Tensor, share: Tensor, frame: Frame) -> Tensor:
    """What a layer adds to `rgb`. It is exactly 0 outside the layer's share."""
    if frame.previous is not None:  # at a soft edge, what is carried is already part photo
        carried, trust = frame.previous
        painted = torch.lerp(painted, carried, HOLD * trust * share**4)
    return share * (with_colours_of(painted, frame.original, frame.controls.keep_colours) - rgb)


def _scene(photo: Tensor, parts: Sequence[Tensor]) -> Tensor:
    return torch.cat([photo, *(to_device(part, photo) for part in parts)], dim=1)


def _carried(last: Painted, scene: Tensor) -> Carried | None:
    if last.scene.shape != scene.shape:
        return None
    carried = carry(last.result.to(scene), last.scene.to(scene), scene)
    return carried if carried.trust.mean() > NEW_SCENE else None
