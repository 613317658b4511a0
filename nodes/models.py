"""The model store, under ComfyUI's folders and memory manager."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import comfy.model_management
import folder_paths
import torch
from comfy.model_patcher import ModelPatcher
from torch import nn

from ..backbones.store import Model, ModelSource, ModelStore, Role
from ..backbones.weights import SUFFIXES
from ..runtime import devices
from ..runtime.errors import WeightsError
from ..training.record import STATE
from .progress import host_downloading

FOLDER = "geodesic_style"

_home = Path(folder_paths.models_dir) / FOLDER
folder_paths.add_model_folder_path(FOLDER, str(_home))
with suppress(OSError):  # a read-only models folder must not keep the pack from loading
    _home.mkdir(parents=True, exist_ok=True)
devices.use_bfloat16 = comfy.model_management.should_use_bf16

# Defaults stay loaded. Any other model lives as long as ComfyUI keeps its loader's output.
_defaults: dict[Role, nn.Module] = {}


class HostStore(ModelStore):
    """Loads from models/geodesic_style to main memory, from where ComfyUI moves the models."""

    def get(self, role: Role[Model], source: ModelSource = None) -> Model:
        model = super().get(role, source)
        if source in (None, role.default):
            _defaults[role] = model
        return model

    def files(self) -> list[str]:
        names = folder_paths.get_filename_list(FOLDER)
        return [n for n in names if n.lower().endswith(SUFFIXES) and Path(n).name != STATE]

    def locate(self, name: str) -> Path:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise WeightsError(f"{name} is not a name inside models/{FOLDER}")
        return Path(folder_paths.get_full_path(FOLDER, name) or _folders()[0] / name)

    def fetch(self, role: Role[Model], name: str) -> Model:
        return role.load(name, _folders(), host_downloading())

    def prepare(self, models: Sequence[nn.Module], working_memory: int) -> None:
        """Load `models` whole, and leave `working_memory` bytes free beside them."""
        with torch.inference_mode(False):
            comfy.model_management.load_models_gpu(list(map(patcher_of, models)), working_memory)


STORE = HostStore()


def _folders() -> list[Path]:
    return [Path(folder) for folder in folder_paths.get_folder_paths(FOLDER)]


class WholePatcher(ModelPatcher):
    """Loads all of a model or none of it: plain torch layers cannot be streamed to the device."""

    def partially_load(self, device_to: torch.device, extra_memory: float = 0, **more: Any) -> int:
        return super().partially_load(device_to, 1e32, **more)  # ComfyUI's figure for no limit

    def partially_unload(self, *args: Any, **kwargs: Any) -> int:
        return 0  # of the bytes asked for, upon which ComfyUI unloads the model whole


def patcher_of(model: nn.Module) -> ModelPatcher:
    """ComfyUI holds patchers weakly, so each model carries its own."""
    if "patcher" not in vars(model):
        device = comfy.model_management.get_torch_device()
        model.patcher = WholePatcher(model, device, torch.device("cpu"))
    return model.patcher
