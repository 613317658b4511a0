"""The record in a folder of results says what each was made from. docs/files.md has its format.

It is written before the work, and each finished result is appended to a journal, so that it
holds however a run ends.
"""

import base64
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..backbones.fingerprints import identity
from ..runtime.atomic import PREFIX, atomic_write, digest
from ..runtime.errors import InputError
from .folders import digest_at
from .replacing import Existing, Verdict, identify, judge

RECORD, FORMAT_VERSION = ".geodesic-style.json", 1
JOURNAL = ".geodesic-style.{}.journal"  # one for each process
Settings = dict[str, Any]
Run = dict[str, Any]


class Record:
    """Only the process that holds `folder` may open its record."""

    def __init__(self, folder: Path, settings: Settings, existing: Existing) -> None:
        self.folder, self.existing, self.digest = folder, existing, cache(_digest_if_readable)
        self.runs = _read(folder, needed=existing == "resume")
        fitting = (run for run in self.runs if not differences(run["settings"], settings))
        self.run: Run = next(fitting, {"settings": settings, "results": {}})
        if existing != "resume":  # an older release's run lacks the settings that are new
            self.run["settings"] = settings
        self.begun_with = set(self.run["results"])  # the names, whether made yet or not
        for run in self.runs:
            run["results"] = {x: y for x, y in run["results"].items() if (folder / x).is_file()}
        if existing == "overwrite" or not self.run["results"]:
            self.run.pop("series", None)
            self.begun_with.clear()

    def entry(self, result: Path) -> dict[str, Any] | None:
        name = result.relative_to(self.folder).as_posix()
        return next((run["results"][name] for run in self.runs if name in run["results"]), None)

    def enter(
        self, wanted: Mapping[Path, Mapping[str, Path]], scratch: bool = False
    ) -> dict[Path, Verdict]:
        """Judge the `wanted` results, each given with its inputs, and list them under this run."""
        names = {path: path.relative_to(self.folder).as_posix() for path in wanted}
        others = [run for run in self.runs if run is not self.run and run["results"]]
        for run in others if self.existing == "resume" else ():
            if not self.run["results"] or run["results"].keys() & names.values():
                raise InputError(
                    f"{self.folder} was begun with other settings: "
                    f"{'; '.join(differences(run['settings'], self.run['settings']))}. "
                    "Go back to those to resume, or start again"
                )
        verdicts = dict.fromkeys(wanted, Verdict.MAKE)
        for path, name in names.items():
            old, new = self.entry(path), {"inputs": self.digests(wanted[path])}
            if self.existing == "resume":
                verdicts[path] = judge(
                    path, old, bool(old and old["inputs"] != new["inputs"]), scratch
                )
            if verdicts[path] is Verdict.MAKE:
                old = new | {"replaces": digest(path)} if path.is_file() else new
            for run in others:
                run["results"].pop(name, None)
            self.run["results"][name] = old or new
        self.runs = [*others, self.run]
        return verdicts

    def digests(self, files: Mapping[str, Path]) -> dict[str, Any]:
        return {part: self.digest(file) for part, file in files.items()}

    @property
    def mapping(self) -> Tensor | None:
        """The series' mapping, which later pictures of the set get too."""
        if not (stored := self.run.get("series")):
            return None
        values = np.frombuffer(base64.b64decode(stored["values"]), "<f4")
        return torch.tensor(values).view(-1, stored["width"])

    @mapping.setter
    def mapping(self, mapping: Tensor | None) -> None:
        if mapping is not None:
            values = base64.b64encode(mapping.numpy().astype("<f4").tobytes()).decode()
            self.run["series"] = {"width": mapping.shape[-1], "values": values}

    @contextmanager
    def saved(self) -> Iterator[None]:
        """Write the record, and again after the block with what the journals say was made."""
        _write(self.folder, self.runs)
        try:
            yield
        finally:
            _read(self.folder, needed=False)


def require_shared(folder: Path) -> None:
    if not (folder / RECORD).exists():
        raise InputError(f"{folder} must be on a disk that all machines share")


def recorded_settings(folder: Path) -> list[Settings]:
    """Read each run's settings without holding `folder`. It is for `Record` to report damage."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        return [dict(run["settings"]) for run in json.loads((folder / RECORD).read_bytes())["runs"]]
    return []


def note_made(folder: Path, result: Path, rank: int = 0) -> None:
    line = json.dumps([result.relative_to(folder).as_posix(), identify(result)])
    with (folder / JOURNAL.format(rank)).open("a") as journal:
        journal.write(line + "\n")


def describe(value: Any) -> Any:
    """Convert settings to what a record keeps: files by their content, and never by path."""
    if isinstance(value, Mapping):
        return {name: describe(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(describe, value))
    if not isinstance(value, Path):
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value
    if value.is_dir():  # its files count among each result's inputs
        return "one for each picture"
    return digest(value) if value.is_file() else value.name


def differences(old: Settings, new: Settings) -> list[str]:
    """Say what differs. A setting that only one release has is no difference."""

    def known_as(value: Any) -> Any:
        return identity(value.removeprefix(PREFIX)) if isinstance(value, str) else value

    names = (
        ["command"] if old.get("command") != new.get("command") else [x for x in new if x in old]
    )
    changed = (name for name in names if known_as(old.get(name)) != known_as(new.get(name)))
    return [_change(name.replace("_", "-"), old.get(name), new.get(name)) for name in changed]


def _change(name: str, old: Any, new: Any) -> str:
    if PREFIX in f"{old}{new}":
        return f"{name} is not the same file"
    was, now = ("not given" if value in (None, [], "") else repr(value) for value in (old, new))
    return f"{name} was {was} and is now {now}"


def _digest_if_readable(path: Path) -> str | None:
    with suppress(OSError):  # its own job will fail, and say why
        return digest_at(path)
    return None


def _read(folder: Path, needed: bool) -> list[Run]:
    """Read the runs, and fold any journals into the record."""
    path, journals = folder / RECORD, list(folder.glob(JOURNAL.format("*")))
    runs: list[Run] = []
    lines = (line for each in journals for line in each.read_bytes().split(b"\n")[:-1])
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"a later release wrote {path}: update Geodesic Style")
        made = dict(map(json.loads, lines))
        for run in record["runs"]:
            results = {
                name: {"inputs": entry["inputs"]}
                | ({"made": made[name]} if name in made else entry)
                for name, entry in run["results"].items()
            }
            runs.append({**run, "settings": dict(run["settings"]), "results": results})
    except FileNotFoundError:
        pass
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        if needed:
            raise InputError(
                f"{path} is damaged, so what the results were made with is unknown: "
                "delete it to keep them as they are, or start again"
            ) from error
        runs = []
    if journals:
        _write(folder, runs)
    for journal in journals:
        journal.unlink()
    return runs


def _write(folder: Path, runs: list[Run]) -> None:
    record = {"format_version": FORMAT_VERSION, "runs": [run for run in runs if run["results"]]}
    with atomic_write(folder / RECORD) as file:
        file.write(json.dumps(record, indent=1).encode())
