"""What CLIP sees of a picture in each step."""

import torch
from torch import Tensor

from ...backbones.clip import SIDE, Clip
from ...imaging.filters import blur
from ...imaging.sizes import resize, size_of
from ...runtime.devices import to_device
from ..windows import Warp, Windows, coverage, cut
from .base import Run, View

WIDE_WARP = Warp(degrees=5, shift=0.05, perspective=0.15)


class Patches:
    """The embedded views of one run: the user's windows first, then any sets of wider views."""

    def __init__(self, clip: Clip, windows: Windows, run: Run, random: torch.Generator) -> None:
        self.clip, self.run, self.random, wide = clip, run, random, run.tuning.wide_views
        self.shares = [1.0, *wide.values()]
        self.warps = [run.tuning.warp, *(WIDE_WARP for _ in wide)]
        windows, *wider = (each.enlarged(run.stroke_size) for each in (windows, *wide))
        self.cycles = [each.steps(run.size, random) for each in (windows, *wider)]
        self.evenness = None
        if windows.sliding and run.tuning.even_coverage:
            counts = coverage(windows.grid(run.size), run.size)[None, None]
            self.evenness = blur(counts.mean() / counts, 4).to(next(clip.parameters()))
        self.source: View | None = None
        self.known: dict[tuple[float, ...], Tensor] = {}

    def next_squares(self) -> list[Tensor]:
        return [next(cycle) for cycle in self.cycles]

    def embed_result(self, result: View, sets: list[Tensor]) -> list[Tensor]:
        """Eq. 11: the one pass over the result that every term of a step is read from."""
        picture = even = result.picture / 2 + 0.5
        if self.evenness is not None:  # the same values, with more gradient where windows are few
            even = torch.lerp(picture.detach(), picture, resize(self.evenness, size_of(picture)))
        random, views = self.random, list[Tensor]()
        for squares, warp in zip(sets, self.warps, strict=True):
            corners = warp.corners(len(squares), random)
            views.append(cut(picture if views else even, squares, SIDE, corners, self.run.size))
        batch = torch.cat(views)
        if most := self.run.tuning.view_noise:
            levels = most * torch.rand(len(batch), 1, 1, 1, generator=random)
            batch = batch + to_device(levels * torch.randn(batch.shape, generator=random), batch)
        return list(self.clip.embed_pictures(batch).split([len(squares) for squares in sets]))

    @torch.no_grad()
    def embed_source(self, source: View, sets: list[Tensor]) -> list[Tensor]:
        """Eq. 12. Each square of one source is embedded once."""
        if source is not self.source:
            self.source, self.known = source, {}
        embedded = []
        for squares in sets:
            keys = [tuple(square) for square in squares.tolist()]
            if new := [key for key in dict.fromkeys(keys) if key not in self.known]:
                views = cut(source.picture / 2 + 0.5, torch.tensor(new), SIDE, None, self.run.size)
                self.known.update(zip(new, self.clip.embed_pictures(views), strict=True))
            embedded.append(torch.stack([self.known[key] for key in keys]))
        return embedded
