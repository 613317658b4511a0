"""The processes that `torchrun` starts, or just this one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from .errors import StyleError

T = TypeVar("T")


@dataclass(frozen=True)
class Processes:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one process that holds the run's folder."""
        return self.rank == 0

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Average in place. DDP would reorder its sums after the first step, and on resuming."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors]) / self.size
            dist.all_reduce(flat)
            for tensor, mean in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(mean.view_as(tensor))

    @property
    def share(self) -> slice:
        """This process's part of a list of work."""
        return slice(self.rank, None, self.size)

    def gather(self, value: T) -> list[T]:
        """Return every process's `value`, once all have come this far."""
        values = [value] * self.size
        if self.size > 1:
            try:
                dist.all_gather_object(values, value)
            except RuntimeError as error:
                raise StyleError("another process of the run has stopped") from error
        return values

    def all_or_none(self, work: Callable[[], T]) -> T:
        """If `work` fails in one process, it fails in all, and none is left waiting."""
        try:
            value = work()
        except Exception as error:
            self.gather(str(error) or repr(error))
            raise
        for cause in filter(None, self.gather("")):
            raise StyleError(cause)
        return value

    def by_leader(self, work: Callable[[], T]) -> T:
        """Do `work` in the leader alone, and broadcast what it returns."""
        box: list[Any] = [self.all_or_none(lambda: work() if self.leads else None)]
        if self.size > 1:
            dist.broadcast_object_list(box)
        return box[0]


ALONE = Processes(torch.device("cpu"))


@contextmanager
def join_processes(device: torch.device, patience: timedelta | None = None) -> Iterator[Processes]:
    """`patience` is how long one process waits for another, if not torch's half hour."""
    if not dist.is_available() or not {"WORLD_SIZE", "LOCAL_RANK"} <= {*os.environ}:
        yield Processes(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    nccl = device.type == "cuda" and dist.is_nccl_available()  # Windows has none
    dist.init_process_group("nccl" if nccl else "gloo", timeout=patience)
    try:
        yield Processes(device, dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()
