"""The `from_` functions build a pipeline from paths, pictures and words."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..backbones.store import ModelStore
from ..fagstyle.guidance import Prompt
from ..imaging.controls import Controls
from ..imaging.files import read_picture
from ..imaging.references import Reference
from ..pipeline.core import Pipeline
from .look_file import read_look
from .looks import Look
from .specs import ROLES, GradeSpec, PaintingSpec, Spec, TextSpec

Painting = str | Path | Tensor | Reference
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


def reference_of(painting: Painting) -> Reference:
    picture = read_picture(painting) if isinstance(painting, str | Path) else painting
    return Reference(picture) if isinstance(picture, Tensor) else picture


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
    return replace(
        paint, files=[Path(x).absolute() for x in paintings if isinstance(x, str | Path)]
    )
