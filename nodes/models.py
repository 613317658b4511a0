"""The one cache of loaded models, and their place under ComfyUI's memory manager."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

import comfy.model_management
import folder_paths
import torch
from comfy.model_patcher import ModelPatcher
from torch import nn

from ..backbones import clip, dino, vgg
from ..backbones.weights import SUFFIXES
from ..fagstyle import priors
from ..runtime import devices
from ..runtime.errors import WeightsError
from ..scin_transfer import weights as scin_weights
from ..scin_transfer.network.scin import Scin
from ..training.record import STATE
from .progress import host_downloading

Model = TypeVar("Model", bound=nn.Module)
FOLDER = "geodesic_style"
BUILT_IN = "built-in"
STARTER = "starter"

_home = Path(folder_paths.models_dir) / FOLDER
folder_paths.add_model_folder_path(FOLDER, str(_home))
with suppress(OSError):  # a read-only models folder must not keep the pack from loading
    _home.mkdir(parents=True, exist_ok=True)
devices.use_bfloat16 = comfy.model_management.should_use_bf16

# Defaults stay loaded. Any other model lives as long as ComfyUI keeps its loader's output.
_loaded: WeakValueDictionary[tuple[str, str, int], nn.Module] = WeakValueDictionary()
_defaults: dict[str, nn.Module] = {}


def files() -> list[str]:
    """The weight files in models/geodesic_style, as the loaders list them."""
    names = folder_paths.get_filename_list(FOLDER)
    return [n for n in names if n.lower().endswith(SUFFIXES) and Path(n).name != STATE]


def folders() -> list[Path]:
    return [Path(folder) for folder in folder_paths.get_folder_paths(FOLDER)]


def file_path(name: str) -> Path:
    """Where the file `name` is, or else where it belongs."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise WeightsError(f"{name} is not a name inside models/{FOLDER}")
    return Path(folder_paths.get_full_path(FOLDER, name) or folders()[0] / name)


def file_version(name: str) -> int:
    """Changes when the file `name` is replaced; 0 if there is no such file."""
    path = folder_paths.get_full_path(FOLDER, name)
    return Path(path).stat().st_mtime_ns if path else 0


def file_names() -> dict[nn.Module, str]:
    """What each loaded model is called."""
    return {model: Path(name).name for (_, name, _), model in _loaded.items()}


def _cached(kind: str, name: str, default: str, load: Callable[[], Model]) -> Model:
    key = (kind, name, file_version(name))
    model = _loaded.get(key)
    if model is None:
        model = _loaded[key] = load()
    if name == default:
        _defaults[kind] = model
    return cast(Model, model)


def _published(kind: ModuleType, name: str, load: Callable[..., Model]) -> Model:
    source = name if name in kind.MODELS else file_path(name)
    fetch = partial(load, source, folders(), host_downloading())
    return _cached(kind.__name__, name, kind.DEFAULT, fetch)


def get_clip(name: str = clip.DEFAULT) -> clip.Clip:
    return _published(clip, name, clip.load_clip)


def get_vgg(name: str = vgg.DEFAULT) -> vgg.Vgg:
    return _published(vgg, name, vgg.load_vgg)


def get_dino(name: str = dino.DEFAULT) -> dino.Dino:
    return _published(dino, name, dino.load_dino)


def get_prior(name: str = BUILT_IN) -> priors.Prior:
    path = priors.BUILT_IN if name == BUILT_IN else file_path(name)
    return _cached("prior", name, BUILT_IN, lambda: priors.load_prior(path))


def get_scin(name: str = STARTER) -> Scin:
    path = scin_weights.STARTER if name == STARTER else file_path(name)
    return _cached("scin", name, STARTER, lambda: scin_weights.load_scin(path))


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


def bring_to_device(models: Sequence[nn.Module], working_memory: int) -> None:
    """Load `models` whole, and leave `working_memory` bytes free beside them."""
    with torch.inference_mode(False):
        comfy.model_management.load_models_gpu(
            [patcher_of(model) for model in models], working_memory
        )
