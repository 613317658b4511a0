"""A chain of losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor, nn

from ..backbones.clip import Clip
from ..backbones.vgg import Vgg
from ..imaging.colour.spaces import Grade
from ..imaging.masks import as_masks, group_by_region
from ..imaging.references import Reference, Style, by_region
from ..runtime.errors import InputError, require_range
from .losses.base import MAX_WEIGHT, Loss
from .losses.content import ContentLoss
from .losses.reference import ReferenceLoss
from .losses.regional import Regional
from .losses.self_correlation import SelfCorrelationLoss
from .losses.style import StyleLoss
from .prompts import SOURCE_PROMPT
from .tuning import TUNED, Tuning
from .windows import Surface, Windows


@dataclass(frozen=True)
class Guidance:
    losses: tuple[Loss, ...] = ()

    def plus(self, loss: Loss, region: Tensor | None = None) -> "Guidance":
        region = as_masks(region)
        return Guidance((*self.losses, loss if region is None else Regional(loss, region)))

    def plus_style(self, style: Style, vgg: Vgg, weight: float = 1.0) -> "Guidance":
        """With a reference loss for each of the style's regions."""
        guidance = self
        for mix, region, _ in by_region(style):
            guidance = guidance.plus(ReferenceLoss(vgg, mix, weight), region)
        return guidance

    def in_order(self) -> list[Loss]:
        """The same list however the chain was wired, so that its order changes no picture."""
        return sorted(
            self.losses, key=lambda loss: (loss.identity[0], -loss.style_weight, loss.identity)
        )

    def by_region(self) -> list[tuple["Guidance", Tensor | None, float]]:
        """For each region: its styles with all the losses that hold on, the region, its weight."""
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
        holding = [
            whole
            for whole, (loss, _) in zip(self.in_order(), placed, strict=True)
            if not loss.is_style
        ]
        return [
            (Guidance((*styles, *holding)), region, sum(loss.style_weight for loss in styles))
            for styles, region in groups
        ]

    @property
    def pulling(self) -> "Guidance":
        return Guidance(tuple(loss for loss in self.in_order() if loss.style_weight))

    @property
    def models(self) -> list[nn.Module]:
        return list(dict.fromkeys(model for loss in self.losses for model in loss.models))

    @property
    def batches(self) -> list[tuple[str, Tensor]]:
        return [batch for loss in self.losses for batch in loss.batches]

    @property
    def style_share(self) -> float:
        """What each style's weight counts for: a mix weighs no more than one style at 1 does."""
        weights = [loss.style_weight for loss in self.pulling.losses]
        return 1 / max(1, sum(weights)) if len(weights) > 1 else 1

    def grade(self, source: Tensor, index: int) -> Grade:
        """The styles' palettes, by their weights."""
        styles = self.pulling.losses
        total = max(1, sum(loss.style_weight for loss in styles))
        grades = [loss.grade(source, index) or Grade() for loss in styles]
        return Grade.mixed(grades, [loss.style_weight / total for loss in styles])


class Prompt(NamedTuple):
    text: str
    weight: float = 1.0
    region: Tensor | None = None


class Terms(NamedTuple):
    """The settings of the loss nodes. Where one is None, the `Tuning` decides."""

    source_prompt: str = SOURCE_PROMPT
    match_weight: float = 1.0
    direction_weight: float = 1.0
    palette: float = 1.0
    across: int | None = None
    per_step: int | None = None
    samples: int = Surface.samples
    concentration: float = Surface.concentration
    layout_weight: float = 1.0
    layout_detail: str | None = None
    zecon_weight: float = 1.0
    vgg_weight: float = 1.0
    pixel_weight: float = 1.0


def text_guidance(
    prompts: str | Sequence[Prompt],
    clip: Clip,
    vgg: Vgg,
    tuning: Tuning = TUNED,
    negative: str = "",
    style: Style = (),
    terms: Terms = Terms(),
) -> Guidance:
    """Every term of the method, for prompts and any reference pictures.

    In each region the styles share the weight that one prompt has alone.
    """
    across = tuning.windows.across if terms.across is None else terms.across
    per_step = tuning.windows.per_step if terms.per_step is None else terms.per_step
    windows = Windows(across, per_step, surface=Surface(terms.samples, terms.concentration))
    prompts = [Prompt(prompts)] if isinstance(prompts, str) else prompts
    everything: list[Prompt | Reference] = [*prompts, *style]
    guidance = Guidance()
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
    content = ContentLoss(vgg, terms.zecon_weight, terms.vgg_weight, terms.pixel_weight)
    return guidance.plus(layout).plus(content)
