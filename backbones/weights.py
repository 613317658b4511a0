"""Finding weight files, and loading them strictly."""

import json
import logging
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub
import safetensors.torch
import torch
from huggingface_hub.utils.tqdm import tqdm
from torch import Tensor, nn

from ..runtime.atomic import atomic_write
from ..runtime.errors import NonFiniteError, WeightsError
from ..runtime.progress import Downloading

log = logging.getLogger(__name__)
Module = TypeVar("Module", bound=nn.Module)
ASSETS = Path(__file__).parents[1] / "assets"
SUFFIXES = (".safetensors", ".pt", ".pth")
CHUNK = 8 * 2**20  # bytes a request; a download reports, and can be cancelled, after each


@dataclass(frozen=True)
class HubFile:
    """Published weights, which are downloaded on first use unless the user has put them down."""

    name: str
    repository: str
    filename: str  # a safetensors file
    revision: str  # a commit
    prefix: str = ""  # of the names of the tensors that are used

    @property
    def remedy(self) -> str:
        return (
            f"Download https://huggingface.co/{self.repository}/resolve/{self.revision}/"
            f"{self.filename} and save it as ComfyUI/models/geodesic_style/{self.name}.safetensors "
            "(outside ComfyUI, give its path in place of the model's name)."
        )

    def find(self, folders: Sequence[Path] = (), progress: Downloading | None = None) -> Path:
        for folder in folders:
            if (path := folder / f"{self.name}.safetensors").exists():
                return path
        for revision in (self.revision, "main"):
            whole = huggingface_hub.try_to_load_from_cache(
                self.repository, self.filename, revision=revision
            )
            if isinstance(whole, str):
                return Path(whole)
        cache = huggingface_hub.cached_assets_path("geodesic_style", self.repository, self.revision)
        if not (path := cache / f"{self.name}.safetensors").exists():
            self._download(path, progress)
        return path

    def _download(self, path: Path, progress: Downloading | None) -> None:
        log.info("Downloading %s, once", self.name)
        with atomic_write(path) as file, tqdm(desc=self.name, unit="B", unit_scale=True) as bar:
            for chunk, total in self._chunks():
                bar.total = total
                bar.update(file.write(chunk))
                if progress:
                    progress(file.tell(), total)

    def _chunks(self) -> Iterator[tuple[bytes, int]]:
        """A safetensors file of the tensors that are used, piece by piece, and its length."""

        def read(start: int, length: int) -> bytes:
            remote.seek(start)
            if len(data := remote.read(length)) != length:
                raise OSError(f"{len(data)} bytes came in place of {length}")
            return data

        try:
            with huggingface_hub.HfFileSystem().open(
                f"{self.repository}/{self.filename}", revision=self.revision, cache_type="none"
            ) as remote:
                length = int.from_bytes(read(0, 8), "little")
                header, span = _excerpt(json.loads(read(8, length)), self.prefix)
                yield header, (total := len(header) + len(span))
                for start in span[::CHUNK]:
                    yield read(8 + length + start, min(CHUNK, span.stop - start)), total
        except Exception as error:  # the hub's HTTP client, and so its errors, vary by release
            raise WeightsError(
                f"{self.name} is not on this computer and could not be downloaded. {self.remedy}"
                f"\nThe download said: {error}"
            ) from error


def _excerpt(entries: dict[str, Any], prefix: str) -> tuple[bytes, range]:
    """The span of a safetensors file's data that holds the tensors of `prefix`, and its header."""
    places = {key: each["data_offsets"] for key, each in entries.items() if key != "__metadata__"}
    used = [offset for key, place in places.items() if key.startswith(prefix) for offset in place]
    first, last = min(used), max(used)
    kept = {
        key: entries[key] | {"data_offsets": [start - first, stop - first]}
        for key, (start, stop) in places.items()
        if first <= start and stop <= last
    }
    header = json.dumps(kept).encode()
    header += b" " * (-len(header) % 8)  # keeps the tensors aligned
    return len(header).to_bytes(8, "little") + header, range(first, last)


def locate(
    models: Mapping[str, HubFile],
    name: str | Path,
    folders: Sequence[Path],
    progress: Downloading | None,
) -> tuple[Path, str]:
    """The file of one of `models` by its name, or else the file `name`; and how to get one."""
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
    """A frozen float32 module that holds exactly `tensors`. No random number is drawn."""
    with torch.device("meta"):
        module = build()
    # The copy frees the module from the file, which may be memory-mapped.
    owned = {key: tensor.to(torch.float32, copy=True) for key, tensor in tensors.items()}
    require_finite(owned)
    module.load_state_dict(owned, assign=True)
    return module.eval().requires_grad_(False)
