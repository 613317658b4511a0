"""What the benchmarks share: their inputs, their models and a clock."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..api import from_painting, from_text, paint_files
from ..api.specs import ROLES
from ..backbones.store import ModelStore
from ..imaging.sizes import resize
from ..pipeline.core import Pipeline
from .yardsticks import Work


class Ratio(NamedTuple):
    work: str
    seconds: float
    yardstick: str
    yardstick_seconds: float

    def __str__(self) -> str:
        times = f"{self.seconds:.3g} s against {self.yardstick_seconds:.3g} s"
        return (
            f"{self.work}: {self.seconds / self.yardstick_seconds:.2f} x {self.yardstick} ({times})"
        )


@dataclass
class Bench:
    """`photo` and `painting` have 512 px, and `folder` is scratch."""

    device: torch.device
    photo: Tensor
    painting: Tensor
    footage: Path
    folder: Path

    @cached_property
    def store(self) -> ModelStore:
        """The models stay loaded, so that no benchmark times their loading."""
        store = ModelStore(self.device)
        self._models: list[nn.Module] = [store.get(role) for role in ROLES.values()]
        return store

    def painted(self, **settings: Any) -> Pipeline:
        return from_painting(self.painting, device=self.store.device, **settings)

    def worded(self, **settings: Any) -> Pipeline:
        return from_text("an oil painting", device=self.store.device, **settings)

    def time(self, rounds: int, *works: Work) -> list[float]:
        """Time the `works` in turns, and return the shortest time of each."""
        times = torch.empty(rounds + (self.device.type != "cpu"), len(works))  # a GPU warms up
        for turn in times:
            for number, work in enumerate(works):
                began = time.perf_counter()
                work()
                torch.get_device_module(self.device).synchronize()
                turn[number] = time.perf_counter() - began
        return times.amin(0).tolist()

    def against_one_pass(self, works: dict[str, Work], each: int = 1) -> Iterator[Ratio]:
        """Time `works`, which make `each` pictures."""
        (one,) = self.time(2, partial(self.painted(), self.photo))
        for name, work in works.items():
            yield Ratio(name, self.time(1, work)[0] / each, "one pass", one)

    def deliver(self, paint: Pipeline, source: str, out: str) -> Work:
        return partial(
            paint_files, paint, self.folder / source, self.folder / out, existing="overwrite"
        )


def sized(picture: Tensor, *size: int) -> Tensor:
    return resize(picture[:, :3], (size[0], size[-1])).clamp(0, 1)
