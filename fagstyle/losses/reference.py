"""A reference picture as a guidance term, so that words and a painting combine."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...backbones.texture import style_texture, texture_loss, texture_of
from ...backbones.vgg import Vgg
from ...imaging.colour.spaces import Grade
from ...imaging.masks import Masks
from ...imaging.references import Style
from ...imaging.sizes import mean_side, resize
from ...settings.words import weight_setting
from ..prompt_grade import grade_towards
from .base import Evaluate, Loss, Run, Term, View

LEVELS = 4


@dataclass(frozen=True, eq=False)
class ReferenceLoss(Loss):
    title, kind = "Reference Style Loss", "reference"
    is_style = True

    vgg: Vgg
    style: Style  # with weights that sum to 1
    weight: float = weight_setting("shows more of the painting's colours and marks")

    @property
    def identity(self) -> tuple[str, ...]:
        return (self.title, *(repr(float(each.pictures.mean())) for each in self.style))

    @property
    def models(self) -> tuple[nn.Module, ...]:
        return (self.vgg,)

    @property
    def batches(self) -> list[tuple[str, Masks]]:
        return [("styles", reference.pictures) for reference in self.style]

    @property
    def needs_source(self) -> bool:
        return False

    @property
    def style_weight(self) -> float:
        return self.weight

    def grade(self, source: Tensor, index: int) -> Grade:
        grades = [grade_towards(each.sample(index, 128), source) for each in self.style]
        return Grade.mixed(grades, [each.weight for each in self.style])

    def start(self, run: Run, random: torch.Generator) -> Evaluate:
        if not self.weight:
            return lambda result, source: {}
        side = mean_side(run.size) * run.stroke_size
        target = style_texture(self.vgg, self.style, run.index, side, LEVELS)

        def evaluate(result: View, source: View | None) -> dict[str, Term]:
            texture = texture_of(self.vgg, resize(result.picture, run.size) / 2 + 0.5, None, LEVELS)
            weight = self.weight * run.tuning.reference
            return {"reference": Term(texture_loss(texture, target), weight)}

        return evaluate
