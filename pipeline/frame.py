"""One frame is painted here: its device, regions, likeness, kept colours, mask and alpha."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..backbones.dino import Dino, DinoFeatures
from ..imaging.channels import to_rgb
from ..imaging.colour.palette import quantise
from ..imaging.controls import MIN_STROKE, Controls
from ..imaging.sizes import Size, mean_side, resize, size_of
from ..imaging.tiles import to_model_device
from ..runtime.devices import to_device
from ..runtime.errors import NonFiniteError
from ..runtime.gradients import differentiable
from ..runtime.memory import TILES, free_memory, with_tile_that_fits
from ..runtime.progress import Progress, part_of
from .guides import likeness_map
from .multiscale import first_scale, most_pixels
from .seamless import fold_margins, pad_circular
from .stages import Frame, Stage, Warped, paint_layers


class Learner(NamedTuple):
    """Learns from photos, each with the artist's picture and its opacity, to paint other frames."""

    learn: Callable[
        [Iterable[tuple[Tensor, Tensor, Tensor]], Progress],
        Callable[["FrameInputs"], "FrameInputs"],
    ]
    alone: bool = False  # whether a clip has only its keys to be painted from


@dataclass(frozen=True, eq=False)
class FrameInputs:
    """One picture, and all that decides its result. Its maps are of its size, on the CPU."""

    picture: Tensor  # [1, 3 or 4, H, W]
    original: Tensor | None  # RGB, if `picture` is a draft
    parts: Sequence[Sequence[Tensor]]  # of each stage, each layer's share
    mask: Tensor  # how much of the paint shows
    likeness_mask: Tensor | None
    index: int
    stages: Sequence[Stage]
    controls: Controls
    models: Sequence[nn.Module]
    dino: Dino | None
    changing: bool  # whether other frames have another style
    mapping: Tensor | None  # of a series, if it is known
    learner: Learner | None = None
    onto: Tensor | None = None  # an approved result, which stays wherever the mask is black

    @cached_property
    def photo(self) -> Tensor:
        return to_rgb(self.picture) if self.original is None else self.original

    @property
    def pointwise(self) -> bool:
        """Such a frame needs no other to match it or to hold it steady, and cannot get a seam."""
        methods = (layer.method for stage in self.stages for layer in stage.layers)
        spreading = self.controls.keyframes and self.stages  # which only a sequence can do
        return all(method.pointwise for method in methods) and not spreading

    @property
    def steady(self) -> bool:
        return all(stage.steady for stage in self.stages)

    def upload(self, picture: Tensor) -> Tensor:
        """Move a picture or a map of this frame to the models' device, if it fits there."""
        return to_model_device(picture, self.models, TILES[0])

    @staticmethod
    def map_tensors(frames: Sequence["FrameInputs"], make: Callable[..., Tensor]) -> "FrameInputs":
        """Copy the first of `frames`, with `make` applied to each picture and map of them all."""
        first = frames[0]
        return replace(
            first,
            picture=make(*(inputs.picture for inputs in frames)),
            original=None if first.original is None else make(*(t.original for t in frames)),
            parts=[
                list(map(make, *stage)) for stage in zip(*(t.parts for t in frames), strict=True)
            ],
            mask=make(*(inputs.mask for inputs in frames)),
            likeness_mask=None
            if first.likeness_mask is None
            else make(*(inputs.likeness_mask for inputs in frames)),
        )

    def paint(self, progress: Progress, previous: Warped | None = None) -> Tensor:
        """Run the stages. The RGB result has paint also where the mask will hide it."""
        if self.controls.seamless and not self.pointwise:
            size, wider = size_of(self.picture), FrameInputs.map_tensors([self], pad_circular)
            strokes = self.controls.stroke_size * mean_side(size) / mean_side(size_of(wider.mask))
            controls = replace(self.controls, seamless=False, stroke_size=max(MIN_STROKE, strokes))
            previous = previous and Warped(*map(pad_circular, previous))
            return fold_margins(replace(wider, controls=controls).paint(progress, previous), size)
        with differentiable(*self.models):
            painted = with_tile_that_fits(
                partial(self._run_stages, progress, previous), self._room()
            )
        if not painted.isfinite().all():
            raise NonFiniteError(
                "the result holds NaN: a model's weights are unfit, or overflow on this device"
            )
        return painted

    def composite(self, painted: Tensor) -> Tensor:
        """Composite `painted` over the picture. Its alpha stays, and so does all under black."""
        palettes = [stage.palette for stage in self.stages if stage.scale != "finer"]
        if palettes and palettes[-1]:
            painted = quantise(painted, palettes[-1](self.index))
        under = self.picture if self.onto is None else self.onto
        rgb = torch.lerp(under[:, :3], painted, self.mask)
        return torch.cat([rgb, under[:, 3:]], dim=1) if under.shape[1] == 4 else rgb

    def _room(self) -> float:
        """Estimate the pixels of the largest tile that fits the device's free memory."""
        if not self.models:
            return math.inf
        size, free = size_of(self.picture), free_memory(next(self.models[0].parameters()).device)
        methods = (layer.method for stage in self.stages for layer in stage.layers)
        needed = max(method.working_memory(size, self.controls) for method in methods)
        pixels = most_pixels(size, self.controls.stroke_size)
        return math.inf if needed <= free else pixels * free / needed

    def _run_stages(self, progress: Progress, previous: Warped | None, tile: int) -> Tensor:
        """Upload the picture once, run all stages, and download it once."""
        shown = self.mask * (self.picture[:, 3:] > 0) if self.picture.shape[1] == 4 else self.mask
        canvas = to_rgb(to_model_device(self.picture, self.models, tile))
        if not shown.any():
            return canvas.cpu()
        photo = canvas if self.original is None else self.original.to(canvas, copy=True)
        (likeness, features), progress = self._guides(photo), self._masked(progress, canvas)
        costs = self._costs()
        for number, (stage, parts) in enumerate(zip(self.stages, self.parts, strict=True)):
            if not costs[number]:
                continue
            original, small = photo, self._first_scale(stage)
            if stage.scale == "first" and small != size_of(photo):
                canvas, original = (resize(x, small).clamp(0, 1) for x in (canvas, photo))
            frame = Frame(
                canvas, original, None, likeness, features, previous, self.index, self.controls
            )
            show = part_of(progress, sum(costs[:number]), sum(costs), costs[number])
            canvas = paint_layers(stage.layers, parts, shown, frame, tile, show)
        return canvas.cpu()

    def _first_scale(self, stage: Stage) -> Size:
        return first_scale(size_of(self.picture), self.controls.stroke_size, stage.side)

    def _costs(self) -> list[int]:
        """Divide the progress between the stages. One that has nothing to enlarge gets none."""

        def more(stage: Stage) -> int:
            return math.ceil((self.mask.numel() / math.prod(self._first_scale(stage)) - 1) / 2)

        costs = [x.cost * (more(x) if x.scale == "finer" else 1) for x in self.stages]
        return [cost // math.gcd(*costs) for cost in costs]

    def _guides(self, photo: Tensor) -> tuple[Tensor, DinoFeatures | None]:
        features = self.dino(photo) if self.dino else None
        likeness_mask = None if self.likeness_mask is None else to_device(self.likeness_mask, photo)
        faces = features.segments.small_faces if features and self.controls.faces else None
        return likeness_map(photo, self.controls.likeness, faces, likeness_mask), features

    def _masked(self, progress: Progress, picture: Tensor) -> Progress:
        """Mask the previews too, so that they show `picture` where the result will."""
        if self.mask.min() == 1:
            return progress
        both = torch.cat([picture, to_device(self.mask, picture)], dim=1)

        def show(done: int, total: int, preview: Tensor) -> None:
            small = resize(both, size_of(preview), "bilinear").to(preview)
            progress(done, total, torch.lerp(small[:, :3], preview, small[:, 3:]))

        return show
