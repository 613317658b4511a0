"""A mapping whose values are read when they are asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")


class Lazy(Mapping[int, T]):
    """Reads frames by number, when they are asked for."""

    def __init__(self, numbers: Iterable[int], read: Callable[[int], T]) -> None:
        self._numbers, self._read = dict.fromkeys(numbers), lru_cache(1)(read)

    def __getitem__(self, number: int) -> T:
        if number not in self:
            raise KeyError(number)
        return self._read(number)

    def __contains__(self, number: object) -> bool:
        return number in self._numbers

    def __iter__(self) -> Iterator[int]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)
