"""What CLIP sees of a picture in each step."""

import math
from dataclasses import replace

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
        windows, *wider = (each.enlarged(run.stroke_size) for each in (windows, *wide))
        if run.share < 1:
            windows = replace(windows, per_step=math.ceil(run.share * windows.per_step))
        self.cycles = [
            each.steps(run.size, branch(random, f"windows {i}"))
            for i, each in enumerate((windows, *wider))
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
        embedded = []
        for squares in sets:
            keys = [tuple(square) for square in squares.tolist()]
            if new := [key for key in dict.fromkeys(keys) if key not in self.known]:
                views = cut(source.picture / 2 + 0.5, torch.tensor(new), SIDE, None, self.run.size)
                self.known.update(zip(new, self.clip.embed_pictures(views), strict=True))
            embedded.append(torch.stack([self.known[key] for key in keys]))
        return embedded
