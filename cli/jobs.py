"""From INPUT and OUT to files, for the commands that restyle."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ..imaging.files import picture_format, read_picture, write_picture
from ..imaging.masks import read_mask
from ..imaging.pipeline import Pipeline
from ..runtime.errors import InputError, StyleError
from .common import progress_bar
from .controls import EVERYWHERE, Inputs
from .folders import companions, pictures_at


class Job(NamedTuple):
    source: Path
    target: Path
    masks: dict[str, Path]  # by the name of their control
    inputs: Inputs
    done: bool  # by an earlier run


def add_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a picture, or a folder of pictures or frames")
    add("-o", "--out", required=True, type=Path, help="a picture file, or a folder for PNG files")
    add("--mask", type=Path, help="white is restyled; a folder holds one mask for each picture")
    existing = parser.add_mutually_exclusive_group().add_argument
    existing("--overwrite", action="store_true", help="replace results that exist; never an input")
    existing("--resume", action="store_true", help="keep results that exist, and make the rest")


def plan(arguments: argparse.Namespace, paintings: Sequence[Path]) -> list[Job]:
    """What can be refused is refused here, before any work."""
    source, out = arguments.input, arguments.out
    if source.is_dir():
        if out.is_file():
            raise InputError(f"{out} is a file, and the results of a folder need a folder")
        sources = pictures_at(source)
        # If two inputs differ only in their suffix, every result keeps its input's whole name.
        clash = len({path.stem.casefold() for path in sources}) < len(sources)
        targets = [out / f"{path.name if clash else path.stem}.png" for path in sources]
    else:
        sources, targets = [source], [out / f"{source.stem}.png" if out.is_dir() else out]
        picture_format(targets[0], alpha=read_picture(source).shape[1] == 4)

    masks: list[dict[str, Path]] = [{} for _ in sources]
    for name in ("mask", "likeness_mask"):
        if place := getattr(arguments, name):
            for own, path in zip(masks, companions(sources, place, "mask"), strict=True):
                own[name] = path
            if not place.is_dir():
                read_mask(place)
    styles = [companions(sources, place, "painting") for place in paintings]
    regions = [companions(sources, place, "region") for place in arguments.regions]
    inputs = [
        Inputs(*(tuple(files[i] for files in kind) for kind in (styles, regions)))
        for i in range(len(sources))
    ]
    read = chain(sources, *styles, *regions, *(own.values() for own in masks))
    identities = {_identity(path) for path in read if path != EVERYWHERE}
    for target in (target for target in targets if target.exists()):
        if _identity(target) in identities:
            raise InputError(f"{target} is an input, and inputs are never overwritten")
        if not (arguments.overwrite or arguments.resume):
            raise InputError(
                f"{target} exists already: choose another name, or add --overwrite or --resume"
            )
    done = [arguments.resume and target.exists() for target in targets]
    return list(map(Job, sources, targets, masks, inputs, done))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def run_jobs(jobs: Sequence[Job], build: Callable[[Inputs], Pipeline]) -> int:
    """Paint each picture with the pipeline for its inputs. Returns the exit status."""
    pipeline, inputs, failures = build(jobs[0].inputs), jobs[0].inputs, 0
    jobs[0].target.parent.mkdir(parents=True, exist_ok=True)
    for job, following in zip(jobs, [*jobs[1:], None], strict=True):
        if job.done and (following is None or following.done):
            continue
        try:
            picture = read_picture(job.source)
            masks: dict[str, Any] = {name: read_mask(path) for name, path in job.masks.items()}
            if job.inputs != inputs:
                pipeline, inputs = replace(build(job.inputs), last=pipeline.last), job.inputs
            pipeline.controls = replace(pipeline.controls, **masks)
            if job.done:
                pipeline.resume(picture, read_picture(job.target))
                continue
            with progress_bar(job.source.name) as progress:
                write_picture(pipeline(picture, progress), job.target)
            print(job.target)
        except StyleError as error:
            print(f"geodesic-style: {job.source.name} failed: {error}", file=sys.stderr)
            failures += 1
    return 1 if failures else 0
