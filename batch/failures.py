"""A batch goes on after a file has failed, and says why it did."""

import errno
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..runtime.errors import StyleError
from ..runtime.memory import is_out_of_memory

Notify = Callable[[Path, str], None]
"""Called with each file that is written and "", or with each input that fails and the cause."""


def cause_of(error: Exception) -> str:
    if is_out_of_memory(error):
        return "there is not enough memory. " + str(error).partition("\n")[0][:200]
    if isinstance(error, OSError) and error.filename and not error.filename2:
        blocked = isinstance(error, FileExistsError)  # as making a folder says it
        return f"{error.filename}: {'it is a file, and no folder' if blocked else error.strerror}"
    known = isinstance(error, StyleError | OSError)
    return str(error) if known else f"{type(error).__name__}: {error}"


@dataclass
class Failures:
    notify: Notify
    causes: dict[Path, str] = field(default_factory=dict)  # by input

    @contextmanager
    def collect(self, sources: Collection[Path]) -> Iterator[None]:
        """Count an error in the block as the failure of `sources`. A full disk stops everything."""
        try:
            yield
        except Exception as error:
            if not sources or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            self.causes.update(dict.fromkeys(sources, cause := cause_of(error)))
            self.notify(next(iter(sources)), cause)
