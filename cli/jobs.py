"""From INPUT and OUT to files, for the commands that restyle."""

import argparse
import math
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import lru_cache
from pathlib import Path

import torch

from ..imaging.files import FORMATS
from ..imaging.masks import read_mask
from ..imaging.video.reading import VIDEOS, is_clip
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError
from ..runtime.processes import join_processes
from .batch import Batch, Job, read_for, refuse_existing
from .controls import Inputs
from .failures import report
from .folders import PICTURES, companions, pictures_at, plain
from .settings import differences, settings_of

PATIENCE = timedelta(days=30)  # of a process that has finished its share


def add_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a picture, a clip, or a folder of them")
    add("-o", "--out", required=True, type=Path, help="a file, or a folder")
    kinds = [suffix[1:] for suffix in FORMATS]
    add("--format", type=str.lower, choices=kinds, help="of the pictures in a folder; default png")
    add("--mask", type=Path, help="white is restyled; a folder holds one mask for each picture")
    add("--start", type=float, default=0, metavar="S", help="of a clip, in seconds")
    add("--end", type=float, default=math.inf, metavar="S", help="likewise")
    drawn = "frames that you painted, named by their numbers; a clip's first is 0"
    add("--keyframes", type=Path, metavar="FOLDER", help=drawn)
    existing = parser.add_mutually_exclusive_group().add_argument
    existing("--overwrite", action="store_true", help="replace results that exist; never an input")
    existing("--resume", action="store_true", help="keep results that are whole and up to date")


def plan(arguments: argparse.Namespace, paintings: Sequence[Path]) -> list[Job]:
    """What can be refused is refused here, before any work."""
    source, out, suffix = arguments.input, arguments.out, f".{arguments.format or 'png'}"
    if source.is_dir():
        if out.is_file():
            raise InputError(f"{out} is a file, and the results of a folder need a folder")
        sources = pictures_at(source, (*PICTURES, ".apng", *VIDEOS))
        targets = [out / name for name in _names(sources, suffix)]
    elif out.is_dir() and not is_clip(source):
        sources, targets = [source], [out / f"{source.stem}{suffix}"]
    elif arguments.format and FORMATS[suffix] != FORMATS.get(out.suffix.lower()):
        raise InputError(f"--format is for pictures in a folder: the name {out} decides its own")
    else:
        sources, targets = [source], [out]
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if (arguments.start, arguments.end) != (0, math.inf) and not any(map(is_clip, sources)):
        raise InputError("--start and --end need a clip")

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
    jobs = list(map(Job, sources, targets, masks, inputs, [arguments] * len(sources)))
    _protect_inputs(jobs)
    refuse_existing(arguments, targets)
    if not (source.is_dir() or is_clip(source)):
        read_for(jobs[0])
    return jobs


def _names(sources: Sequence[Path], suffix: str) -> list[str]:
    """If two pictures differ only in their suffix, every result keeps its input's whole name."""
    ends = [
        ".mp4" if path.suffix.lower() in VIDEOS else path.suffix if is_clip(path) else suffix
        for path in sources
    ]
    stems = [plain(path.stem) for path in sources if path.suffix.lower() in FORMATS]
    whole = len({*stems}) < len(stems)
    short = Counter(plain(path.stem + end) for path, end in zip(sources, ends, strict=True))
    names = []
    for path, end in zip(sources, ends, strict=True):
        yields = path.suffix.lower() not in FORMATS and short[plain(path.stem + end)] > 1
        names.append((path.name if whole or yields else path.stem) + end)
    if len({*names}) < len(names):
        raise InputError(f"two results would be named {Counter(names).most_common()[0][0]}")
    return names


def _protect_inputs(jobs: Sequence[Job]) -> None:
    arguments = jobs[0].arguments
    files = {path for job in jobs for path in job.files.values()}
    files.update(pictures_at(arguments.keyframes) if arguments.keyframes else ())
    identities = set(map(_identity, files))
    for target in (job.target for job in jobs if job.target.is_file()):
        if _identity(target) in identities:
            raise InputError(f"{target} is an input, and inputs are never overwritten")
    many = arguments.input.is_dir() or is_clip(arguments.input)
    folders = {arguments.input, arguments.keyframes, *_folders_for_each(jobs)} - {None}
    if many and arguments.out.is_dir() and any(map(arguments.out.samefile, folders)):
        raise InputError(
            f"{arguments.out} holds inputs, and the next run would take results there for more of "
            "them: choose another folder, which may be inside it"
        )


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _folders_for_each(jobs: Sequence[Job]) -> set[Path]:
    """Those of the arguments from which each job has a file."""
    values = (x if isinstance(x, list) else [x] for x in vars(jobs[0].arguments).values())
    named = {value for each in values for value in each if isinstance(value, Path)}
    return {path.parent for path in jobs[0].files.values() if path not in named}


def run_jobs(jobs: Sequence[Job], build: Callable[[Inputs], Pipeline]) -> int:
    """Paint each picture and clip with the pipeline for its inputs. Returns the exit status."""
    arguments, build = jobs[0].arguments, lru_cache(1)(build)
    first = _first_pipeline(jobs, build)
    settings = settings_of(arguments, first.models, _folders_for_each(jobs))
    with join_processes(torch.device("cpu"), PATIENCE) as processes:
        names = [job.target.name for job in jobs]
        for theirs, others in processes.gathered((settings, names)):
            if found := differences(theirs, settings) + ["the inputs differ"] * (others != names):
                raise InputError(f"the processes disagree: {'; '.join(found)}")
        batch = Batch(arguments, settings, build, processes)
        if arguments.input.is_dir():
            batch.paint_folder(jobs, apart=first.controls.frames == "independent")
        else:
            batch.paint_one(jobs[0])
        failures = batch.all_failures()
    return report(failures, len(jobs)) if processes.leads else 0


def _first_pipeline(jobs: Sequence[Job], build: Callable[[Inputs], Pipeline]) -> Pipeline:
    """One picture's bad painting is its own failure. What every job is refused for is the run's."""
    errors = []
    for inputs in dict.fromkeys(job.inputs for job in jobs):
        try:
            return build(inputs)
        except InputError as error:
            errors.append(error)
    raise errors[0]
