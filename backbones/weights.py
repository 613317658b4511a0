"""Finding weight files, and loading them strictly."""

import logging
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import huggingface_hub
import safetensors.torch
import torch
from torch import Tensor, nn

from ..runtime.errors import WeightsError

log = logging.getLogger(__name__)
Module = TypeVar("Module", bound=nn.Module)
ASSETS = Path(__file__).parents[1] / "assets"
SUFFIXES = (".safetensors", ".pt", ".pth")


@dataclass(frozen=True)
class HubFile:
    """Published weights, which are downloaded on first use unless the user has put them down."""

    name: str
    repository: str
    filename: str
    megabytes: int

    @property
    def remedy(self) -> str:
        return (
            f"Download https://huggingface.co/{self.repository}/resolve/main/{self.filename} and "
            f"save it as ComfyUI/models/geodesic_style/{self.name}.safetensors (outside ComfyUI, "
            "give its path in place of the model's name)."
        )

    def find(self, folders: Sequence[Path] = ()) -> Path:
        for folder in folders:
            if (path := folder / f"{self.name}.safetensors").exists():
                return path
        cached = huggingface_hub.try_to_load_from_cache(self.repository, self.filename)
        if isinstance(cached, str):
            return Path(cached)
        log.info("Downloading %s (%d MB), once", self.name, self.megabytes)
        try:
            return Path(huggingface_hub.hf_hub_download(self.repository, self.filename))
        except Exception as error:  # the hub's HTTP client, and so its errors, vary by release
            raise WeightsError(
                f"{self.name} is not on this computer and could not be downloaded. {self.remedy}"
                f"\nThe download said: {error}"
            ) from error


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
        EOFError,
        OSError,
        RuntimeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{type(error).__name__}: {str(error)[:300]}"
        raise WeightsError(f"{path} is damaged or is not {kind}. {remedy}\n{cause}") from error


def read_tensors(path: Path) -> dict[str, Tensor]:
    if path.suffix.lower() == ".safetensors":
        return safetensors.torch.load_file(path)
    return dict(torch.load(path, map_location="cpu", weights_only=True))


def assemble(build: Callable[[], Module], tensors: Mapping[str, Tensor]) -> Module:
    """A frozen float32 module that holds exactly `tensors`. No random number is drawn."""
    with torch.device("meta"):
        module = build()
    # The copy frees the module from the file, which may be memory-mapped.
    owned = {key: tensor.to(torch.float32, copy=True) for key, tensor in tensors.items()}
    module.load_state_dict(owned, assign=True)
    return module.eval().requires_grad_(False)
