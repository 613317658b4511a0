"""What CLIP sees of a picture in each step."""

from itertools import chain

import torch
from torch import Tensor

from ...backbones.clip import SIDE, Clip
from ...runtime.seeds import branch
from ..windows import Warp, Windows, cut
from .base import Run, View

WIDE_WARP = Warp(degrees=5, shift=0.05, perspective=0.15)


class Patches:
    """The embedded views of one run: the user's windows first, then any sets of wider views."""

    def __init__(self, clip: Clip, windows: Windows, run: Run, random: torch.Generator) -> None:
        self.clip, self.run, wide = clip, run, run.tuning.wide_views
        self.shares = [1.0, *wide.values()]
        warps = [run.tuning.warp, *(WIDE_WARP for _ in wide)]
        self.warps = [(warp, branch(random, f"warp {i}")) for i, warp in enumerate(warps)]
        sets = (each.enlarged(run.stroke_size).thinned(run.share) for each in (windows, *wide))
        self.cycles = [
            each.steps(run.size, branch(random, f"windows {i}")) for i, each in enumerate(sets)
        ]
        self.source: View | None = None
        self.known: dict[tuple[float, ...], Tensor] = {}

    def next_squares(self) -> list[Tensor]:
        return [next(cycle) for cycle in self.cycles]

    def embed_result(self, result: View, sets: list[Tensor]) -> list[Tensor]:
        """Eq. 11: the one pass over the result that every term of a step is read from."""
        picture = result.picture / 2 + 0.5
        views = [
            cut(picture, squares, SIDE, warp.corners(len(squares), random), self.run.size)
            for squares, (warp, random) in zip(sets, self.warps, strict=True)
        ]
        return list(
            self.clip.embed_pictures(torch.cat(views)).split([len(squares) for squares in sets])
        )

    @torch.no_grad()
    def embed_source(self, source: View, sets: list[Tensor]) -> list[Tensor]:
        """Eq. 12. Each square of one source is embedded once."""
        if source is not self.source:
            self.source, self.known = source, {}
        keys = [list(map(tuple, squares.tolist())) for squares in sets]
        new = [[key for key in dict.fromkeys(each) if key not in self.known] for each in keys]
        if any(new):
            picture, size = source.picture / 2 + 0.5, self.run.size
            views = [cut(picture, torch.tensor(each), SIDE, None, size) for each in new if each]
            embedded = self.clip.embed_pictures(torch.cat(views))
            self.known.update(zip(chain(*new), embedded, strict=True))
        return [torch.stack([self.known[key] for key in each]) for each in keys]
