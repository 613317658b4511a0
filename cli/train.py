"""`geodesic-style train`."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from tqdm import tqdm

from ..backbones.clip import load_clip
from ..runtime.devices import choose_device
from ..runtime.errors import InputError
from ..training.folders import RandomCrops, find_pictures
from ..training.loop import Recipe, train
from ..training.palette import SAMPLES, fit_palette
from ..training.prior import RECIPE, PriorObjective
from .common import add_clip, add_device, progress_bar


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("train", help="train one of the pack's models")
    models = parser.add_subparsers(required=True, metavar="MODEL")
    prior = models.add_parser(
        "prior",
        help="the denoiser that text styles are drawn with",
        description="Train a prior. Run the same command again to resume.",
    )
    add = prior.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="pictures; subfolders are read too")
    add("-o", "--out", required=True, type=Path, help="folder for the weights, state and log")
    add("--steps", type=int, default=RECIPE.steps, help="default %(default)s")
    add("--batch", type=int, default=RECIPE.batch, help="crops a step, default %(default)s")
    add("--crop", type=int, default=RECIPE.crop, help="side of a crop, default %(default)s")
    add("--learning-rate", type=float, default=RECIPE.learning_rate, help="default %(default)s")
    add("--seed", type=int, default=RECIPE.seed, help="default %(default)s")
    add("--save-every", type=int, default=250, metavar="STEPS", help="default %(default)s")
    add_device(prior)
    prior.set_defaults(run=train_prior)

    palette = models.add_parser("palette", help="the map from a prompt to its colours")
    add = palette.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="pictures; subfolders are read too")
    add("-o", "--out", required=True, type=Path, help="folder for palette-MODEL.safetensors")
    add("--samples", type=int, default=SAMPLES, help="pictures to embed, default %(default)s")
    add("--seed", type=int, default=0, help="default %(default)s")
    add_clip(palette)
    add_device(palette)
    palette.set_defaults(run=train_palette)


def train_prior(arguments: argparse.Namespace) -> int:
    recipe = Recipe(
        arguments.steps, arguments.batch, arguments.crop, arguments.learning_rate, arguments.seed
    )
    objective, device = PriorObjective(recipe), choose_device(arguments.device)
    pictures = find_pictures(arguments.folders, recipe.crop)
    with tqdm(total=recipe.steps, unit="step", mininterval=1) as bar:

        def show(step: int, losses: Mapping[str, float]) -> None:
            bar.set_postfix(losses, refresh=False)
            bar.update(step - bar.n)

        weights = train(
            objective,
            RandomCrops(pictures, recipe.crop, recipe.seed),
            recipe,
            arguments.out,
            pictures=len(pictures),
            device=device,
            save_every=arguments.save_every,
            on_step=show,
        )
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
