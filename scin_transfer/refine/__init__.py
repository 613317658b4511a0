"""Refinement is our neural style transfer: it optimises a draft's pixels at its first scale."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from ...backbones.dino import Dino
from ...backbones.store import DINO, ModelStore
from ...backbones.vgg import Vgg
from ...imaging.controls import Controls
from ...imaging.references import Style
from ...pipeline.core import Pipeline
from ...runtime.settings import values_of
from ...settings.painting import Refining
from ...strokes.enlarge import enlarged
from .method import RefineMethod
from .strength import estimate_strength

COST = 10  # in passes of SCIN


def refiner(
    style: Style,
    vgg: Vgg,
    effort: float = Refining.effort,
    content: float = Refining.content,
    controls: Controls = Controls(),
    *,
    dino: Dino | None = None,
    strength: float | None = None,
    **settings: Any,
) -> Pipeline:
    """Build the pipeline that refines drafts, with `Refining`'s settings.

    Call it with `originals=`, the drafts' photos. A weak draft stays weak: its `strength` is
    estimated from its tones, unless it is given.
    """
    chosen = Refining(effort=effort, content=content, **settings)
    paint = refinement(style, vgg, chosen, controls, dino, strength)
    return enlarged(paint, style, partial(estimate_strength, known=strength), chosen.seed)


def refinement(
    style: Style,
    vgg: Vgg,
    settings: Refining,
    controls: Controls,
    dino: Dino | None,
    strength: float | None,
) -> Pipeline:
    """Build the one stage of `refiner` that works at the first scale."""
    effort = settings.effort * (1 if strength is None else min(1, strength))
    needs_dino = effort and (settings.match or controls.faces)
    dino = ModelStore.beside(vgg).get(DINO, dino) if needs_dino else None
    chosen = replace(Refining(**values_of(settings, Refining)), effort=effort)
    method = partial(RefineMethod, vgg=vgg, dino=dino, settings=chosen, strength=strength)
    return Pipeline.of_references(style, method, controls, dino, math.ceil(COST * effort))
