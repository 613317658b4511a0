"""The style terms: CLIP's view of the windows against its reading of the prompt."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.clip import Clip
from ...imaging.colour import Grade
from ...runtime.errors import require_range
from ..faces import face_map
from ..geometry import dirichlet, distance, project, surface
from ..palette import grade_for
from ..prompts import SOURCE_PROMPT, check_prompts, detail_embedding, stray_directions
from ..windows import Surface, Windows
from .base import MAX_WEIGHT, Evaluate, Loss, Run, Term, View, Weight
from .patches import Patches

MATCH = Weight(tuned=2.2, paper=20000)
DIRECTION = Weight(tuned=0.4, paper=20000)
STRAYS = 20.0


def direction_loss(change: Tensor, wanted: Tensor) -> Tensor:
    """1 - cosine of changes [N, D] with `wanted` [D]. Smooth where nothing has changed yet."""
    length = (change.square().sum(-1) + 1e-4).sqrt()
    return (1 - change @ F.normalize(wanted, dim=0) / length).mean()


@dataclass(frozen=True)
class StyleLoss(Loss):
    title = "FAGS Style Loss"

    clip: Clip
    prompt: str
    windows: Windows = field(default_factory=Windows)
    source_prompt: str = SOURCE_PROMPT
    match_weight: float = 1.0
    direction_weight: float = 1.0
    palette: float = 1.0

    def __post_init__(self) -> None:
        check_prompts(self.prompt, self.source_prompt)
        require_range("match weight", self.match_weight, 0, MAX_WEIGHT)
        require_range("direction weight", self.direction_weight, 0, MAX_WEIGHT)
        require_range("palette", self.palette, 0, 1)

    @property
    def models(self) -> tuple[nn.Module, ...]:
        return (self.clip,)

    @property
    def needs_source(self) -> bool:
        return bool(self.direction_weight) and not self.match_weight

    @property
    def boldness(self) -> float:
        return min(1, max(self.match_weight, self.direction_weight))

    def grade(self, source: Tensor) -> Grade | None:
        amount = self.palette * self.boldness
        return grade_for(self.clip, self.prompt, source).scaled(amount) if amount else None

    def delicate(self, source: Tensor) -> Tensor | None:
        return face_map(self.clip, source) if self.boldness else None

    def start(self, run: Run) -> Evaluate:
        return _StyleTerms(self, run) if self.boldness else lambda result, source: {}


class _StyleTerms:
    def __init__(self, loss: StyleLoss, run: Run) -> None:
        self.loss, self.run, self.patches = loss, run, Patches(loss.clip, loss.windows, run)
        self.match_weight = loss.match_weight * MATCH.of(run)
        self.direction_weight = loss.direction_weight * DIRECTION.of(run)
        self.text, self.source_text = loss.clip.embed_texts([loss.prompt, loss.source_prompt])
        self.targets = [self.text for _ in self.patches.shares]
        if not run.paper:  # a window should show the style's texture, and not a whole work in it
            self.text = self.targets[0] = detail_embedding(loss.clip, loss.prompt)
            self.strays = stray_directions(loss.clip, loss.prompt)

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
        blends = dirichlet(shape.samples, len(ours), shape.concentration, self.run.random).to(ours)
        points, terms = surface(project(ours), blends), {}
        if self.match_weight:
            value = distance(points, project(self.text)).mean()
            terms["surface match"] = Term(value, self.match_weight)
        if theirs is not None:
            change = points - surface(project(theirs), blends)
            value = direction_loss(change, project(self.text) - project(self.source_text))
            terms["surface direction"] = Term(value, self.direction_weight)
        return terms
