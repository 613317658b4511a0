"""A batch goes on after a file has failed, and says why it did."""

import errno
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..runtime.errors import cause_of

Notify = Callable[[Path, str], None]
"""Called with each file that is written and "", or with each input that fails and the cause."""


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
