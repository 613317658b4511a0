"""The style terms: CLIP's view of the windows against its reading of the prompt."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.clip import Clip
from ...imaging.colour.spaces import Grade
from ...runtime.devices import to_device
from ...runtime.seeds import branch
from ...runtime.settings import same_as
from ...settings.words import Terms, Wording
from ..geometry import dirichlet, distance, project, surface
from ..media import lay_in_for
from ..prompt_grade import grade_for
from ..prompts import Reading, check_prompts, read_prompts
from ..windows import Surface, Windows
from .base import Evaluate, Loss, Run, Term, View
from .patches import Patches


def direction_loss(change: Tensor, wanted: Tensor) -> Tensor:
    """1 - cosine of changes [N, D] with `wanted` [D]. Smooth where nothing has changed yet."""
    length = (change.square().sum(-1) + 1e-4).sqrt()
    return (1 - change @ F.normalize(wanted, dim=0) / length).mean()


def patch_clip_loss(points: Tensor, text: Tensor) -> Tensor:
    """L_pc (Eq. 16): how far `points` [M, D] of the result's surface are from the prompt."""
    return distance(points, project(text)).mean()


def patch_direction_loss(points: Tensor, before: Tensor, text: Tensor, source: Tensor) -> Tensor:
    """L_pd (Eq. 17 to 19): points should leave the source's as `text` leaves its `source`."""
    return direction_loss(points - before, project(text) - project(source))


@dataclass(frozen=True)
class StyleLoss(Loss):
    title, kind = "FAGS Style Loss", "prompt"
    is_style = True

    clip: Clip
    prompt: str
    windows: Windows = field(default_factory=Windows)
    source_prompt: str = same_as(Terms, "source_prompt")
    match_weight: float = same_as(Terms, "match_weight")
    direction_weight: float = same_as(Terms, "direction_weight")
    palette: float = same_as(Terms, "palette")
    negative: str = same_as(Wording, "negative")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_prompts(self.prompt, self.source_prompt, self.negative)

    @property
    def identity(self) -> tuple[str, ...]:
        return self.title, self.prompt

    @property
    def models(self) -> tuple[nn.Module, ...]:
        return (self.clip,)

    @property
    def needs_source(self) -> bool:
        return bool(self.direction_weight) and not self.match_weight

    @property
    def style_weight(self) -> float:
        return max(self.match_weight, self.direction_weight)

    @cached_property
    def reading(self) -> Reading:
        """The prompts' embeddings are cached, since every frame needs them."""
        return read_prompts(self.clip, self.prompt, self.source_prompt, self.negative)

    @cached_property
    def lay_in(self) -> str:
        return lay_in_for(self.clip, self.prompt)

    def grade(self, source: Tensor, index: int) -> Grade | None:
        if not self.palette:
            return None
        return grade_for(self.clip, self.prompt, source).scaled(self.palette)

    def start(self, run: Run, random: torch.Generator) -> Evaluate:
        return _StyleTerms(self, run, random) if self.style_weight else lambda result, source: {}


class _StyleTerms:
    """L_sty (Eq. 15), and the same two terms on the plain windows."""

    def __init__(self, loss: StyleLoss, run: Run, random: torch.Generator) -> None:
        self.loss, self.tuning, self.random = loss, run.tuning, branch(random, "surface")
        self.patches = Patches(loss.clip, loss.windows, run, random)
        self.match_weight = loss.match_weight * run.tuning.match
        self.direction_weight = loss.direction_weight * run.tuning.direction
        device = next(loss.clip.parameters()).device
        self.text, self.source_text, self.strays, self.negative = (
            embedding.to(device) for embedding in loss.reading
        )

    def __call__(self, result: View, source: View | None) -> dict[str, Term]:
        sets = self.patches.next_squares()
        of_result, of_source = self.patches.embed_result(result, sets), None
        if source is not None and self.direction_weight:
            of_source = self.patches.embed_source(source, sets)
        terms = self._patch_terms(of_result, of_source)
        if shape := self.loss.windows.surface:
            terms |= self._surface_terms(shape, of_result[0], of_source[0] if of_source else None)
        return terms

    def _patch_terms(
        self, of_result: list[Tensor], of_source: list[Tensor] | None
    ) -> dict[str, Term]:
        def term(values: Iterable[Tensor], weight: float) -> Term:
            shared = [
                value * share for value, share in zip(values, self.patches.shares, strict=True)
            ]
            return Term(torch.stack(shared).sum(), weight)

        terms = {}
        if self.match_weight:
            values = (distance(each, self.text).square().mean() / 2 for each in of_result)
            terms["patch match"] = term(values, self.match_weight)
        if self.loss.negative.strip():
            values = ((each @ self.negative).mean() for each in of_result)
            terms["negative"] = term(values, self.loss.style_weight * self.tuning.negative)
        if of_source is None:
            return terms
        changes = [after - before for after, before in zip(of_result, of_source, strict=True)]
        values = (direction_loss(change, self.text - self.source_text) for change in changes)
        terms["patch direction"] = term(values, self.direction_weight)
        if self.tuning.strays:  # no figure or lettering should appear where there was none
            values = ((change @ self.strays.T).relu().square().sum(1).mean() for change in changes)
            terms["stray subjects"] = term(values, self.loss.direction_weight * self.tuning.strays)
        return terms

    def _surface_terms(
        self, shape: Surface, of_result: Tensor, of_source: Tensor | None
    ) -> dict[str, Term]:
        blends = to_device(
            dirichlet(shape.samples, len(of_result), shape.concentration, self.random), of_result
        )
        points, terms = surface(project(of_result), blends), {}
        if self.match_weight:
            value = patch_clip_loss(points, self.text)
            terms["surface match"] = Term(value, self.match_weight)
        if of_source is not None:
            before = surface(project(of_source), blends)
            value = patch_direction_loss(points, before, self.text, self.source_text)
            terms["surface direction"] = Term(value, self.direction_weight)
        return terms
