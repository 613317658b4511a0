"""The style terms: CLIP's view of the windows against its reading of the prompt."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbones.clip import SIDE, Clip, check_prompt, same_prompt
from ...imaging.colour import Grade
from ...imaging.filters import blur
from ...imaging.sizes import resize, size_of
from ...runtime.errors import InputError, require_range
from ..geometry import dirichlet, distance, project, surface
from ..palette import grade_for, neutral_embedding
from ..windows import Warp, Windows, coverage, cut
from .base import MAX_WEIGHT, Evaluate, Loss, Run, Term, View, Weight

SOURCE_PROMPT = "Photo"
PATCH = Weight(tuned=1.0, paper=20000)
SURFACE = Weight(tuned=1.0, paper=20000)
PAPER_WARP = Warp(degrees=15, shift=0.1, perspective=0.7)
WARP = Warp(degrees=15, shift=0.12, perspective=0.25)
# Larger views give the style its larger shapes. They are warped less, and each set has a weight.
WIDE_VIEWS = {Windows(across=3, per_step=2): 0.5, Windows(across=1, per_step=2): 1.0}
WIDE_WARP = Warp(degrees=5, shift=0.05, perspective=0.15)
TEMPLATES = ['{}','an artwork in the style of {}','a detail of {}','{}, texture']
STRAYS=['a face','eyes','text, letters, a signature']
STRAY=1.0
MARGIN=0.02
NOISE = 0.1  # the most that is added to a view: it hides what is too faint for the eye from CLIP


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
        return False

    def grade(self, source: Tensor, amount: float) -> Grade | None:
        amount *= self.palette * min(1, max(self.match_weight, self.direction_weight))
        return grade_for(self.clip, self.prompt, source, amount) if amount else None

    def start(self, run: Run) -> Evaluate:
        if not (self.match_weight or self.direction_weight):
            return lambda result, source: {}
        return _StyleTerms(self, run)


def check_prompts(prompt: str, source_prompt: str = SOURCE_PROMPT) -> None:
    """Needs no weights, so callers can refuse a prompt before anything is downloaded."""
    check_prompt(prompt)
    check_prompt(source_prompt)
    if same_prompt(prompt, ""):
        raise InputError("the prompt is empty: name a style, such as 'a watercolor painting'")
    if same_prompt(prompt, source_prompt):
        raise InputError(f"the prompt {prompt!r} is the source prompt, so it asks for no change")


class _StyleTerms:
    def __init__(self, loss: StyleLoss, run: Run) -> None:
        self.loss, self.run = loss, run
        self.text, self.source_text = loss.clip.embed_texts([loss.prompt, loss.source_prompt])
        if TEMPLATES and not run.paper:
            self.text = F.normalize(loss.clip.embed_texts([t.format(loss.prompt) for t in TEMPLATES]).mean(0), dim=0)
        self.strays = loss.clip.embed_texts(STRAYS)
        self.strays = self.strays - neutral_embedding(loss.clip)
        w = F.normalize(self.text - self.source_text, dim=0)
        self.strays = self.strays - (self.strays @ w)[:, None] * w
        self.strays = F.normalize(self.strays, dim=1)
        wide = {} if run.paper else WIDE_VIEWS
        self.shares = [1.0, *wide.values()]
        self.warps = [PAPER_WARP if run.paper else WARP, *(WIDE_WARP for _ in wide)]
        self.cycles = [windows.steps(run.size, run.random) for windows in (loss.windows, *wide)]
        self.evenness = None
        if loss.windows.sliding and not run.paper:
            counts = coverage(loss.windows.grid(run.size), run.size)[None, None].to(self.text)
            self.evenness = blur(counts.mean() / counts, 4)
        self.source: View | None = None
        self.known: dict[tuple[float, ...], Tensor] = {}

    def __call__(self, result: View, source: View | None) -> dict[str, Term]:
        loss, run = self.loss, self.run
        sets = [next(cycle) for cycle in self.cycles]
        ours = self._embed_result(result, sets)
        theirs = self._embed_source(source, sets) if source and loss.direction_weight else None

        def over_sets(values: list[Tensor]) -> Tensor:
            return torch.stack([v * share for v, share in zip(values, self.shares, strict=True)]).sum()

        terms = {}
        if loss.match_weight:
            value = over_sets([distance(views, self.text).square().mean() / 2 for views in ours])
            terms["patch match"] = Term(value, loss.match_weight * PATCH.of(run))
        if theirs:
            wanted = self.text - self.source_text
            value = over_sets([direction_loss(a - b, wanted) for a, b in zip(ours, theirs, strict=True)])
            terms["patch direction"] = Term(value, loss.direction_weight * PATCH.of(run))
        if theirs and STRAY:
            value = over_sets([((a - b) @ self.strays.T).square().sum(1).mean() for a, b in zip(ours, theirs)])
            terms["strays"] = Term(value, STRAY)
        if (shape := loss.windows.surface) is None:
            return terms

        weights = dirichlet(shape.samples, len(sets[0]), shape.concentration, run.random)
        weights = weights.to(self.text)
        points = surface(project(ours[0]), weights)
        if loss.match_weight:
            value = distance(points, project(self.text)).mean()
            terms["surface match"] = Term(value, loss.match_weight * SURFACE.of(run))
        if theirs:
            change = points - surface(project(theirs[0]), weights)
            value = direction_loss(change, project(self.text) - project(self.source_text))
            terms["surface direction"] = Term(value, loss.direction_weight * SURFACE.of(run))
        return terms

    def _embed_result(self, result: View, sets: list[Tensor]) -> list[Tensor]:
        """The one CLIP pass that every term of a step is read from."""
        picture = even = result.picture / 2 + 0.5
        if self.evenness is not None:  # the same values, with more gradient where windows are few
            even = torch.lerp(picture.detach(), picture, resize(self.evenness, size_of(picture)))
        random, views = self.run.random, []
        for squares, warp in zip(sets, self.warps, strict=True):
            corners = warp.corners(len(squares), random)
            views.append(self._cut(picture if views else even, squares, corners))
        batch = torch.cat(views)
        if not self.run.paper:
            levels = NOISE * torch.rand(len(batch), 1, 1, 1, generator=random)
            batch = batch + (levels * torch.randn(batch.shape, generator=random)).to(batch)
        return list(self.loss.clip.embed_pictures(batch).split([len(squares) for squares in sets]))

    @torch.no_grad()
    def _embed_source(self, source: View, sets: list[Tensor]) -> list[Tensor]:
        """Each square of one source is embedded once."""
        if source is not self.source:
            self.source, self.known = source, {}
        embedded = []
        for squares in sets:
            keys = [tuple(square) for square in squares.tolist()]
            if new := [key for key in dict.fromkeys(keys) if key not in self.known]:
                views = self._cut(source.picture / 2 + 0.5, torch.tensor(new))
                self.known.update(zip(new, self.loss.clip.embed_pictures(views), strict=True))
            embedded.append(torch.stack([self.known[key] for key in keys]))
        return embedded

    def _cut(self, picture: Tensor, squares: Tensor, corners: Tensor | None = None) -> Tensor:
        return cut(picture, squares, SIDE, corners, laid_out_for=self.run.size)
