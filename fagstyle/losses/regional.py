"""A loss that acts on part of the picture."""

from dataclasses import dataclass

import torch
from torch import nn

from ...imaging.masks import Masks, mask_for
from ...imaging.sizes import resize, size_of
from ...runtime.devices import to_device
from .base import Evaluate, Loss, Run, Term, View


@dataclass(frozen=True, eq=False)
class Regional(Loss):
    """`loss` sees the whole picture, and its gradient reaches only `region` [B, 1, H, W]."""

    title, kind = "Regional", "regional"

    loss: Loss
    region: Masks

    @property
    def identity(self) -> tuple[str, ...]:
        return (*self.loss.identity, repr(float(self.region[:1].sum())))

    @property
    def models(self) -> tuple[nn.Module, ...]:
        return self.loss.models

    @property
    def batches(self) -> list[tuple[str, Masks]]:
        return [*self.loss.batches, ("regions", self.region)]

    @property
    def needs_source(self) -> bool:
        return self.loss.needs_source

    def start(self, run: Run, random: torch.Generator) -> Evaluate:
        evaluate, region = self.loss.start(run, random), mask_for(self.region, run.index, run.size)
        if region is None:
            return evaluate

        def gated(result: View, source: View | None) -> dict[str, Term]:
            gate = resize(to_device(region, result.picture), size_of(result.picture), "bilinear")
            picture = torch.lerp(result.picture.detach(), result.picture, gate)
            return evaluate(View(picture, result.prior, result.run_size), source)

        return gated
