"""Choosing a device."""

import torch

from .errors import InputError


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the best at hand: CUDA, MPS, CPU."""
    if name is None:
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} cannot be used: {error}") from error
