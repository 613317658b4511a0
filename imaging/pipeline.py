"""What surrounds every method: frames, regions, masks, colour, alpha and video."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from ..runtime.gradients import differentiable
from ..runtime.memory import with_tile_that_fits
from ..runtime.progress import Progress, part_of, quiet
from .channels import check_pictures, to_rgb
from .colour import with_colours_of
from .controls import Controls
from .counts import frame_count, item
from .masks import mask_for, shares
from .motion import Carried, carry
from .sizes import require_same_shape, resize, size_of

HOLD = 0.8  # in a sequence, the share of a trusted pixel that comes from the frame before
NEW_SCENE = 0.3  # with less of the frame trusted than this, nothing is carried


@dataclass(frozen=True)
class Frame:
    """What a painter is given. The pictures are RGB [1, 3, H, W] in 0..1, on the CPU."""

    picture: Tensor
    original: Tensor  # the photo, where `picture` is a draft; else `picture`
    area: Tensor | None  # where the result will show, if not everywhere
    index: int
    stroke_size: float
    carried: Carried | None
    progress: Progress


Painter = Callable[[Frame, int], Tensor]
"""Paints the whole frame, in tiles of no more than the given side."""


@dataclass(frozen=True, eq=False)
class Layer:
    paint: Painter
    region: Tensor | None = None
    weight: float = 1.0


class Pipeline:
    """Paints frames one at a time. In a sequence, a call goes on from the call before.

    `controls` may be replaced between calls, as for a mask that moves.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        controls: Controls,
        models: Sequence[nn.Module] = (),
        batches: Sequence[tuple[str, Tensor | None]] = (),
    ) -> None:
        """`batches` names the painters' own inputs that may hold one item per frame."""
        self.layers, self.controls, self.models = layers, controls, models
        self.batches = [*batches, *(("regions", layer.region) for layer in layers)]
        self._last: tuple[Tensor, Tensor] | None = None  # what a frame showed, and its result

    def __call__(
        self, pictures: Tensor, progress: Progress = quiet, originals: Tensor | None = None
    ) -> Tensor:
        """[B, 1, 3 or 4, H, W] in 0..1 -> float32 RGB of the same size, with its alpha if any."""
        check_pictures(pictures)
        size = size_of(pictures)
        if originals is not None:
            check_pictures(originals)
            require_same_shape(draft=pictures, original=originals)
        own = [("pictures", pictures), ("originals", originals), ("masks", self.controls.mask)]
        count = frame_count([*own, *self.batches])
        with differentiable(*self.models):
            results = torch.empty(count, *size, max(3, pictures.shape[1])).movedim(3, 1)
            for index in range(count):
                results[index] = item(pictures, index)[0]
                original = None if originals is None else item(originals, index).cpu()
                result = results[index : index + 1]
                self._paint(result, original, index, part_of(progress, index, count))
        return results.to(pictures.device)

    def remember(self, picture: Tensor, result: Tensor) -> None:
        """Go on from a frame that an earlier run painted."""
        if self.controls.frames == "sequence" and size_of(picture) == size_of(result):
            scene = torch.cat([to_rgb(picture), *self._shares(picture, 0)], dim=1)
            self._last = scene, to_rgb(result)

    def _shares(self, picture: Tensor, index: int) -> list[Tensor]:
        size = size_of(picture)
        regions = [mask_for(layer.region, index, size) for layer in self.layers]
        parts = shares(regions, [layer.weight for layer in self.layers], size)
        mask = mask_for(self.controls.mask, index, size)
        return parts if mask is None else [part * mask for part in parts]

    def _paint(self, result: Tensor, original: Tensor | None, index: int, show: Progress) -> None:
        """Paint on `result`, which holds the input. Pixels in no layer's share are not touched."""
        picture, rgb = to_rgb(result), result[:, :3]
        original = picture if original is None else resize(to_rgb(original), size_of(picture))
        parts, carried = self._shares(picture, index), None
        if self.controls.frames == "sequence":
            scene = torch.cat([original, *parts], dim=1)
            carried = self._carried(scene)
        change, strokes = torch.zeros_like(picture), self.controls.stroke_size
        for number, (layer, share) in enumerate(zip(self.layers, parts, strict=True)):
            area = share * (result[:, 3:] > 0) if result.shape[1] == 4 else share
            if area.any():
                progress = part_of(show, number, len(parts))
                partly = None if area.min() == 1 else area
                frame = Frame(picture, original, partly, index, strokes, carried, progress)
                painted = with_tile_that_fits(partial(layer.paint, frame))
                if carried is not None:  # at a soft edge, what is carried is already part photo
                    painted = torch.lerp(painted, carried.picture, HOLD * carried.trust * share**4)
                painted = with_colours_of(painted, original, self.controls.keep_colours)
                change += share * (painted - rgb)
        rgb.copy_(torch.where(change == 0, rgb, (rgb + change).clamp(0, 1)))
        if self.controls.frames == "sequence":
            self._last = scene, rgb.clone()

    def _carried(self, scene: Tensor) -> Carried | None:
        if self._last is None or self._last[0].shape != scene.shape:
            return None
        before, result = self._last
        carried = carry(result, before, scene)
        return carried if carried.trust.mean() > NEW_SCENE else None
