"""The `from_` functions build a pipeline from paths, pictures and words."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..analogy.fit import Doubts, fitter
from ..analogy.learning import fit_pairs, learn
from ..backbones.store import DINO, ModelSource, ModelStore
from ..batch.folders import companions, pictures_at
from ..fagstyle.guidance import Prompt
from ..imaging.controls import Controls
from ..imaging.files import read_picture
from ..imaging.references import Reference
from ..pipeline.core import Pipeline
from ..runtime.progress import Progress, quiet
from ..settings.analogy import Fitting, Learning
from .look_file import read_look
from .looks import Look
from .specs import ROLES, GradeSpec, LearnedSpec, PaintingSpec, Spec, TextSpec

Picture = str | Path | Tensor
Painting = Picture | Reference
Paintings = Painting | Sequence[Painting]
Prompts = str | Prompt | Sequence[str | Prompt]


def from_painting(style: Paintings, **settings: Any) -> Pipeline:
    """Paint like `style`. It takes `controls`, `device` and the fields of `PaintingSpec`."""
    return _build(PaintingSpec, style=style, **settings)


def from_text(prompt: Prompts, **settings: Any) -> Pipeline:
    """Paint as `prompt` says. It takes `controls`, `device` and the fields of `TextSpec`."""
    return _build(TextSpec, prompt=prompt, **settings)


def from_palette(style: Paintings = (), **settings: Any) -> Pipeline:
    """Grade like `style`. It takes `controls`, `device` and the fields of `GradeSpec`."""
    return _build(GradeSpec, style=style, **settings)


def from_edit(
    edit: Picture | None = None,
    *,
    controls: Controls = Controls(),
    dino: ModelSource = None,
    device: str | torch.device | None = None,
    doubts: Doubts = lambda frame, doubt: None,
    **settings: Any,
) -> Pipeline:
    """Fit `edit`, the artist's picture of the photo that this is called with, to that photo.

    It takes the fields of `Fitting`. `doubts` is given each frame's number, and a map of where the
    fit is doubtful. Without `edit`, it paints a clip from its keyframes alone.
    """
    fitting, pictures = Fitting(**settings), None if edit is None else picture_of(edit)
    model = ModelStore.beside(dino, device=device).get(DINO, dino)
    return replace(fitter(pictures, model, fitting, controls, doubts), files=_files([edit]))


def from_pairs(
    before: Picture | Sequence[Picture],
    after: Picture | Sequence[Picture],
    *,
    controls: Controls = Controls(),
    dino: ModelSource = None,
    device: str | torch.device | None = None,
    progress: Progress = quiet,
    **settings: Any,
) -> Pipeline:
    """Learn to paint as the artist painted `before` into `after`. It takes `Learning`'s fields.

    Each is a picture, a batch or a list of them, or a folder. Folders are paired by name.
    """
    learning, (befores, afters) = Learning(**settings), _paired(before, after)
    pairs = fit_pairs(befores, afters, picture_of)
    models = ModelStore.beside(dino, device=device)
    lesson = learn(pairs, model := models.get(DINO, dino), learning, progress)
    paint = LearnedSpec(lesson=lesson, dino=model).build(models, controls)
    return replace(paint, files=_files([*befores, *afters]))


def _paired(*sides: Picture | Sequence[Picture]) -> list[Sequence[Picture]]:
    if all(isinstance(x, str | Path) for x in sides):
        before, after = (Path(str(x)) for x in sides)
        afters = pictures_at(after)
        return [companions(afters, before, "photo"), afters]
    batches = ([x] if isinstance(x, Picture) else x for x in sides)
    return [
        [y for x in each for y in (x.split(1) if isinstance(x, Tensor) else [x])]
        for each in batches
    ]


def from_look(
    look: Look | str | Path,
    *,
    controls: Controls = Controls(),
    any_models: bool = False,
    device: str | torch.device | None = None,
    **settings: Any,
) -> Pipeline:
    """Paint as `look` says. `settings`, such as `seed`, and what `controls` sets replace its own.

    Models that neither ship nor download are given as `model`, `prior`, `clip`, `vgg` or `dino`.
    Other weights than the look's are refused, unless `any_models`.
    """
    given = {name: model for name in ROLES if (model := settings.pop(name, None))}
    look = look if isinstance(look, Look) else read_look(look)
    models = ModelStore.beside(*given.values(), device=device)
    models.given, models.any_models = given, any_models
    return look.with_settings(**settings).build(models, controls)


def picture_of(picture: Picture) -> Tensor:
    return picture if isinstance(picture, Tensor) else read_picture(picture)


def reference_of(painting: Painting) -> Reference:
    return painting if isinstance(painting, Reference) else Reference(picture_of(painting))


def _files(sources: Sequence[object]) -> list[Path]:
    return [Path(x).absolute() for x in sources if isinstance(x, str | Path)]


def _build(
    kind: type[Spec],
    controls: Controls = Controls(),
    device: str | torch.device | None = None,
    **fields: Any,
) -> Pipeline:
    style, prompt = fields.get("style", ()), fields.get("prompt", ())
    paintings = [style] if isinstance(style, Painting) else style
    fields["style"] = list(map(reference_of, paintings))
    if "prompt" in fields:
        prompts = [prompt] if isinstance(prompt, str | Prompt) else prompt
        fields["prompt"] = [Prompt(each) if isinstance(each, str) else each for each in prompts]
    paint = kind(**fields).build(ModelStore.beside(*fields.values(), device=device), controls)
    return replace(paint, files=_files(paintings))
