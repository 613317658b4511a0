"""`geodesic-style train`."""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.utils.data import Dataset
from tqdm import tqdm

from ..backbones.clip import load_clip
from ..backbones.store import CLIP
from ..runtime.devices import choose_device
from ..runtime.errors import InputError
from ..runtime.processes import Processes, join_processes
from ..training.folders import RandomCrops, find_pictures, settings_of
from ..training.loop import Objective, train
from ..training.palette import SAMPLES, fit_palette
from ..training.prior import RECIPE, PriorObjective
from ..training.recipe import Recipe
from ..training.scin_plans import PLANS, prepare
from .options import add_models
from .output import progress_bar

RECIPE_OPTIONS = {
    "steps": (int, "in all"),
    "batch": (int, "crops for each step and process"),
    "crop": (int, "side of a crop"),
    "learning_rate": (float, "at its peak"),
    "seed": (int, "decides the crops and the first weights"),
}
FOLDERS: dict[str, Any] = {"nargs": "+", "type": Path, "metavar": "FOLDER"}
RESUMING = "Run the same command again to resume."


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("train", help="train one of the pack's models")
    models = parser.add_subparsers(required=True, metavar="MODEL")

    scin = models.add_parser("scin", help="the network of reference styles", description=RESUMING)
    add = scin.add_argument
    add("--content", required=True, help="photographs; subfolders are read too", **FOLDERS)
    add("--style", required=True, help="art", **FOLDERS)
    start = scin.add_mutually_exclusive_group().add_argument
    start("--preset", choices=PLANS, default="starter", help="the network to train from nothing")
    start("--from", dest="start", metavar="FILE", help="weights to fine-tune, or 'starter'")
    names = ", ".join(PLANS["starter"].weights)
    add("--weight", action="append", default=[], type=_weight, metavar="LOSS=X", help=names)
    add("--only", nargs="+", default=(), metavar="PART", help="train these and freeze the rest")
    add("--vgg", help="by default VGG-16, or the one that --from was trained with")
    add_models(scin, clip=CLIP.default)
    _add_run(scin, "scin", {name: plan.recipe for name, plan in PLANS.items()})
    scin.set_defaults(run=train_scin)

    prior = models.add_parser("prior", help="the denoiser of text styles", description=RESUMING)
    prior.add_argument("folders", help="pictures; subfolders are read too", **FOLDERS)
    add_models(prior)
    _add_run(prior, "prior", {"default": RECIPE})
    prior.set_defaults(run=train_prior)

    palette = models.add_parser("palette", help="the map from a prompt to its colours")
    add = palette.add_argument
    add("folders", help="pictures; subfolders are read too", **FOLDERS)
    add("-o", "--out", required=True, type=Path, help="folder for palette-MODEL.safetensors")
    add("--samples", type=int, default=SAMPLES, help="pictures to embed, default %(default)s")
    add("--seed", type=int, default=0, help="default %(default)s")
    add_models(palette, clip=CLIP.default)
    palette.set_defaults(run=train_palette)


def _weight(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like content=0.5") from None


def _add_run(parser: argparse.ArgumentParser, name: str, recipes: Mapping[str, Recipe]) -> None:
    add = parser.add_argument
    folder = "folder for the weights, state and log, default %(default)s"
    add("-o", "--out", type=Path, default=Path("runs", name), help=folder)
    for option, (kind, meaning) in RECIPE_OPTIONS.items():
        values = ", ".join(f"{key} {getattr(recipe, option)}" for key, recipe in recipes.items())
        add(f"--{option.replace('_', '-')}", type=kind, help=f"{meaning} ({values})")
    add("--save-every", type=int, default=250, metavar="STEPS", help="default %(default)s")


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
    recipe = replace(RECIPE, **_changes(arguments))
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
