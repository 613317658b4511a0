"""From INPUT and OUT to files, for the commands that restyle."""

import argparse
import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ..imaging.files import picture_format, read_picture, write_picture
from ..imaging.lazy import Lazy
from ..imaging.masks import read_mask
from ..imaging.pipeline import Pipeline, results
from ..imaging.takes import Take
from ..imaging.video.clips import ClipJob
from ..imaging.video.reading import VIDEOS, is_clip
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
    arguments: argparse.Namespace


def add_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a picture, a clip, or a folder of them")
    add("-o", "--out", required=True, type=Path, help="a file, or a folder for PNG files")
    add("--mask", type=Path, help="white is restyled; a folder holds one mask for each picture")
    add("--start", type=float, default=0, metavar="S", help="of a clip, in seconds")
    add("--end", type=float, default=math.inf, metavar="S", help="likewise")
    drawn = "frames that you painted, named by their numbers; a clip's first is 0"
    add("--keyframes", type=Path, metavar="FOLDER", help=drawn)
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
        targets = [out / f"{path.name if clash else path.stem}{_suffix(path)}" for path in sources]
    elif is_clip(source):
        sources, targets = [source], [out]
    else:
        sources, targets = [source], [out / f"{source.stem}.png" if out.is_dir() else out]
        picture_format(targets[0], alpha=read_picture(source).shape[1] == 4)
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
    read = chain(sources, *styles, *regions, *(own.values() for own in masks))
    identities = {_identity(path) for path in read if path != EVERYWHERE}
    for target in (target for target in targets if target.is_file()):
        if _identity(target) in identities:
            raise InputError(f"{target} is an input, and inputs are never overwritten")
        if not (arguments.overwrite or arguments.resume):
            raise InputError(
                f"{target} exists already: choose another name, or add --overwrite or --resume"
            )
    done = [arguments.resume and target.is_file() for target in targets]
    return list(map(Job, sources, targets, masks, inputs, done, [arguments] * len(done)))


def _suffix(source: Path) -> str:
    return (
        ".mp4" if source.suffix.lower() in VIDEOS else source.suffix if is_clip(source) else ".png"
    )


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def run_jobs(jobs: Sequence[Job], build: Callable[[Inputs], Pipeline]) -> int:
    """Paint each picture and clip with the pipeline for its inputs. Returns the exit status."""
    built, failed = lru_cache(1)(build), []
    apart = built(jobs[0].inputs).controls.frames == "independent"

    def pipeline(job: Job) -> Pipeline:
        return built(job.inputs).under(**{name: read_mask(x) for name, x in job.masks.items()})

    def tried(job: Job, work: Callable[[], object]) -> bool:
        try:
            work()
        except StyleError as error:
            print(f"geodesic-style: {job.source.name} failed: {error}", file=sys.stderr)
            failed.append(job)
            return False
        return True

    together = []
    for job in jobs:
        if is_clip(job.source):
            tried(job, partial(_paint_clip, job, pipeline))
        elif apart:
            tried(job, partial(_paint_pictures, [job], pipeline))
        elif tried(job, partial(read_picture, job.source)) and tried(job, partial(pipeline, job)):
            together.append(job)
    _paint_pictures(together, pipeline)
    return 1 if failed else 0


def _paint_pictures(jobs: Sequence[Job], pipeline: Callable[[Job], Pipeline]) -> None:
    """One picture, or those of a sequence or a series."""
    if all(job.done for job in jobs):
        return
    places = {_number(job.source): place for place, job in enumerate(jobs)}
    keyframes = _keyframes(jobs[0].arguments.keyframes, places)
    changing = len({job.inputs.paintings for job in jobs}) > 1

    def take(place: int) -> Take:
        paint = replace(pipeline(jobs[place]), changing=changing).under(keyframes=keyframes)
        paint.controls.require_keys_within(len(jobs))
        return paint.take(read_picture(jobs[place].source))

    done = Lazy(
        (i for i, job in enumerate(jobs) if job.done), lambda i: read_picture(jobs[i].target)
    )
    with progress_bar(jobs[0].source.name) as progress:
        for place, result in results(Lazy(range(len(jobs)), take), progress, done):
            write_picture(result, jobs[place].target)
            print(jobs[place].target)


def _paint_clip(job: Job, pipeline: Callable[[Job], Pipeline]) -> None:
    if job.done:
        return
    arguments = job.arguments
    clip = ClipJob(job.source, job.target, arguments.start, arguments.end)
    if arguments.overwrite:
        clip.clear()
    elif clip.painted and not arguments.resume:
        raise InputError(f"{clip.folder} holds painted frames: add --resume or --overwrite")
    keyframes = _keyframes(arguments.keyframes, {n: n for n in range(len(clip.clip.times) - 1)})
    frames = getattr(arguments, "frames", None) or "sequence"
    with progress_bar(job.source.name) as progress:
        clip.paint(pipeline(job).under(frames=frames, keyframes=keyframes), progress)
    clip.join()
    print(job.target)


def _number(path: Path) -> int:
    return int([-1, *re.findall(r"\d+", path.stem)][-1])


def _keyframes(folder: Path | None, places: Mapping[int, int]) -> Mapping[int, Tensor]:
    """By their frames' `places`, which are found by the last number in a name."""
    files: dict[int, Path] = {}
    for path in pictures_at(folder) if folder else ():
        if (place := places.get(_number(path))) is None or place in files:
            raise InputError(
                f"the keyframe {path} is not named by the number of a frame of its own"
            )
        files[place] = path
    return Lazy(files, lambda place: read_picture(files[place]))
