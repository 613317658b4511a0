"""The one rule for batches: every input has one item, which all frames share, or one per frame."""

from collections.abc import Iterable

from torch import Tensor

from ..runtime.errors import InputError


def frame_count(batches: Iterable[tuple[str, Tensor | None]]) -> int:
    """The number of results that named `batches` make together."""
    counts = [(name, len(batch)) for name, batch in batches if batch is not None]
    many = {count: name for name, count in counts if count != 1}
    if len(many) > 1:
        listed = " and ".join(f"{count} {name}" for count, name in many.items())
        raise InputError(f"{listed} do not match: give one for all frames, or one for each")
    return next(iter(many), 1)


def item(batch: Tensor, index: int) -> Tensor:
    """What frame `index` gets of `batch`, as a batch of one."""
    return batch if len(batch) == 1 else batch[index : index + 1]
