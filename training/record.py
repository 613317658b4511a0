"""A run's folder: the state to resume from, and the log of its losses."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from ..backbones.weights import reading
from ..runtime.atomic import atomic_write
from ..runtime.errors import InputError

log = logging.getLogger(__name__)
STATE_VERSION = 1
STATE, WEIGHTS = "state.pt", "weights.safetensors"
OTHERS = {"picture_digests": "other pictures", "model_digests": "other models"}


@dataclass
class Record:
    settings: dict[str, Any]  # everything that decides the weights
    history: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0.0
    cpu_seconds: float = 0.0  # of all processes together
    states: list[Mapping[str, Any]] = field(default_factory=list)  # objective, then optimisers

    def save(self, folder: Path) -> None:
        with atomic_write(folder / STATE) as file:
            torch.save({"version": STATE_VERSION, **vars(self)}, file)

    def write_losses(self, folder: Path) -> None:
        rows = [",".join(["step", *self.history[0]])]
        for step, losses in enumerate(self.history, 1):
            rows.append(",".join([str(step), *(f"{value:.5g}" for value in losses.values())]))
        try:
            with atomic_write(path := folder / "losses.csv") as file:
                file.write("\n".join([*rows, ""]).encode())
        except PermissionError:  # Windows replaces no file that is open
            log.warning("%s is not up to date: close the program that has it open", path)


def open_record(folder: Path, settings: dict[str, Any]) -> Record:
    """Open the run in `folder`, or a new one. Of its settings, only the steps may have grown."""
    path = folder / STATE
    if not path.exists():
        if (folder / WEIGHTS).exists():
            raise InputError(
                f"{folder / WEIGHTS} exists, with no {STATE} to resume from: train in another "
                "folder, so that it is not lost"
            )
        return Record(settings)
    with reading(path, "the state of a training run", "Train in another folder."):
        saved = torch.load(path, map_location="cpu", weights_only=True)
        if saved.pop("version") > STATE_VERSION:
            raise ValueError("a later release of Geodesic Style wrote it")
        record = Record(**saved)
        record.settings["steps"] = max(record.settings["steps"], settings["steps"])
    changed = [
        OTHERS.get(key, f"{key} {old}")
        for key, old in record.settings.items()
        if settings.get(key) != old
    ]
    if changed:
        raise InputError(
            f"{folder} holds a run with {', '.join(changed)}: "
            "use those settings to resume it, or train in another folder"
        )
    record.settings = settings  # it may know more than the release that began the run
    return record
