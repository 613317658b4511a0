"""The one callback that long work takes."""

from collections.abc import Callable

from torch import Tensor

Progress = Callable[[int, int, Tensor], None]
"""Called with steps done, steps in all and a preview [1, 3, H, W] in 0..1. Raise to cancel."""


def quiet(done: int, total: int, preview: Tensor) -> None:
    """The `Progress` that shows nothing."""
