"""Files are read and written on another thread, so that a GPU does not wait for them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")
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


@contextmanager
def reading_ahead(
    read: Callable[[Key], Value], order: Sequence[Key]
) -> Iterator[Callable[[Key], Value]]:
    """Give a `read` that has the next of `order` read while the caller works on this one."""
    following = {id(key): then for key, then in pairwise(order)}
    started: dict[int, Future[Value]] = {}

    def take(key: Key) -> Value:
        ready = started.get(id(key)) or pool.submit(read, key)
        started.clear()
        if (then := following.get(id(key))) is not None:
            started[id(then)] = pool.submit(read, then)
        return ready.result()

    with ThreadPoolExecutor(1) as pool:
        yield take
