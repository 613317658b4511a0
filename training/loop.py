"""The training loop. Every step is a function of the seed and its number, so a run that is
killed resumes from its last save to the same weights as an unbroken one."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.data import DataLoader, Dataset

from ..backbones.checkpoints import Checkpoint
from ..backbones.weights import reading, require_finite
from ..imaging.files import write_picture
from ..runtime.atomic import remove_partial_files
from ..runtime.errors import NonFiniteError, require_range
from ..runtime.locks import sole_writer
from ..runtime.processes import Processes
from ..runtime.seeds import stream
from ..settings.training import Recipe
from .muon import Muon, suits_muon
from .record import STATE, WEIGHTS, Record, open_record

SHEET_ITEMS = 4
DIVERGED = 1000  # times the first loss
GPU_READERS = 8  # processes that decode pictures; on a CPU they would only take from the training
# Not cuDNN's, whose backward pass gives NaN for the starter's transformer on an H100.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Objective(nn.Module, ABC):
    """A model together with its losses."""

    @abstractmethod
    def losses(self, batch: Tensor, random: torch.Generator) -> dict[str, Tensor]:
        """Return named terms, whose sum is minimised."""

    @abstractmethod
    def sample_sheet(self, batch: Tensor) -> Tensor:
        """Draw a picture [1, 3, H, W] that shows how the model is doing."""

    @abstractmethod
    def checkpoint(self, summary: Mapping[str, Any]) -> Checkpoint:
        """The weights that users load."""

    def model_parameters(self) -> Iterator[nn.Parameter]:
        """Yield the checkpoint's parameters, and not those that only training needs."""
        return self.parameters()


def train(
    objective: Objective,
    data: Dataset[Tensor],
    recipe: Recipe,
    folder: Path,
    processes: Processes,
    *,
    settings: Mapping[str, Any],
    save_every: int = 250,
    on_step: Callable[[int, Mapping[str, float]], None] = lambda step, losses: None,
) -> Path:
    """Train in `folder`, going on from the state there if any. Returns the weight file.

    `settings` holds what decides the weights besides the recipe, such as the number of pictures.
    """
    require_range("save interval", save_every, 1, 10**8)
    settings = {**asdict(recipe), "processes": processes.size, **settings}
    with ExitStack() as held:

        def begin() -> Record:
            held.enter_context(sole_writer(folder))
            remove_partial_files(folder / "samples")
            return open_record(folder, settings)

        record = processes.by_leader(begin)
        try:
            _steps(objective, data, recipe, folder, processes, record, save_every, on_step)
        except NonFiniteError as error:
            kept = "No weights had been saved."
            if (folder / WEIGHTS).exists():
                kept = f"{folder / WEIGHTS} holds the last good weights."
            raise NonFiniteError(
                f"training diverged at step {len(record.history)}: {error}. {kept} "
                "Train in another folder, with a lower learning rate"
            ) from error
    return folder / WEIGHTS


def _steps(
    objective: Objective,
    data: Dataset[Tensor],
    recipe: Recipe,
    folder: Path,
    processes: Processes,
    record: Record,
    save_every: int,
    on_step: Callable[[int, Mapping[str, float]], None],
) -> None:
    objective.to(processes.device)
    optimisers = _optimisers(objective, recipe)
    stateful: list[Any] = [objective, *optimisers]
    if record.states:
        with reading(folder / STATE, "this network's state", f"It needs the run's own {WEIGHTS}."):
            for part, state in zip(stateful, record.states, strict=True):
                part.load_state_dict(state)

    def save() -> None:
        """Nothing is replaced until the new weights have drawn a picture."""
        times = {"seconds": round(record.seconds), "cpu_seconds": round(record.cpu_seconds)}
        done = {"steps_done": len(record.history), "device": processes.device.type}
        checkpoint = objective.checkpoint({**record.settings, **done, **times})
        with torch.no_grad():
            items = torch.stack([data[i] for i in range(SHEET_ITEMS)]).to(processes.device)
            sheet = objective.sample_sheet(items)
        require_finite({"the sample sheet": sheet, **checkpoint.halves})
        if sheet.abs().max() > DIVERGED:
            raise NonFiniteError("the samples are far outside 0..1")
        record.states = [part.state_dict() for part in stateful]
        record.save(folder)
        checkpoint.save(folder / WEIGHTS)
        record.write_losses(folder)
        write_picture(sheet.clamp(0, 1), folder / "samples" / f"{len(record.history):07}.png")

    steps = range(len(record.history), recipe.steps)
    starts = ((step * processes.size + processes.rank) * recipe.batch for step in steps)
    readers = GPU_READERS * (processes.device.type == "cuda")
    loader = DataLoader(
        data,
        batch_sampler=[list(range(start, start + recipe.batch)) for start in starts],
        num_workers=readers,
        multiprocessing_context="spawn" if readers else None,  # libvips's threads survive no fork
        generator=torch.Generator(),
    )
    clock, cpu_clock = time.monotonic(), time.process_time()
    for step, batch in zip(steps, loader, strict=True):
        random = stream(recipe.seed, "step", step * processes.size + processes.rank)
        with sdpa_kernel(ATTENTION):
            losses = objective.losses(batch.to(processes.device), random)
        objective.zero_grad()
        values = torch.stack(list(losses.values()))
        values.sum().backward()
        values, busy = values.detach(), values.new_tensor(time.process_time() - cpu_clock)
        record.seconds += time.monotonic() - clock
        clock, cpu_clock = time.monotonic(), time.process_time()
        processes.average(
            [values, busy, *(p.grad for p in objective.parameters() if p.grad is not None)]
        )
        record.cpu_seconds += busy.item() * processes.size
        record.history.append(dict(zip(losses, values.tolist(), strict=True)))
        _check_losses(record.history)
        require_finite({"the gradient": nn.utils.clip_grad_norm_(objective.parameters(), 1.0)})
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = recipe.rate_at(step)
            optimiser.step()
        if (step + 1) % save_every == 0 or step + 1 == recipe.steps:
            processes.by_leader(save)
        on_step(step + 1, record.history[-1])
    if not steps:  # it may have been killed between the state and the weights
        processes.by_leader(save)


def _check_losses(history: Sequence[Mapping[str, float]]) -> None:
    limit = DIVERGED * max(1, sum(map(abs, history[0].values())))
    for name, value in history[-1].items():
        if not (math.isfinite(value) and value < limit):
            raise NonFiniteError(f"the {name} loss is {value:.3g}")


def _optimisers(objective: Objective, recipe: Recipe) -> list[torch.optim.Optimizer]:
    own = objective.model_parameters() if recipe.optimiser == "muon" else ()
    hidden = {id(p): p for p in own if p.requires_grad and suits_muon(p)}
    rest = [parameter for parameter in objective.parameters() if id(parameter) not in hidden]
    adam = torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)
    return [adam, Muon(hidden.values())] if hidden else [adam]
