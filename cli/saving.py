"""`--save-look`, and the rule for any file that a command writes beside its results."""

import argparse
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from zipfile import is_zipfile

from ..api.looks import look_bytes, look_of
from ..pipeline.core import Pipeline
from ..runtime.atomic import atomic_write
from ..runtime.errors import InputError
from .batch import Job
from .controls import Inputs
from .jobs import run_jobs


def add_save_look(parser: argparse.ArgumentParser) -> None:
    meaning = "also save all but the photo and its masks, for `apply`; such as warm.look"
    parser.add_argument("--save-look", type=Path, metavar="FILE", help=meaning)


def run_and_save(
    arguments: argparse.Namespace, jobs: Sequence[Job], build: Callable[[Inputs], Pipeline]
) -> int:
    """`run_jobs`. The look is saved first, so that what keeps it from being saved costs no time."""
    if path := arguments.save_look:
        if path.exists() and not is_zipfile(path):
            raise InputError(f"{path} exists and is not a look, so it is never overwritten")
        build = lru_cache(1)(build)
        look = look_of(build(shared_inputs(jobs, "--save-look")))
        write_beside(arguments, jobs, path, look_bytes(look))
    return run_jobs(jobs, build)


def shared_inputs(jobs: Sequence[Job], option: str) -> Inputs:
    if len({job.inputs for job in jobs}) > 1:
        raise InputError(f"{option} needs one style for all pictures, and here each has its own")
    return jobs[0].inputs


def write_beside(
    arguments: argparse.Namespace, jobs: Sequence[Job], path: Path, data: bytes
) -> None:
    if path.resolve() in {each.resolve() for each in (arguments.out, *(j.target for j in jobs))}:
        raise InputError(f"{path} is where a result goes: choose another name")
    if path.exists() and not arguments.overwrite and path.read_bytes() != data:
        raise InputError(f"{path} exists already: choose another name, or add --overwrite")
    with atomic_write(path) as file:
        file.write(data)
    print(path)
