"""The training loop. Every step is a function of the seed and its number, so a run that is
killed resumes from its last save to the same weights as an unbroken one."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from ..backbones.checkpoints import Checkpoint
from ..imaging.files import write_picture
from ..runtime.atomic import atomic_write
from ..runtime.devices import mixed_precision
from ..runtime.errors import InputError, NonFiniteError, require_range
from ..runtime.seeds import stream

STATE_VERSION = 1


@dataclass(frozen=True)
class Recipe:
    """Everything that decides the weights, besides the pictures."""

    steps: int
    batch: int
    crop: int
    learning_rate: float
    seed: int

    def __post_init__(self) -> None:
        require_range("steps", self.steps, 1, 10**8)
        require_range("batch", self.batch, 1, 4096)
        require_range("crop", self.crop, 16, 2048)
        require_range("learning rate", self.learning_rate, 1e-8, 1)

    def rate_at(self, step: int) -> float:
        """Rise over the first 2% of the run, hold, then fall to zero over the last 40%."""
        done = (step + 0.5) / self.steps
        return self.learning_rate * min(done / 0.02, 1, (1 - done) / 0.4)


class Objective(nn.Module, ABC):
    """A model together with its losses."""

    @abstractmethod
    def losses(self, batch: Tensor, random: torch.Generator) -> dict[str, Tensor]:
        """Named terms, whose sum is minimised."""

    @abstractmethod
    def sample_sheet(self, batch: Tensor) -> Tensor:
        """A picture [1, 3, H, W] that shows how the model is doing."""

    @abstractmethod
    def checkpoint(self, summary: Mapping[str, Any]) -> Checkpoint:
        """The weights that users load."""


def train(
    objective: Objective,
    data: Dataset[Tensor],
    recipe: Recipe,
    folder: Path,
    *,
    pictures: int,
    device: torch.device,
    save_every: int = 250,
    on_step: Callable[[int, Mapping[str, float]], None] = lambda step, losses: None,
) -> Path:
    """Train in `folder`, going on from the state there if any. Returns the weight file."""
    require_range("save interval", save_every, 1, 10**8)
    objective.to(device)
    optimiser = torch.optim.Adam(objective.parameters(), betas=(0.9, 0.99))
    settings = {**asdict(recipe), "pictures": pictures}
    history, seconds = _resume(folder / "state.pt", settings, objective, optimiser)
    weights = folder / "weights.safetensors"

    def save() -> None:
        elapsed = seconds + time.monotonic() - began
        summary = {**settings, "steps_done": len(history), "seconds": round(elapsed)}
        objective.checkpoint({**summary, "device": device.type}).save(weights)
        with torch.no_grad():
            sheet = objective.sample_sheet(torch.stack([data[i] for i in range(4)]).to(device))
        write_picture(sheet, folder / "samples" / f"{len(history):07}.png")
        _write_log(history, folder / "losses.csv")
        state = {"objective": objective.state_dict(), "optimiser": optimiser.state_dict()}
        progress = {"settings": settings, "history": history, "seconds": elapsed}
        with atomic_write(folder / "state.pt") as file:
            torch.save({"version": STATE_VERSION, **state, **progress}, file)

    began, first = time.monotonic(), len(history)
    remaining = range(first * recipe.batch, recipe.steps * recipe.batch)
    loader = DataLoader(data, recipe.batch, sampler=remaining, generator=torch.Generator())
    for step, batch in enumerate(loader, first):
        with mixed_precision(device):
            losses = objective.losses(batch.to(device), stream(recipe.seed, "step", step))
        for name, value in losses.items():
            if not value.isfinite():
                raise NonFiniteError(f"the {name} loss is not finite at step {step + 1}")
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
        optimiser.param_groups[0]["lr"] = recipe.rate_at(step)
        optimiser.step()
        history.append({name: value.item() for name, value in losses.items()})
        if len(history) % save_every == 0 or len(history) == recipe.steps:
            save()
        on_step(len(history), history[-1])
    return weights


def _resume(
    path: Path, settings: Mapping[str, Any], objective: Objective, optimiser: torch.optim.Optimizer
) -> tuple[list[dict[str, float]], float]:
    """Restore the saved state, and return the losses and the seconds of the steps so far."""
    if not path.exists():
        return [], 0.0
    state = torch.load(path, map_location="cpu", weights_only=True)
    saved = state["settings"]
    if settings["steps"] > saved["steps"]:  # a run may be lengthened
        saved["steps"] = settings["steps"]
    changed = [f"{key} {old}" for key, old in saved.items() if settings[key] != old]
    if changed:
        raise InputError(
            f"{path.parent} holds a run with {', '.join(changed)}: "
            "use those settings to resume it, or train in another folder"
        )
    objective.load_state_dict(state["objective"])
    optimiser.load_state_dict(state["optimiser"])
    return state["history"], state["seconds"]


def _write_log(history: list[dict[str, float]], path: Path) -> None:
    rows = [",".join(["step", *history[0]])]
    for step, losses in enumerate(history, 1):
        rows.append(",".join([str(step), *(f"{value:.5g}" for value in losses.values())]))
    with atomic_write(path) as file:
        file.write("\n".join([*rows, ""]).encode())
