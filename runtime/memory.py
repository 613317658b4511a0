"""Measuring memory, and carrying on when a GPU runs out of it."""

import logging
import sys
from collections.abc import Callable
from typing import TypeVar

import torch

log = logging.getLogger(__name__)
T = TypeVar("T")
TILES = [1024, 512, 256]


def is_out_of_memory(error: BaseException) -> bool:
    """The CPU, CUDA's driver and MPS raise no OutOfMemoryError."""
    said = any(words in str(error) for words in ("out of memory", "DefaultCPUAllocator"))
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or said


def with_tile_that_fits(work: Callable[[int], T]) -> T:
    """Call `work` with the largest of `TILES` for which the memory suffices."""
    for tile in TILES[:-1]:
        try:
            return work(tile)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            log.warning("Out of memory with tiles of %d px: trying smaller ones", tile)
        torch.cuda.empty_cache()  # only here has the error let go of the failed try's tensors
    return work(TILES[-1])


def peak_memory(device: torch.device) -> int | None:
    """The most bytes that this process has held on CUDA, or else in main memory if known."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
