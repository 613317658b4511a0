"""Learning a lesson from pairs: a photo, and the artist's picture of it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from ..backbones.dino import Dino
from ..imaging.channels import check_pictures, to_rgb
from ..imaging.colour.spaces import join, ramp, split
from ..imaging.filters import blur
from ..imaging.registration import MismatchError, register
from ..imaging.sizes import mean_side, pad_replicate, resize, size_of, with_mean_side
from ..pipeline.multiscale import first_scale
from ..runtime.devices import device_of, to_device
from ..runtime.errors import InputError
from ..runtime.gradients import differentiable
from ..runtime.progress import Progress, quiet, ticker
from ..runtime.seeds import borrowed_global_stream, stream
from ..settings.analogy import Learning
from .flats import inks_of
from .lesson import CELLS, MIN_SIDE, Lesson
from .network import REACH, Manner, guides_of
from .recall import Memory, Seen, recall, remember

T = TypeVar("T")
MAX_PAIRS, MAX_MARKS = 32, 4
STEPS, RATE, MAX_GRADIENT = 1200, 0.005, 0.3
ENOUGH = 256  # px; a pair of a smaller side is learned in fewer steps
BATCH, CROP = 9, 50
# Another photo is never recalled as well as the pair itself. So the network also trains on colours
# that were recalled without the cells within these distances.
BLIND_SPOTS = 0, 1.5, 3.5
STRANGE = 0.15  # the share of the crops that get other hues, as a photo of something new has
DRAWN, BRUSHED = 0.2, 0.45  # the share of the fine contrast that the network cannot draw
MARK_SIGMA = 5  # px


def fit_pairs(befores: Sequence[T], afters: Sequence[T], read: Callable[[T], Tensor]) -> list[Seen]:
    """Line each of `afters` up with its photo, at the size that they are learned at."""
    if len(befores) != len(afters) or not 1 <= len(befores) <= MAX_PAIRS:
        raise InputError(
            f"learning takes 1 to {MAX_PAIRS} photos, each with its picture, not {len(befores)} "
            f"and {len(afters)}"
        )
    pairs, side = [], 0.0
    for number, sources in enumerate(zip(befores, afters, strict=True), 1):
        before, after = map(read, sources)
        for picture in (before, after):
            check_pictures(picture)
        try:
            found = register(before, after)
        except MismatchError as error:
            name = f"pair {number}" if isinstance(sources[1], Tensor) else sources[1]
            raise MismatchError(f"{name}: {error}") from None
        # The first pair sets the size: the artist's own, so that no line is blurred.
        own = found.side_of(after, size_of(before))
        side = side or max(MIN_SIDE, mean_side(first_scale((round(own),) * 2, 1)))
        size = with_mean_side(size_of(before), side)
        photo = resize(to_rgb(before.cpu()), size).clamp(0, 1)
        pairs.append(Seen(photo, *found.aligned(after.cpu(), size)))
    return pairs


def at_first_scale(pair: Iterable[Tensor]) -> Seen:
    """Reduce a pair that lines up already to the size that it is learned at."""
    return Seen(*(resize(x, first_scale(size_of(x), 1)).clamp(0, 1) for x in pair))


def learn(
    pairs: Sequence[Seen], dino: Dino, settings: Learning = Learning(), progress: Progress = quiet
) -> Lesson:
    """Remember the pairs' colours, train the network, and keep as marks what it cannot draw."""
    with differentiable(dino):
        side = max(MIN_SIDE, mean_side(size_of(pairs[0].before)))
        tokens = [dino.meaning(pair.before, CELLS) for pair in pairs]
        memory = remember(pairs, tokens)
        sheets = [x.to(device_of(dino)) for x in _sheets(pairs, tokens, memory)]
        with borrowed_global_stream(settings.seed, "manner"):
            network = Manner().to(device_of(dino))
        steps = math.ceil(STEPS * settings.effort * min(1, side / ENOUGH))

        def draw(sheet: Tensor) -> Tensor:
            return network(pad_replicate(sheet[:1, :8], [REACH] * 4)).clamp(0, 1).cpu()

        tick, preview = ticker(progress, steps), pairs[0].before
        for step in _train(network, sheets, steps, stream(settings.seed, "crops")):
            tick(preview := draw(sheets[0]) if step % 200 == 100 else preview)
        chosen = range(0, len(pairs), math.ceil(len(pairs) / MAX_MARKS))
        missed = [(pairs[n], (pairs[n].after - draw(sheets[n])) * pairs[n].known) for n in chosen]
        marks = [torch.cat([blur(x.after, MARK_SIGMA) + y, x.known], 1) for x, y in missed]
        shares = torch.stack([_contrast(y) / _contrast(x.after * x.known) for x, y in missed])
        brushwork = float(ramp(shares.mean(), DRAWN, BRUSHED))
        return Lesson.of(network, memory, inks_of(pairs), side, brushwork, marks)


def _contrast(picture: Tensor) -> Tensor:
    return (blur(picture, 0.7) - blur(picture, 3)).square().mean() + 1e-6


def _sheets(pairs: Sequence[Seen], tokens: Sequence[Tensor], memory: Memory) -> Iterator[Tensor]:
    """Stack each pair's guides, its picture and where that is known, once for each blind spot."""
    start = 0
    for (before, after, known), cells in zip(pairs, tokens, strict=True):
        places = torch.cartesian_prod(*map(torch.arange, size_of(cells))).float()
        margins = start, len(memory.tokens) - (start := start + len(places))
        distances = F.pad(torch.cdist(places, places), margins, value=math.inf)
        recalled = (recall(memory, before, cells, distances < x) for x in BLIND_SPOTS)
        guides = (guides_of(before, x, torch.ones_like(known)) for x in recalled)
        yield torch.cat([torch.cat([x, after, known], dim=1) for x in guides])


def _train(
    network: Manner, sheets: Sequence[Tensor], steps: int, random: torch.Generator
) -> Iterator[int]:
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.95))
    for step in range(steps):
        guides, after, known = _examples(sheets[step % len(sheets)], random)
        with torch.enable_grad():
            errors = network(guides) - F.pad(after, [-REACH] * 4)
            (errors.abs() * F.pad(known, [-REACH] * 4)).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT)
        rise, fall = (step + 1) / (0.1 * steps), (1 + math.cos(math.pi * step / steps)) / 2
        optimiser.param_groups[0]["lr"] = RATE * min(rise, fall)
        optimiser.step()
        optimiser.zero_grad()
        yield step


def _examples(sheet: Tensor, random: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Cut crops that are a little turned, zoomed and exposed, and give some of them other hues."""
    zoom, x, y, chance, *hues = torch.rand(8, BATCH, generator=random)
    angle, exposure = torch.randn(2, BATCH, generator=random)
    linear = _as_matrices(torch.polar(0.85 + 0.3 * zoom, 0.2 * angle))
    linear = linear * CROP / torch.tensor(size_of(sheet)[::-1])[:, None]
    views = torch.cat([linear, 2 * torch.stack([x, y], 1)[..., None] - 1], 2)
    grid = to_device(F.affine_grid(views, [BATCH, 1, CROP, CROP], False), sheet)
    crops = F.grid_sample(
        sheet, grid.view(len(sheet), -1, CROP, 2), "bilinear", "reflection", False
    )
    crops = crops.unflatten(2, (-1, CROP)).transpose(1, 2).flatten(0, 1)
    photo, recalled, detail, familiar, after, known = crops.split([3, 3, 1, 1, 3, 1], dim=1)
    strange = chance < STRANGE
    ours, theirs = (
        torch.polar(0.7 + gain * strange + 0.3 * ~strange, 2 * math.pi * hue * strange)
        for hue, gain in (hues[:2], hues[2:])
    )
    photo = _turn_hue(photo, ours) * to_device(1 + 0.02 * exposure, photo)[:, None, None, None]
    familiar = familiar * to_device(~strange, photo)[:, None, None, None]
    guides = torch.cat([photo, _turn_hue(recalled, theirs), detail, familiar], dim=1)
    return guides, _turn_hue(after, theirs), known


def _turn_hue(pictures: Tensor, factors: Tensor) -> Tensor:
    """Multiply each picture's chroma by its complex factor."""
    lightness, chroma = split(pictures)
    matrices = to_device(_as_matrices(factors), chroma)
    return join(lightness, torch.einsum("bij,bjhw->bihw", matrices, chroma))


def _as_matrices(factors: Tensor) -> Tensor:
    """Write multiplications by complex `factors` [B] as [B, 2, 2]."""
    return torch.stack([factors.real, -factors.imag, factors.imag, factors.real], 1).view(-1, 2, 2)
