"""The one callback that long work takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from torch import Tensor

Progress = Callable[[int, int, Tensor], None]
"""Called with steps done, steps in all and a preview [1, 3, H, W] in 0..1. Raise to cancel."""
Downloading = Callable[[int, int], None]
"""The same for a download, which has no preview: bytes fetched, and bytes in all."""


def quiet(done: int, total: int, preview: Tensor) -> None:
    """The `Progress` that shows nothing."""


def part_of(progress: Progress, index: int, parts: int, taken: int = 1) -> Progress:
    """Report the progress of `taken` of the work's equal `parts`, from part `index` on."""
    return lambda done, total, shown: progress(index * total + taken * done, parts * total, shown)


def ticker(progress: Progress, total: int) -> Callable[[Tensor], None]:
    """Make a function to call with a preview after each of `total` steps."""
    ticks = count(1)
    return lambda preview: progress(next(ticks), total, preview)


@dataclass
class Clock:
    """Counts progress in one unit throughout, so that the time left can be told from it."""

    progress: Progress
    total: int = 0
    spent: int = 0

    def spend(self, cost: int) -> Progress:
        start, self.spent = self.spent, self.spent + cost
        return lambda done, of, shown: self.progress(start + cost * done // of, self.total, shown)


class _Cancelled(BaseException):
    """Passes the handlers that let a batch go on after an error."""


@contextmanager
def cancellable(progress: Progress) -> Iterator[Progress]:
    """Wrap `progress`, so that what it raises ends the block whatever catches errors inside."""

    def show(done: int, total: int, preview: Tensor) -> None:
        try:
            progress(done, total, preview)
        except Exception as error:
            raise _Cancelled(error) from None

    try:
        yield show
    except _Cancelled as cancelled:
        raise cancelled.args[0] from None
