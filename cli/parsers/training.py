"""The command that trains the pack's models."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...settings.names import MODELS
from ...settings.training import PALETTE_SAMPLES, PLANS, PRIOR_RECIPE, RECIPE_OPTIONS, Recipe
from ..options import add_models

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
    add_models(scin, clip=MODELS["clip"][1][0])
    _add_run(scin, "scin", {name: plan.recipe for name, plan in PLANS.items()})
    scin.set_defaults(run="train:train_scin")

    prior = models.add_parser("prior", help="the denoiser of text styles", description=RESUMING)
    prior.add_argument("folders", help="pictures; subfolders are read too", **FOLDERS)
    add_models(prior)
    _add_run(prior, "prior", {"default": PRIOR_RECIPE})
    prior.set_defaults(run="train:train_prior")

    palette = models.add_parser("palette", help="the map from a prompt to its colours")
    add = palette.add_argument
    add("folders", help="pictures; subfolders are read too", **FOLDERS)
    add("-o", "--out", required=True, type=Path, help="folder for palette-MODEL.safetensors")
    add(
        "--samples",
        type=int,
        default=PALETTE_SAMPLES,
        help="pictures to embed, default %(default)s",
    )
    add("--seed", type=int, default=0, help="default %(default)s")
    add_models(palette, clip=MODELS["clip"][1][0])
    palette.set_defaults(run="train:train_palette")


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
