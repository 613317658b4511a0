"""Measuring memory, and carrying on when a GPU runs out of it."""

import logging
import math
import sys
from collections.abc import Callable
from typing import TypeVar

import torch

from .errors import is_out_of_memory

log = logging.getLogger(__name__)
T = TypeVar("T")
TILES = [1024, 512, 256]


def free_memory(device: torch.device) -> float:
    """Count the bytes that a GPU can still give without spilling into main memory or swapping."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return math.inf


def with_tile_that_fits(work: Callable[[int], T], most_pixels: float = math.inf) -> T:
    """Call `work` with the largest of `TILES` within `most_pixels` that does not run out."""
    for tile in TILES[:-1]:
        if tile**2 > most_pixels:
            log.warning("Too little free memory for tiles of %d px: trying smaller ones", tile)
            continue
        try:
            return work(tile)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            log.warning("Out of memory with tiles of %d px: trying smaller ones", tile)
        torch.cuda.empty_cache()  # only here has the error let go of the failed try's tensors
    return work(TILES[-1])


def peak_memory(device: torch.device) -> int | None:
    """Return the most bytes that this process has held on CUDA, or else in main memory."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
