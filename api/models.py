"""Models by name, path or object, all on one device."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast
from weakref import WeakValueDictionary

import torch
from torch import nn

from ..runtime.devices import choose_device

Model = TypeVar("Model", bound=nn.Module)
_in_use: WeakValueDictionary[object, nn.Module] = WeakValueDictionary()


class Models:
    def __init__(self, device: str | torch.device | None, *models: object) -> None:
        """Unless `device` is named, it is that of the first of `models` that is loaded already."""
        loaded = (next(each.parameters()).device for each in models if isinstance(each, nn.Module))
        self.named = device is not None
        self.device = (
            choose_device(str(device)) if device else next(loaded, None) or choose_device()
        )

    def get(self, model: Model | str | Path, load: Callable[[str | Path], Model]) -> Model:
        """Pipelines share what they load. A loaded model stays where its owner keeps it."""
        if not isinstance(model, str | Path):
            return model.to(self.device) if self.named else model
        path = Path(model).absolute()
        key = load, self.device, (path, path.stat().st_mtime_ns) if path.exists() else model
        if (found := _in_use.get(key)) is None:
            found = _in_use[key] = load(model).to(self.device)
        return cast(Model, found)
