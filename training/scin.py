"""Training SCIN: the paper's five losses (Eq. 18), and those that the starter adds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from ..backbones.checkpoints import Checkpoint
from ..backbones.clip import SIDE, Clip
from ..backbones.texture import texture_loss
from ..backbones.vgg import STRIDE, Vgg
from ..imaging.sizes import resize
from ..imaging.statistics import Moments, tokens
from ..runtime.devices import mixed_precision
from ..runtime.errors import InputError
from ..runtime.seeds import borrowed_global_stream
from ..scin_transfer import losses
from ..scin_transfer.network.base import SIDE_MULTIPLE
from ..scin_transfer.network.code import StyleCode
from ..scin_transfer.network.normalisation import Statistics
from ..scin_transfer.network.scin import Scin
from ..scin_transfer.weights import as_checkpoint
from ..settings.training import Recipe
from . import critics
from .contrastive import ContrastiveHeads
from .loop import Objective

IDENTITY_PIXEL_WEIGHT = 50
MAX_NOISE = 3 / 255
MAX_SHIFT = 4
Features = Sequence[Tensor]


class ScinObjective(Objective):
    """A batch of n pairs trains on all n x n results. A loss of weight 0 is not computed."""

    def __init__(
        self,
        network: Scin,
        vgg: Vgg,
        clip: Clip | None,
        weights: Mapping[str, float],
        recipe: Recipe,
        relative_style: bool,
    ) -> None:
        super().__init__()
        self.network, self.relative_style = network.train().requires_grad_(True), relative_style
        self.frozen = vgg, clip  # in a tuple, they stay out of the saved state
        self.weights = {name: weight for name, weight in weights.items() if weight}
        least = critics.MIN_SIDE if "adversarial" in self.weights else SIDE_MULTIPLE
        if recipe.crop < least or recipe.crop % SIDE_MULTIPLE:
            rule = f"a multiple of {SIDE_MULTIPLE} and at least {least}"
            raise InputError(f"crop must be {rule}, not {recipe.crop}")
        if "contrastive" in self.weights and recipe.batch < 2:
            raise InputError("the contrastive loss needs a batch of at least 2")
        with borrowed_global_stream(recipe.seed, "helpers"):
            self.critics = critics.Critics() if "adversarial" in self.weights else None
            self.heads = ContrastiveHeads() if "contrastive" in self.weights else None

    def model_parameters(self) -> Iterator[nn.Parameter]:
        return self.network.parameters()

    def losses(self, batch: Tensor, random: torch.Generator) -> dict[str, Tensor]:
        (vgg, clip), (content, style) = self.frozen, batch.unbind(1)
        if "steadiness" in self.weights:
            noise = MAX_NOISE * torch.rand(1, generator=random).item()
            next_frame = _add_noise(content[:1], noise, random)
            content = torch.cat([_add_noise(content[:1], noise, random), content[1:]])
        rows, columns = _index_pairs(batch)
        encode = partial(vgg, levels=5, replicate_padding=True)
        of_content, of_style = encode(content), encode(style)
        code = self.network.encode_style(vgg, style)
        raw = self._paint(content, rows, code[columns])
        results = raw + (raw.clamp(0, 1) - raw).detach()  # a straight-through clamp
        of_result = encode(results)

        @cache
        def moments() -> tuple[list[Moments], list[Moments]]:
            result = [Moments.of(tokens(level)) for level in of_result]
            return result, [Moments.of(tokens(level))[columns] for level in of_style]

        def content_term(level: int) -> Tensor:
            return losses.content_loss(of_result[level], of_content[level][rows])

        def style_term() -> Tensor:
            energy = _measure_energy(of_content)[rows] + _measure_energy(of_style)[columns]
            return (losses.style_loss(*moments()) / (1 + self.relative_style * energy)).mean()

        def identity(pictures: Tensor, features: Features) -> Tensor:
            again = self._paint(pictures, slice(None), self.network.encode_style(vgg, pictures))
            return identity_loss(again, pictures, encode(again), features)

        def of_both(measure: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
            return measure(results), measure(style)[columns]

        available: dict[str, Callable[[], Any]] = {
            "content": lambda: content_term(3) + content_term(4),
            "style": style_term,
            "texture": lambda: texture_loss(*moments()),
            "grain": lambda: losses.grain_loss(*of_both(losses.grain)),
            "colour": lambda: losses.colour_loss(*of_both(losses.palette), random),
            "tone": lambda: losses.tone_loss(results, content[rows]),
            "range": lambda: (raw - raw.detach().clamp(0, 1)).abs().mean(),
            "steadiness": lambda: self._flicker(next_frame, results[: len(style)], code, random),
            "identity": lambda: identity(content, of_content) + identity(style, of_style),
        }
        terms = {name: term() for name, term in available.items() if name in self.weights}
        unweighted = {}
        with mixed_precision(batch.device):
            if self.critics is not None:
                terms["adversarial"], unweighted["critics"] = self.critics.losses(results, style)
            if self.heads is not None and clip is not None:
                embeddings = clip.embed_pictures(resize(results, (SIDE, SIDE)))
                terms["contrastive"] = self.heads(embeddings, rows, columns)
        return {name: weight * terms[name] for name, weight in self.weights.items()} | unweighted

    def _paint(self, content: Tensor, rows: Tensor | slice, code: StyleCode) -> Tensor:
        content, features = self.network.read_content(self.frozen[0], content)
        return self.network(content[rows], [f[rows] for f in features], code, Statistics())

    def _flicker(
        self, frame: Tensor, results: Tensor, code: StyleCode, random: torch.Generator
    ) -> Tensor:
        """Measure temporal consistency: how `results` change with a small shift and new noise."""
        y, x = torch.randint(-MAX_SHIFT, MAX_SHIFT + 1, (2,), generator=random).tolist()
        with torch.no_grad():
            moved = F.pad(frame, (x, -x, y, -y), mode="replicate")
            rows = torch.zeros(len(results), dtype=torch.long, device=frame.device)
            again = self._paint(moved, rows, code).clamp(0, 1)
        change = results - again.roll((-y, -x), (2, 3))
        return change[..., STRIDE:-STRIDE, STRIDE:-STRIDE].abs().mean()

    def sample_sheet(self, batch: Tensor) -> Tensor:
        """Draw the results in a grid, with the styles on top and the contents on the left."""
        (content, style), (rows, columns) = batch.unbind(1), _index_pairs(batch)
        code = self.network.encode_style(self.frozen[0], style)
        results = self._paint(content, rows, code[columns])
        top = torch.cat([torch.ones_like(style[:1]), style])[None]
        body = torch.cat([content[:, None], results.unflatten(0, (len(content), -1))], dim=1)
        return rearrange(torch.cat([top, body]), "row column c h w -> 1 c (row h) (column w)")

    def checkpoint(self, summary: Mapping[str, Any]) -> Checkpoint:
        return as_checkpoint(self.network, summary)


def identity_loss(again: Tensor, pictures: Tensor, result: Features, target: Features) -> Tensor:
    """Eq. 17: compare `pictures` with themselves, painted `again` in their own style."""
    levels = (F.mse_loss(a.float(), b.float()) for a, b in zip(result, target, strict=True))
    return IDENTITY_PIXEL_WEIGHT * F.mse_loss(again, pictures) + sum(levels)


def _index_pairs(batch: Tensor) -> tuple[Tensor, Tensor]:
    """Return the content index and the style index of each result."""
    numbers = torch.arange(len(batch), device=batch.device)
    return numbers.repeat_interleave(len(batch)), numbers.repeat(len(batch))


def _measure_energy(features: Features) -> Tensor:
    """Sum the mean squares of the three deep levels, which make up most of the style loss."""
    squares = [level.square().mean((1, 2, 3), dtype=torch.float32) for level in features[2:]]
    return torch.stack(squares).sum(0)


def _add_noise(picture: Tensor, sigma: float, random: torch.Generator) -> Tensor:
    return (picture + sigma * torch.randn(picture.shape, generator=random).to(picture)).clamp(0, 1)
