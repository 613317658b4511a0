"""Going on after a file has failed, and saying so."""

import errno
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..runtime.errors import StyleError
from ..runtime.memory import is_out_of_memory

Failures = dict[Path, str]  # the cause, for each input


def cause_of(error: Exception) -> str:
    if is_out_of_memory(error):
        return "there is not enough memory. " + str(error).partition("\n")[0][:200]
    if isinstance(error, OSError) and error.filename and not error.filename2:
        blocked = isinstance(error, FileExistsError)  # as making a folder says it
        return f"{error.filename}: {'it is a file, and no folder' if blocked else error.strerror}"
    known = isinstance(error, StyleError | OSError)
    return str(error) if known else f"{type(error).__name__}: {error}"


@contextmanager
def collect_failures(failures: Failures, sources: Collection[Path]) -> Iterator[None]:
    """Whatever goes wrong in the block is the failure of `sources`. A full disk is everyone's."""
    try:
        yield
    except Exception as error:
        if not sources or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        failures.update(dict.fromkeys(sources, cause := cause_of(error)))
        more = f" and {len(sources) - 1} more" if len(sources) > 1 else ""
        print(f"geodesic-style: {next(iter(sources)).name}{more} failed: {cause}", file=sys.stderr)


def report(failures: Mapping[Path, str], count: int) -> int:
    """List what failed of `count` files, which may have scrolled by. Returns the exit status."""
    if failures and count > 1:
        lines = (f"  {source.name}: {cause}" for source, cause in failures.items())
        print(
            f"geodesic-style: {len(failures)} of {count} failed:", *lines, sep="\n", file=sys.stderr
        )
    return 1 if failures else 0
