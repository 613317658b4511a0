"""Named random streams, so that no part of a run disturbs another or the global state."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def derive_seed(seed: int, *names: object) -> int:
    """Hash out a 63-bit seed for one named source of randomness."""
    digest = hashlib.blake2b(repr((seed, *names)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def stream(seed: int, *names: object) -> torch.Generator:
    """Seed a CPU generator. Draws are uploaded afterwards, so every device sees the same."""
    return torch.Generator().manual_seed(derive_seed(seed, *names))


def branch(random: torch.Generator, name: str) -> torch.Generator:
    """Derive a stream that no draw from `random` or from its other branches disturbs."""
    return stream(random.initial_seed(), name)


@contextmanager
def borrowed_global_stream(seed: int, *names: object) -> Iterator[None]:
    """Seed the global CPU generator for a while, for code such as layer initialisers."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(derive_seed(seed, *names))
        yield
