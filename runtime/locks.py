"""One run at a time for a place that results go to."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .atomic import hidden, remove_partial_files
from .errors import InputError

LOCK = ".geodesic-style.lock"
NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS)


@contextmanager
def sole_writer(folder: Path, name: str = "") -> Iterator[None]:
    """Hold `folder`, or only the file `name` in it. The system frees what a killed run held."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / (f"{hidden(name)}.lock" if name else LOCK)
    # An unwritable folder must not look held. On some disks, the lock is its file's existence.
    (probe := path.with_suffix(".probe")).touch()
    probe.unlink(missing_ok=True)
    try:
        (lock := FileLock(path)).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another run is writing {folder / name}: wait for it, or write somewhere else"
        ) from None
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in NO_LOCKS:
            raise
        raise InputError(f"the disk of {folder} has no file locks: write somewhere else") from error
    try:
        remove_partial_files(folder, name)
        yield
    finally:
        with suppress(OSError):  # on Windows it is open, and goes when it is released
            path.unlink()
        lock.release()
