"""The record in a folder of results, which says what each was made from. docs/files.md has its
format. It is written before the work, so that it holds however a run ends."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from ..imaging.files import read_picture
from ..imaging.video.reading import is_clip, open_clip
from ..runtime.atomic import atomic_write, digest
from ..runtime.errors import InputError
from .settings import Settings, differences

RECORD, FORMAT_VERSION = ".geodesic-style.json", 1
Wanted = Mapping[Path, Mapping[str, Path]]  # each result's own inputs, by their part in it
Run = dict[str, Any]


@contextmanager
def recorded(folder: Path, settings: Settings, wanted: Wanted, resume: bool) -> Iterator[set[Path]]:
    """Enter the `wanted` results under `settings`, and give those that need not be made again."""
    names = {path: path.relative_to(folder).as_posix() for path in wanted}
    runs = _read(folder, resume)
    ours = next((run for run in runs if not differences(run["settings"], settings)), None)
    for run in runs if resume else ():
        if run is not ours and (ours is None or run["results"].keys() & names.values()):
            raise InputError(
                f"{folder} was begun with other settings: "
                f"{'; '.join(differences(run['settings'], settings))}. "
                "Go back to those to resume, or start again"
            )
    if ours is None:
        runs.append(ours := {"settings": settings, "results": {}})

    known, entries, done = cache(_digest), dict[Path, dict[str, Any]](), set()
    for path, name in names.items():
        entry = entries.setdefault(path, {})
        entry["inputs"] = {part: known(file) for part, file in wanted[path].items()}
        maker = next((run for run in runs if name in run["results"]), None)
        old = maker["results"].pop(name) if maker else None
        if old:
            outdated = maker is not ours or old["inputs"] != entry["inputs"] or _is_old(path, old)
        else:  # one that no record knows is from 0.1.0, or the user's own
            outdated = not resume and path.is_file()
        if outdated:
            entry["replaces"] = digest(path)
        elif resume and is_whole(path):
            done.add(path)
        ours["results"][name] = entry
    _write(folder, runs)
    before = {x: x.stat().st_mtime_ns for x, entry in entries.items() if "replaces" in entry}
    try:
        yield done
    finally:  # a result may have been made again to the very same bytes
        remade = [x for x, time in before.items() if x.is_file() and x.stat().st_mtime_ns != time]
        for path in remade:
            del entries[path]["replaces"]
        if remade:
            _write(folder, runs)


def is_whole(result: Path) -> bool:
    """By reading it, and not by a digest: a result that the user has retouched is kept."""
    try:
        if is_clip(result):
            (clip := open_clip(result)).frame(len(clip.times) - 2)
        else:
            read_picture(result, as_stored=True)
    except InputError:
        return False
    return True


def _is_old(path: Path, entry: Mapping[str, Any]) -> bool:
    return "replaces" in entry and entry["replaces"] == digest(path)


def _digest(path: Path) -> str | None:
    try:
        return digest(path)
    except OSError:
        return None  # its own job will fail, and say why


def _read(folder: Path, needed: bool) -> list[Run]:
    """Of the results that exist."""
    if not (path := folder / RECORD).exists():
        return []
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"a later release wrote {path}: update Geodesic Style")
        runs = [
            {
                "settings": dict(run["settings"]),
                "results": {
                    name: {**entry, "inputs": entry["inputs"]}
                    for name, entry in run["results"].items()
                    if (folder / name).is_file()
                },
            }
            for run in record["runs"]
        ]
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        if not needed:
            return []
        raise InputError(
            f"{path} is damaged, so what the results were made with is unknown: "
            "delete it to keep them as they are, or start again"
        ) from error
    return [run for run in runs if run["results"]]


def _write(folder: Path, runs: list[Run]) -> None:
    record = {"format_version": FORMAT_VERSION, "runs": [run for run in runs if run["results"]]}
    with atomic_write(folder / RECORD) as file:
        file.write(json.dumps(record, indent=1).encode())
