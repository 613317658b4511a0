"""`geodesic-style train`."""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from torch import Tensor
from torch.utils.data import Dataset
from tqdm import tqdm

from ..backbones.clip import load_clip
from ..runtime.devices import choose_device
from ..runtime.errors import InputError
from ..runtime.processes import Processes, join_processes
from ..settings.training import PRIOR_RECIPE, RECIPE_OPTIONS, Recipe
from ..training.folders import RandomCrops, find_pictures, settings_of
from ..training.loop import Objective, train
from ..training.palette import fit_palette
from ..training.prior import PriorObjective
from ..training.scin_plans import prepare
from .output import progress_bar


def _changes(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {option: getattr(arguments, option) for option in RECIPE_OPTIONS}
    return {option: value for option, value in given.items() if value is not None}


def train_scin(arguments: argparse.Namespace) -> int:
    with join_processes(choose_device(arguments.device)) as processes:
        run = prepare(
            (arguments.content, arguments.style),
            processes.device,
            out=arguments.out,
            preset=arguments.preset,
            start=arguments.start,
            changes=_changes(arguments),
            weights=dict(arguments.weight),
            only=arguments.only,
            vgg=arguments.vgg,
            clip=arguments.clip,
        )
        return _train(*run, processes, arguments)


def train_prior(arguments: argparse.Namespace) -> int:
    recipe = replace(PRIOR_RECIPE, **_changes(arguments))
    objective = PriorObjective(recipe)
    with join_processes(choose_device(arguments.device)) as processes:
        pictures = find_pictures(arguments.folders, recipe.crop)
        data = RandomCrops(pictures, recipe.crop, recipe.seed)
        return _train(objective, data, recipe, settings_of(pictures), processes, arguments)


def _train(
    objective: Objective,
    data: Dataset[Tensor],
    recipe: Recipe,
    settings: Mapping[str, Any],
    processes: Processes,
    arguments: argparse.Namespace,
) -> int:
    with tqdm(total=recipe.steps, unit="step", mininterval=1, disable=not processes.leads) as bar:

        def show(step: int, losses: Mapping[str, float]) -> None:
            bar.set_postfix(losses, refresh=False)
            bar.update(step - bar.n)

        options = {"settings": settings, "save_every": arguments.save_every, "on_step": show}
        weights = train(objective, data, recipe, arguments.out, processes, **options)
    if processes.leads:
        print(weights)
    return 0


def train_palette(arguments: argparse.Namespace) -> int:
    clip = load_clip(arguments.clip).to(choose_device(arguments.device))
    path = arguments.out / f"palette-{clip.name}.safetensors"
    if path.exists():
        raise InputError(f"{path} exists already: choose another folder")
    pictures = find_pictures(arguments.folders, least_side=32)
    with progress_bar("embedding") as progress:
        fit_palette(clip, pictures, arguments.samples, arguments.seed, progress).save(path)
    print(path)
    return 0
