"""The pipeline turns a batch into frames, and paints them apart, as a series or in sequence."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..backbones.dino import Dino
from ..imaging.channels import check_pictures, to_rgb
from ..imaging.controls import Controls
from ..imaging.masks import Masks, frame_count, item, mask_for, region_shares
from ..imaging.references import Style, by_region
from ..imaging.sizes import Size, require_same_shape, resize, size_of
from ..imaging.tiles import BYTES_PER_PIXEL, MAX_TILES
from ..runtime.lazy import Lazy
from ..runtime.memory import TILES
from ..runtime.progress import Progress, part_of, quiet
from ..runtime.settings import settings_of
from .frame import FrameInputs, Learner
from .guides import changed_mask
from .repair import approved_result, repair
from .series import match_series, series_mapping
from .stages import Layer, Method, Scale, Stage
from .video.sequence import paint_sequence


@dataclass(eq=False)
class Pipeline:
    """Runs its stages in turn on each frame. In a sequence, a call goes on from the call before."""

    stages: Sequence[Stage]
    controls: Controls
    batches: Sequence[tuple[str, Masks]] = ()  # the methods' inputs with an item for each frame
    dino: Dino | None = None  # reads each photo once, for all stages
    specs: Sequence[Any] = ()  # what built it, which is its look
    files: Sequence[Path] = ()  # what it was read from, which no result may replace
    changing: bool = False  # whether the style differs from frame to frame
    mapping: Tensor | None = None  # of a series' colours; without it, each set gets its own
    drafter: "Pipeline | None" = None  # what painted the drafts that it is called with
    learner: Learner | None = None  # of the look of a clip's keyframes
    last: tuple[FrameInputs, Tensor] | None = None  # where a sequence ended; nothing else mutates

    def __post_init__(self) -> None:
        self.stages = [stage for stage in self.stages if stage.layers and stage.cost]
        self.changing |= any(len(batch) > 1 for _, batch in self.batches)

    @staticmethod
    def of_references(
        style: Style,
        method: Callable[[Style], Method],
        controls: Controls,
        dino: Dino | None,
        cost: int,
    ) -> "Pipeline":
        """Build one stage, with a `method` for each region's mix. At a `cost` of 0 it is empty."""
        layers = [Layer(method(mix), region, weight) for mix, region, weight in by_region(style)]
        batches = [("styles", reference.pictures) for reference in style]
        return Pipeline([Stage(layers, cost)], controls, batches, dino)

    def then(self, later: "Pipeline") -> "Pipeline":
        """Append the stages of `later`, which get this one's result as their draft."""
        stages, batches = [*self.stages, *later.stages], [*self.batches, *later.batches]
        specs = [*self.specs, *later.specs] if self.specs and later.specs else ()
        files = [*self.files, *later.files]
        paint = Pipeline(stages, self.controls, batches, self.dino or later.dino, specs, files)
        return replace(paint, learner=self.learner)

    def at_scale(self, scale: Scale) -> "Pipeline":
        return replace(self, stages=[stage._replace(scale=scale) for stage in self.stages])

    def under(self, **controls: Any) -> "Pipeline":
        """Change controls. A series' mapping holds only for the settings that it was fitted at."""
        mapping = None if controls.keys() & settings_of(Controls) else self.mapping
        return replace(self, controls=self.controls.changed(**controls), mapping=mapping)

    @property
    def layers(self) -> list[Layer]:
        return [layer for stage in self.stages for layer in stage.layers]

    @property
    def models(self) -> list[nn.Module]:
        models = [model for layer in self.layers for model in layer.method.models]
        return list(dict.fromkeys([*models, self.dino] if models and self.dino else models))

    def working_memory(self, size: Size) -> int:
        frame = BYTES_PER_PIXEL * min(math.prod(size), MAX_TILES * TILES[0] ** 2)
        needs = (layer.method.working_memory(size, self.controls) for layer in self.layers)
        return frame + max(needs, default=0)

    def count(self, *batches: tuple[str, Masks | None]) -> int:
        """Count the results that `batches` make with the pipeline's own."""
        own = self.controls
        masks = ("masks", own.mask), ("likeness masks", own.likeness_mask), ("results", own.onto)
        regions = [("regions", layer.region) for layer in self.layers]
        return frame_count([*batches, *masks, *self.batches, *regions])

    def __call__(
        self, pictures: Tensor, progress: Progress = quiet, originals: Tensor | None = None
    ) -> Tensor:
        """Paint [B, 1, 3 or 4, H, W] in 0..1. The result is float32 RGB, with the same alpha."""
        frames, done = self._frames(pictures, originals), {-1: self.last[1]} if self.last else {}
        count = len(frames) - len(done)
        with torch.inference_mode(False), torch.no_grad():
            under = pictures if self.controls.onto is None else self.controls.onto
            batch = torch.empty(count, *size_of(pictures), max(3, under.shape[1])).movedim(3, 1)
            for index, result in paint_frames(frames, progress, done):
                batch[index] = result[0]
            if self.controls.frames == "sequence":
                self.last = frames[count - 1], batch[-1:].clone()
        return batch.to(pictures.device)

    def fit_series(
        self, pictures: Tensor, progress: Progress = quiet, originals: Tensor | None = None
    ) -> "Pipeline":
        """Fix a series' mapping to that of `pictures`, for later calls and for its look."""
        with torch.inference_mode(False), torch.no_grad():
            return replace(
                self, mapping=series_mapping(self._frames(pictures, originals), progress)
            )

    def _frames(self, pictures: Tensor, originals: Tensor | None) -> Mapping[int, FrameInputs]:
        check_pictures(pictures)
        if originals is not None:
            check_pictures(originals)
            require_same_shape(draft=pictures, original=originals)
            if not self.drafter and pictures.equal(originals.to(pictures)):
                originals = None  # these are no drafts, but the photos themselves
        count = self.count(("pictures", pictures), ("originals", originals))
        self.controls.require_keys_within(count)

        def frame(index: int) -> FrameInputs:
            if index < 0 and self.last:
                return self.last[0]
            original = None if originals is None else item(originals, index)
            return self.frame_inputs(item(pictures, index), index, original)

        return Lazy(range(-1 if self.last else 0, count), frame)

    def frame_inputs(
        self, picture: Tensor, index: int = 0, original: Tensor | None = None
    ) -> FrameInputs:
        """Pair `picture` with item `index` of the pipeline's masks and regions."""
        size, photo = size_of(picture), None
        picture = picture.to("cpu", torch.float32, copy=True)
        picture = picture.expand(-1, 3, -1, -1) if picture.shape[1] == 1 else picture
        parts, mask = self.coverage(index, size)
        if original is not None:
            photo = resize(to_rgb(original.cpu()), size).clamp(0, 1)
            if self.drafter:
                mask = mask.minimum(self.drafter.coverage(index, size)[1])
            else:
                mask = mask * changed_mask(to_rgb(picture), photo)
        likeness_mask = mask_for(self.controls.likeness_mask, index, size)
        rest = self.stages, self.controls, self.models, self.dino, self.changing, self.mapping
        onto = approved_result(self.controls, index, size)
        return FrameInputs(
            picture, photo, parts, mask, likeness_mask, index, *rest, self.learner, onto
        )

    def adopt(self, inputs: FrameInputs) -> FrameInputs:
        """Put these stages in place of those of `inputs`, to paint all of its photo."""
        parts = [[torch.ones_like(inputs.mask)] for _ in self.stages]
        own: dict[str, Any] = {"stages": self.stages, "models": self.models, "dino": self.dino}
        controls = Controls(likeness=inputs.controls.likeness, seamless=inputs.controls.seamless)
        return replace(
            inputs, picture=inputs.photo, original=None, parts=parts, controls=controls, **own
        )

    def coverage(self, index: int, size: Size) -> tuple[list[list[Tensor]], Tensor]:
        """Return each layer's share of each stage, and how much paint shows at each pixel."""
        parts, mask = [], torch.zeros(())
        for layers, *_ in self.stages:
            regions = [mask_for(layer.region, index, size) for layer in layers]
            shares = region_shares(regions, [layer.weight for layer in layers])
            parts.append([share.expand(1, 1, *size) for share in shares])
            mask = torch.maximum(mask, torch.stack(shares).sum(0).clamp(max=1))
        chosen = mask_for(self.controls.mask, index, size)
        return parts, (mask if chosen is None else mask * chosen).expand(1, 1, *size)


def paint_frames(
    frames: Mapping[int, FrameInputs],
    progress: Progress = quiet,
    done: Mapping[int, Tensor] = {},
    share: slice = slice(None),
) -> Iterator[tuple[int, Tensor]]:
    """Yield each result that is not `done`, with its number, in any order.

    `frames` and `done` are read as they are needed. `share` chooses among pictures, or among the
    shots of a sequence, so that processes can divide the work.
    """
    first = frames[min(number for number in frames if number >= 0)]
    if first.controls.frames == "sequence" and not first.pointwise:
        yield from paint_sequence(frames, first, progress, done, share)
    elif numbers := [number for number in list(frames)[share] if number not in done]:
        mapping = series_mapping(frames, part_of(progress, 0, len(numbers) + 1))
        fitted = mapping is not first.mapping  # which took as long as one more picture
        for place, number in enumerate(numbers, fitted):
            inputs = frames[number]
            paint = FrameInputs.paint if inputs.onto is None else repair
            painted = paint(inputs, part_of(progress, place, len(numbers) + fitted))
            painted = painted if mapping is None else match_series(inputs, painted, mapping)
            yield number, inputs.composite(painted)
