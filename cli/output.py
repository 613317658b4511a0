"""What the commands print: progress, results and failures."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from torch import Tensor
from tqdm import tqdm

from ..runtime.progress import Progress


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=1, bar_format=layout, leave=False, disable=None) as bar:

        def show(done: int, total: int, preview: Tensor) -> None:
            bar.update(done / total - bar.n)

        yield show


def announce(path: Path, cause: str) -> None:
    """Print a result or a failure in one piece, so that several processes' lines stay apart."""
    line = f"geodesic-style: {path.name} failed: {cause}\n" if cause else f"{path}\n"
    tqdm.write(line, stream := sys.stderr if cause else sys.stdout, end="")
    stream.flush()


def summarise(failed: Mapping[Path, str], count: int) -> int:
    """List what failed of `count` files, which may have scrolled by. Return the exit status."""
    if failed and count > 1:
        lines = [f"geodesic-style: {len(failed)} of {count} failed:"]
        print(*lines, *(f"  {x.name}: {y}" for x, y in failed.items()), sep="\n", file=sys.stderr)
    return 1 if failed else 0
