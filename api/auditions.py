"""An audition tries many styles on one photo, small and side by side."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import product
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..backbones.store import ModelStore
from ..fagstyle.guidance import Prompt
from ..fagstyle.prompts import check_prompts
from ..imaging.channels import check_pictures, to_rgb
from ..imaging.controls import Controls
from ..imaging.files import read_picture
from ..imaging.plots import Cell, contact_sheet, labelled
from ..imaging.references import Reference
from ..imaging.sizes import STROKE_SIDE, resize, size_of, with_mean_side
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError, StyleError
from ..runtime.progress import Progress, part_of, quiet
from ..runtime.settings import Setting, changed_values, settings_of, variables_of
from ..settings.painting import Matching, Refining
from .functions import Painting, Paintings, reference_of
from .looks import Look
from .specs import PaintingSpec, Spec, TextSpec

SIDE = 384  # the mean side of a cell
MAX_CELLS = 300
SCALE = settings_of(Reference)["scale"]
VARIABLE = variables_of(PaintingSpec, Controls, Reference)
SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def variations(texts: Sequence[str]) -> dict[str, list[Any]]:
    """Parse texts such as `strength=0.4,0.7,1`."""
    vary: dict[str, list[Any]] = {}
    for text in texts:
        name, _, values = text.partition("=")
        kind = _variable(name := name.strip().replace("-", "_")).kind
        try:
            words = values.lower().replace(",", " ").split() or [""]
            vary.setdefault(name, []).extend(
                SWITCHES[w] if kind is bool else kind(w) for w in words
            )
        except (KeyError, ValueError):
            example = {bool: "no,yes", int: "1,2,3", float: "0.5,0.7,1"}[kind]
            raise InputError(f"cannot read {text!r}: write it as {name}={example}") from None
    return vary


def _variable(name: str) -> Setting:
    if name not in VARIABLE:
        raise InputError(f"cannot vary {name!r}: choose from {', '.join(VARIABLE)}")
    return VARIABLE[name]


def audition(
    photo: str | Path | Tensor,
    paintings: Paintings = (),
    prompts: str | Sequence[str] = (),
    *,
    vary: Mapping[str, Sequence[Any]] = {},
    labels: Sequence[str] = (),
    controls: Controls = Controls(),
    progress: Progress = quiet,
    unreadable: Callable[[StyleError], None] | None = None,
    device: str | torch.device | None = None,
    models: ModelStore | None = None,
    looks: Callable[[Sequence[Look], int], None] = lambda looks, columns: None,
    **settings: Any,
) -> Tensor:
    """Draw a contact sheet with a cell for each painting and prompt, at each value in `vary`.

    `settings` are those of `from_painting` and `from_text`, and `labels` name the paintings. One
    that cannot be read is an error, or is told to `unreadable`. `looks` is given the look of each
    cell at full size, and the number of cells in a row.
    """
    paintings = [paintings] if isinstance(paintings, Painting) else paintings
    prompts = [prompts] if isinstance(prompts, str) else prompts
    names, count = _names(paintings, labels), _count(len(paintings), prompts, vary)
    if unknown := settings.keys() - _fields(PaintingSpec) - _fields(TextSpec) - {"scale"}:
        raise TypeError(f"audition() got an unexpected keyword argument {min(unknown)!r}")
    controls = replace(controls, frames="independent", keyframes={})
    values = (dict(zip(vary, each, strict=True)) for each in product(*vary.values()))
    trials = [_trial(each, controls, settings) for each in values]
    small, cells, paint = _small(photo), list[Cell](), None
    tried: list[Look] = []
    store = models or ModelStore.beside(*settings.values(), device=device)

    def draw(spec: Spec, controls: Controls, thumbnail: Tensor | None, *label: str) -> Pipeline:
        if (pipeline := spec.build(store, controls)).count() > 1:
            raise InputError("an audition takes one mask, and one picture for each painting")
        store.prepare(pipeline.models, pipeline.working_memory(size_of(small)))
        painted = pipeline(small, part_of(progress, len(cells), count))
        cells.append(labelled(painted, thumbnail, label[0], label[1], SIDE))
        return pipeline  # which keeps its models loaded until the next one has them

    for painting, name in zip(paintings, names, strict=True):
        try:
            reference = reference_of(painting)
        except StyleError as error:
            if unreadable is None:
                raise
            unreadable(error)
            blank = torch.zeros(1, 4, *size_of(small))
            cells += [labelled(blank, None, name, "cannot be read", SIDE)] * len(trials)
            tried += [Look(obstacle="its painting cannot be read")] * len(trials)
            continue
        for note, controls, options in trials:
            paint = draw(*_small_spec(reference, controls, options), reference.pictures, name, note)
            tried.append(
                Look([_spec(reference, options, options.get("scale", 1))], _shared(controls))
            )
    for prompt, (note, controls, options) in product(prompts, trials):
        options = {name: value for name, value in options.items() if name in _fields(TextSpec)}
        spec = TextSpec(prompt=[Prompt(prompt)], fast=True, working_size=SIDE, **options)
        paint = draw(spec, controls, None, prompt, note)
        tried.append(Look([TextSpec(prompt=[Prompt(prompt)], **options)], _shared(controls)))
    del paint
    group = len([[0], *vary.values()][-1])  # a row holds whole runs of the last setting
    looks(tried, columns := min(count, group * max(1, round(math.sqrt(1.2 * count) / group))))
    return contact_sheet(cells, columns)


def _names(paintings: Sequence[Painting], labels: Sequence[str]) -> Sequence[str]:
    if labels and len(labels) != len(paintings):
        raise InputError(f"give one label for each painting: {len(paintings)}, not {len(labels)}")
    return labels or [
        Path(each).name if isinstance(each, str | Path) else f"painting {number}"
        for number, each in enumerate(paintings, 1)
    ]


def _count(paintings: int, prompts: Sequence[str], vary: Mapping[str, Sequence[Any]]) -> int:
    """Count the cells, and refuse what can be refused without painting."""
    for name, values in vary.items():
        declared = _variable(name)
        if prompts and name not in _fields(TextSpec) | _fields(Controls):
            raise InputError(f"{name} means nothing to a prompt: audition the paintings alone")
        for value in values if paintings else ():
            declared.check(name, value)
    count = (paintings + len(prompts)) * math.prod(map(len, vary.values()))
    if not count:
        raise InputError("an audition needs a painting or a prompt")
    if count > MAX_CELLS:
        raise InputError(f"a sheet holds up to {MAX_CELLS} cells, and this one would have {count}")
    for prompt in prompts:
        check_prompts(prompt)
    return count


def _fields(owner: type) -> set[str]:
    return {each.name for each in fields(owner)}


def _trial(
    values: Mapping[str, Any], controls: Controls, settings: Mapping[str, Any]
) -> tuple[str, Controls, dict[str, Any]]:
    """Return a cell's label, its controls and its other settings."""
    controls = replace(controls, **{x: values[x] for x in values.keys() & _fields(Controls)})
    options = {**settings, **{x: values[x] for x in values.keys() - _fields(Controls)}}
    if values.keys() & _fields(Refining) - _fields(Matching):
        options["refine"] = values.get("refine", True)
    note = ", ".join(f"{name} {value}".removesuffix(".0") for name, value in values.items())
    return note, controls, options


def _small(photo: str | Path | Tensor) -> Tensor:
    photo = photo if isinstance(photo, Tensor) else read_picture(photo)
    check_pictures(photo)
    if len(photo) > 1:
        raise InputError(f"an audition takes one photo, not {len(photo)}")
    photo = torch.cat([to_rgb(photo), photo[:, 3:].float()], dim=1).cpu()
    return resize(photo, with_mean_side(size_of(photo), SIDE, 8)).clamp(0, 1)


def _small_spec(
    reference: Reference, controls: Controls, options: Mapping[str, Any]
) -> tuple[Spec, Controls]:
    """Broaden the strokes, so as to paint at the cell's size, and shrink the painting to match."""
    broader = max(controls.stroke_size, 1.05 * STROKE_SIDE / SIDE)
    scale = options.get("scale", 1) * controls.stroke_size / broader
    return _spec(reference, options, scale), replace(controls, stroke_size=broader)


def _spec(reference: Reference, options: Mapping[str, Any], factor: float) -> Spec:
    """Build the spec of `reference` alone, with its scale times `factor`."""
    scale = sorted([factor * reference.scale, *(SCALE.limits or ())])[1]
    options = {name: value for name, value in options.items() if name in _fields(PaintingSpec)}
    return PaintingSpec(style=[Reference(reference.pictures, scale=scale)], **options)


def _shared(controls: Controls) -> Controls:
    """Keep the controls that a look holds."""
    return Controls(**changed_values(controls))
