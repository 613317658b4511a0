"""A chain of losses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from torch import Tensor, nn

from ..backbones.clip import Clip
from ..backbones.vgg import Vgg
from ..imaging.colour.spaces import Grade
from ..imaging.masks import Masks, as_masks, group_by_region
from ..imaging.references import Reference, Style, by_region
from ..runtime.errors import InputError, require_range
from ..runtime.settings import values_of
from ..settings.painting import MAX_WEIGHT
from ..settings.words import Terms
from .losses.base import Loss
from .losses.content import ContentLoss
from .losses.reference import ReferenceLoss
from .losses.regional import Regional
from .losses.self_correlation import SelfCorrelationLoss
from .losses.style import StyleLoss
from .tuning import TUNED, Tuning
from .windows import Surface, Windows


@dataclass(frozen=True)
class Guidance:
    losses: tuple[Loss, ...] = ()
    mixed: bool = False  # whether the styles' weights are shares of one style's already

    def plus(self, loss: Loss, region: Masks | None = None) -> "Guidance":
        region = as_masks(region)
        return Guidance(
            (*self.losses, loss if region is None else Regional(loss, region)), self.mixed
        )

    def plus_style(self, style: Style, vgg: Vgg, weight: float = 1.0) -> "Guidance":
        """Add a reference loss for each of the style's regions."""
        guidance = self
        for mix, region, _ in by_region(style):
            guidance = guidance.plus(ReferenceLoss(vgg, mix, weight), region)
        return guidance

    def in_order(self) -> list[Loss]:
        """Sort the losses, so that the order in which they were wired changes no picture."""
        return sorted(
            self.losses, key=lambda loss: (loss.identity[0], -loss.style_weight, loss.identity)
        )

    def by_region(self) -> list[tuple["Guidance", Masks | None, float]]:
        """List each region's chain (its styles and all content losses), mask and weight."""
        placed = [
            (loss.loss, loss.region) if isinstance(loss, Regional) else (loss, None)
            for loss in self.in_order()
        ]
        if not any(loss.is_style for loss, _ in placed):
            if all(loss.needs_source for loss in self.losses):
                raise InputError(
                    "the guidance has no style, so it would return the photo: wire a FAGS Style "
                    "Loss or a Reference Style Loss into the chain"
                )
            return [(self, None, 1.0)]
        groups = group_by_region((loss, region) for loss, region in placed if loss.style_weight)
        if not groups:
            raise InputError("every style in the guidance has a weight of 0")
        content = [
            whole
            for whole, (loss, _) in zip(self.in_order(), placed, strict=True)
            if not loss.is_style
        ]
        return [
            (replace(self, losses=(*styles, *content)), region, sum(x.style_weight for x in styles))
            for styles, region in groups
        ]

    @property
    def styles(self) -> "Guidance":
        return replace(self, losses=tuple(loss for loss in self.in_order() if loss.style_weight))

    @property
    def models(self) -> list[nn.Module]:
        return list(dict.fromkeys(model for loss in self.losses for model in loss.models))

    @property
    def batches(self) -> list[tuple[str, Masks]]:
        return [batch for loss in self.losses for batch in loss.batches]

    @property
    def style_share(self) -> float:
        """The factor on each style's weight, so that a mix weighs no more than one style at 1."""
        weights = [loss.style_weight for loss in self.styles.losses]
        return 1 / max(1, sum(weights)) if len(weights) > 1 and not self.mixed else 1

    @property
    def lay_in(self) -> str:
        """The lay-in that has the most weight among the styles."""
        styles = self.styles.losses
        votes = {
            x.lay_in: sum(y.style_weight for y in styles if y.lay_in == x.lay_in) for x in styles
        }
        return max(votes, key=votes.__getitem__, default="none")

    def grade(self, source: Tensor, index: int) -> Grade:
        """Mix the styles' colour grades by their weights."""
        styles = self.styles.losses
        total = max(1, sum(loss.style_weight for loss in styles))
        grades = [loss.grade(source, index) or Grade() for loss in styles]
        return Grade.mixed(grades, [loss.style_weight / total for loss in styles])


class Prompt(NamedTuple):
    text: str
    weight: float = 1.0
    region: Masks | None = None


def text_guidance(
    prompts: str | Sequence[Prompt],
    clip: Clip,
    vgg: Vgg,
    tuning: Tuning = TUNED,
    negative: str = "",
    style: Style = (),
    terms: Terms = Terms(),
) -> Guidance:
    """Chain every term of the method, for prompts and any reference pictures.

    In each region the styles share the weight that one prompt has alone.
    """
    across = tuning.windows.across if terms.across is None else terms.across
    per_step = tuning.windows.per_step if terms.per_step is None else terms.per_step
    windows = Windows(across, per_step, surface=Surface(terms.samples, terms.concentration))
    prompts = [Prompt(prompts)] if isinstance(prompts, str) else prompts
    everything: list[Prompt | Reference] = [*prompts, *style]
    guidance = Guidance(mixed=True)
    for styles, region in group_by_region((each, as_masks(each.region)) for each in everything):
        for each in styles:
            require_range("a style's weight", each.weight, 0, MAX_WEIGHT)
        total = sum(each.weight for each in styles) or 1
        for text, weight, _ in (each for each in styles if isinstance(each, Prompt)):
            weights = terms.match_weight * weight / total, terms.direction_weight * weight / total
            loss = StyleLoss(
                clip, text, windows, terms.source_prompt, *weights, terms.palette, negative
            )
            guidance = guidance.plus(loss, region)
        if references := [each for each in styles if isinstance(each, Reference) and each.weight]:
            share = sum(each.weight for each in references) / total
            guidance = guidance.plus_style(references, vgg, share)
    layout = SelfCorrelationLoss(
        terms.layout_weight, terms.layout_detail or tuning.correlation_detail
    )
    content = ContentLoss(vgg, **values_of(terms, ContentLoss))
    return guidance.plus(layout).plus(content)
