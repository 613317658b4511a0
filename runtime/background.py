"""Files are read and written on another thread, so that a GPU does not wait for them."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

Work = Callable[[], object]


@contextmanager
def in_background() -> Iterator[Callable[[Work], None]]:
    """Give a function that starts some work once the last is done, and raises what that raised."""
    started: list[Future[object]] = []

    def finish() -> None:
        if started:
            started.pop().result()

    def start(work: Work) -> None:
        finish()
        started.append(pool.submit(work))

    with ThreadPoolExecutor(1) as pool:
        yield start
        finish()
