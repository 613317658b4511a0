"""Many styles tried small on one photo, side by side."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..fagstyle.prompts import check_prompts
from ..imaging.channels import check_pictures, to_rgb
from ..imaging.controls import Controls
from ..imaging.files import read_picture
from ..imaging.plots import Cell, contact_sheet, labelled
from ..imaging.references import MAX_SCALE, MIN_SCALE, Reference
from ..imaging.sizes import STROKE_SIDE, Size, resize, size_of, with_mean_side
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError, StyleError, require_range
from ..runtime.progress import Progress, part_of, quiet
from ..scin_transfer.stylize import MAX_STRENGTH
from .pipelines import Painting, from_painting, from_text, references_of

SIDE = 384  # the mean side of a cell
MAX_CELLS = 300
CONTROLS = {"stroke_size": float, "likeness": float, "keep_colours": float, "faces": bool}
OF_PAINTINGS = {"scale": float, "match": float, "refine": bool, "effort": float, "content": float}
VARIABLE = {"strength": float, "seed": int, **CONTROLS, **OF_PAINTINGS}
SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
PAINTING_ONLY, PROMPT_ONLY = (*OF_PAINTINGS, "model"), ("negative", "prior", "clip")


def variations(texts: Sequence[str]) -> dict[str, list[Any]]:
    """From texts such as `strength=0.4,0.7,1`."""
    vary: dict[str, list[Any]] = {}
    for text in texts:
        name, _, values = text.partition("=")
        kind = _kind(name := name.strip().replace("-", "_"))
        try:
            words = values.lower().replace(",", " ").split() or [""]
            vary.setdefault(name, []).extend(
                SWITCHES[w] if kind is bool else kind(w) for w in words
            )
        except (KeyError, ValueError):
            example = {bool: "no,yes", int: "1,2,3", float: "0.5,0.7,1"}[kind]
            raise InputError(f"cannot read {text!r}: write it as {name}={example}") from None
    return vary


def _kind(name: str) -> type:
    if name not in VARIABLE:
        raise InputError(f"cannot vary {name!r}: choose from {', '.join(VARIABLE)}")
    return VARIABLE[name]


def audition(
    photo: str | Path | Tensor,
    paintings: Painting | Sequence[Painting] = (),
    prompts: str | Sequence[str] = (),
    *,
    vary: Mapping[str, Sequence[Any]] = {},
    labels: Sequence[str] = (),
    controls: Controls = Controls(),
    progress: Progress = quiet,
    unreadable: Callable[[StyleError], None] | None = None,
    ready: Callable[[Pipeline, Size], None] = lambda paint, size: None,
    **settings: Any,
) -> Tensor:
    """A contact sheet with a cell for each painting and prompt, at each value in `vary`.

    `settings` are those of `from_painting` and `from_text`, and `labels` name the paintings. One
    that cannot be read is an error, or is told to `unreadable`. `ready` is called before each cell.
    """
    paintings = [paintings] if isinstance(paintings, Painting) else paintings
    prompts = [prompts] if isinstance(prompts, str) else prompts
    names, count = _names(paintings, labels), _count(len(paintings), prompts, vary)
    controls = replace(controls, frames="independent", keyframes={})
    trials = [
        _trial(dict(zip(vary, x, strict=True)), controls, settings) for x in product(*vary.values())
    ]
    small, cells, paint = _small(photo), list[Cell](), None

    def draw(pipeline: Pipeline, thumbnail: Tensor | None, name: str, note: str) -> Pipeline:
        if pipeline.count() > 1:
            raise InputError("an audition takes one mask, and one picture for each painting")
        ready(pipeline, size_of(small))
        painted = pipeline(small, part_of(progress, len(cells), count))
        cells.append(labelled(painted, thumbnail, name, note, SIDE))
        return pipeline  # which keeps its models loaded until the next one has them

    for painting, name in zip(paintings, names, strict=True):
        try:
            (reference,) = references_of(painting)
        except StyleError as error:
            if unreadable is None:
                raise
            unreadable(error)
            blank = torch.zeros(1, 4, *size_of(small))
            cells += [labelled(blank, None, name, "cannot be read", SIDE)] * len(trials)
            continue
        for note, options in trials:
            paint = draw(_from_painting(reference, **options), reference.pictures, name, note)
    for prompt, (note, options) in product(prompts, trials):
        options = {name: value for name, value in options.items() if name not in PAINTING_ONLY}
        paint = draw(from_text(prompt, fast=True, working_size=SIDE, **options), None, prompt, note)
    del paint
    group = len([[0], *vary.values()][-1])  # a row holds whole runs of the last setting
    return contact_sheet(cells, min(count, group * max(1, round(math.sqrt(1.2 * count) / group))))


def _names(paintings: Sequence[Painting], labels: Sequence[str]) -> Sequence[str]:
    if labels and len(labels) != len(paintings):
        raise InputError(f"{len(paintings)} paintings need as many labels, not {len(labels)}")
    return labels or [
        Path(each).name if isinstance(each, str | Path) else f"painting {number}"
        for number, each in enumerate(paintings, 1)
    ]


def _count(paintings: int, prompts: Sequence[str], vary: Mapping[str, Sequence[Any]]) -> int:
    """Of the cells. What can be refused without painting is refused here."""
    for name in vary:
        if _kind(name) and prompts and name in OF_PAINTINGS:
            raise InputError(f"{name} means nothing to a prompt: audition the paintings alone")
    count = (paintings + len(prompts)) * math.prod(map(len, vary.values()))
    if not count:
        raise InputError("an audition needs a painting or a prompt")
    if count > MAX_CELLS:
        raise InputError(f"a sheet holds up to {MAX_CELLS} cells, and this one would have {count}")
    for strength in vary.get("strength", ()) if paintings else ():
        require_range("strength", strength, 0, MAX_STRENGTH)
    for prompt in prompts:
        check_prompts(prompt)
    return count


def _trial(
    values: Mapping[str, Any], controls: Controls, settings: Mapping[str, Any]
) -> tuple[str, dict[str, Any]]:
    """What a cell says of its settings, and all of them."""
    controls = replace(controls, **{name: x for name, x in values.items() if name in CONTROLS})
    options = {**settings, **{name: x for name, x in values.items() if name not in CONTROLS}}
    if values.keys() & {"effort", "content"}:
        options["refine"] = values.get("refine", True)
    note = ", ".join(f"{name} {value}".removesuffix(".0") for name, value in values.items())
    return note, options | {"controls": controls}


def _small(photo: str | Path | Tensor) -> Tensor:
    photo = photo if isinstance(photo, Tensor) else read_picture(photo)
    check_pictures(photo)
    if len(photo) > 1:
        raise InputError(f"an audition takes one photo, not {len(photo)}")
    photo = torch.cat([to_rgb(photo), photo[:, 3:].float()], dim=1).cpu()
    return resize(photo, with_mean_side(size_of(photo), SIDE, 8)).clamp(0, 1)


def _from_painting(
    reference: Reference, controls: Controls, scale: float = 1, **options: Any
) -> Pipeline:
    """Broader strokes let it paint at the cell's size, and the painting shrinks to make up."""
    require_range("scale", scale, MIN_SCALE, MAX_SCALE)
    broader = max(controls.stroke_size, 1.05 * STROKE_SIDE / SIDE)
    scale *= reference.scale * controls.stroke_size / broader
    reference = Reference(reference.pictures, scale=min(max(scale, MIN_SCALE), MAX_SCALE))
    options = {name: value for name, value in options.items() if name not in PROMPT_ONLY}
    return from_painting(reference, controls=replace(controls, stroke_size=broader), **options)
