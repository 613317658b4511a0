"""The style terms: CLIP's view of the windows against its reading of the prompt."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.clip import Clip
from ...imaging.colour import Grade
from ...runtime.devices import to_device
from ...runtime.errors import require_range
from ..faces import face_map
from ..geometry import dirichlet, distance, project, surface
from ..palette import grade_for
from ..prompts import SOURCE_PROMPT, Reading, check_prompts, read_prompts
from ..windows import Surface, Windows
from .base import MAX_WEIGHT, Evaluate, Loss, Run, Term, View, Weight
from .patches import Patches

MATCH = Weight(tuned=2.2, paper=20000)
DIRECTION = Weight(tuned=0.4, paper=20000)
NEGATIVE = Weight(tuned=1.2, paper=10000)
STRAYS = 20.0


def direction_loss(change: Tensor, wanted: Tensor) -> Tensor:
    """1 - cosine of changes [N, D] with `wanted` [D]. Smooth where nothing has changed yet."""
    length = (change.square().sum(-1) + 1e-4).sqrt()
    return (1 - change @ F.normalize(wanted, dim=0) / length).mean()


@dataclass(frozen=True)
class StyleLoss(Loss):
    title = "FAGS Style Loss"
    pulls = True

    clip: Clip
    prompt: str
    windows: Windows = field(default_factory=Windows)
    source_prompt: str = SOURCE_PROMPT
    match_weight: float = 1.0
    direction_weight: float = 1.0
    palette: float = 1.0
    negative: str = ""

    def __post_init__(self) -> None:
        check_prompts(self.prompt, self.source_prompt, self.negative)
        require_range("match weight", self.match_weight, 0, MAX_WEIGHT)
        require_range("direction weight", self.direction_weight, 0, MAX_WEIGHT)
        require_range("palette", self.palette, 0, 1)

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
        """Kept, since every frame and tile needs it."""
        return read_prompts(self.clip, self.prompt, self.source_prompt, self.negative)

    def grade(self, source: Tensor, index: int) -> Grade | None:
        if not self.palette:
            return None
        return grade_for(self.clip, self.prompt, source).scaled(self.palette)

    def delicate(self, source: Tensor) -> Tensor | None:
        return face_map(self.clip, source, self.windows.across) if self.style_weight else None

    def start(self, run: Run) -> Evaluate:
        return _StyleTerms(self, run) if self.style_weight else lambda result, source: {}


class _StyleTerms:
    def __init__(self, loss: StyleLoss, run: Run) -> None:
        self.loss, self.run, self.patches = loss, run, Patches(loss.clip, loss.windows, run)
        self.match_weight = loss.match_weight * MATCH.of(run)
        self.direction_weight = loss.direction_weight * DIRECTION.of(run)
        device = next(loss.clip.parameters()).device
        self.text, self.source_text, detail, self.strays, self.negative = (
            embedding.to(device) for embedding in loss.reading
        )
        self.targets = [self.text for _ in self.patches.shares]
        if not run.paper:  # a window should show the style's texture, and not a whole work in it
            self.text = self.targets[0] = detail

    def __call__(self, result: View, source: View | None) -> dict[str, Term]:
        sets = self.patches.next_squares()
        ours, theirs = self.patches.embed_result(result, sets), None
        if source is not None and self.direction_weight:
            theirs = self.patches.embed_source(source, sets)
        terms = self._patch_terms(ours, theirs)
        if shape := self.loss.windows.surface:
            terms |= self._surface_terms(shape, ours[0], theirs[0] if theirs else None)
        return terms

    def _patch_terms(self, ours: list[Tensor], theirs: list[Tensor] | None) -> dict[str, Term]:
        def term(values: Iterable[Tensor], weight: float) -> Term:
            shared = [
                value * share for value, share in zip(values, self.patches.shares, strict=True)
            ]
            return Term(torch.stack(shared).sum(), weight)

        terms = {}
        if self.match_weight:
            values = (angles.square().mean() / 2 for angles in map(distance, ours, self.targets))
            terms["patch match"] = term(values, self.match_weight)
        if self.loss.negative.strip():
            values = ((each @ self.negative).mean() for each in ours)
            terms["negative"] = term(values, self.loss.style_weight * NEGATIVE.of(self.run))
        if theirs is None:
            return terms
        changes = [after - before for after, before in zip(ours, theirs, strict=True)]
        wanted = [target - self.source_text for target in self.targets]
        terms["patch direction"] = term(map(direction_loss, changes, wanted), self.direction_weight)
        if not self.run.paper:  # no face or lettering should appear where there was none
            values = ((change @ self.strays.T).relu().square().sum(1).mean() for change in changes)
            terms["stray subjects"] = term(values, self.loss.direction_weight * STRAYS)
        return terms

    def _surface_terms(
        self, shape: Surface, ours: Tensor, theirs: Tensor | None
    ) -> dict[str, Term]:
        """L_pc and L_pd."""
        blends = to_device(
            dirichlet(shape.samples, len(ours), shape.concentration, self.run.random), ours
        )
        points, terms = surface(project(ours), blends), {}
        if self.match_weight:
            value = distance(points, project(self.text)).mean()
            terms["surface match"] = Term(value, self.match_weight)
        if theirs is not None:
            change = points - surface(project(theirs), blends)
            value = direction_loss(change, project(self.text) - project(self.source_text))
            terms["surface direction"] = Term(value, self.direction_weight)
        return terms
