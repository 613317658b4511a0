"""Finding weight files, and loading them strictly."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from ..runtime.errors import NonFiniteError, WeightsError
from ..runtime.progress import Downloading
from .downloads import HubFile

Module = TypeVar("Module", bound=nn.Module)
ASSETS = Path(__file__).parents[1] / "assets"
SUFFIXES = (".safetensors", ".pt", ".pth")


def locate(
    models: Mapping[str, HubFile],
    name: str | Path,
    folders: Sequence[Path],
    progress: Downloading | None,
) -> tuple[Path, str]:
    """Return the file of one of `models`, or else the file `name`, and how to get such a file."""
    published = models.get(str(name))
    path = published.find(folders, progress) if published else Path(name)
    return path, (published or next(iter(models.values()))).remedy


@contextmanager
def reading(path: Path, kind: str, remedy: str) -> Iterator[None]:
    """Turn the ways in which a weight file can be unfit into one error that says what to do."""
    if not path.is_file():
        raise WeightsError(f"{path} does not exist. {remedy}")
    try:
        with torch.inference_mode(False):
            yield
    except (
        safetensors.SafetensorError,
        pickle.UnpicklingError,
        ArithmeticError,
        AssertionError,  # torch checks a layer's sizes so
        AttributeError,
        EOFError,
        OSError,
        RuntimeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{type(error).__name__}: {str(error)[:300]}"
        if "weights_only" in str(error):  # torch goes on to advise loading it unsafely
            cause = "It is not a file of plain tensors, and loading anything else could run code."
        raise WeightsError(f"{path} is damaged or is not {kind}. {remedy}\n{cause}") from error


def read_tensors(path: Path) -> dict[str, Tensor]:
    if path.suffix.lower() == ".safetensors":
        return safetensors.torch.load_file(path)
    tensors = dict(torch.load(path, map_location="cpu", weights_only=True))
    tensors = dict(tensors.get("state_dict", tensors))  # as training frameworks wrap them
    if others := [key for key, value in tensors.items() if not isinstance(value, Tensor)]:
        raise ValueError(f"{others[0]!r} is not a tensor")
    return {str(key): tensor for key, tensor in tensors.items()}


def require_finite(tensors: Mapping[str, Tensor]) -> None:
    """One such weight would turn every picture black."""
    for key, tensor in tensors.items():
        if tensor.numel() and not torch.stack(tensor.aminmax()).isfinite().all():
            raise NonFiniteError(f"{key} holds NaN or infinity")


def assemble(build: Callable[[], Module], tensors: Mapping[str, Tensor]) -> Module:
    """Build a frozen float32 module that holds exactly `tensors`. No random number is drawn."""
    with torch.device("meta"):
        module = build()
    # The copy frees the module from the file, which may be memory-mapped.
    owned = {key: tensor.to(torch.float32, copy=True) for key, tensor in tensors.items()}
    require_finite(owned)
    module.load_state_dict(owned, assign=True)
    return module.eval().requires_grad_(False)
