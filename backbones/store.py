"""The model store loads each network once, by name, by path or by what a look recorded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar, cast
from weakref import WeakValueDictionary

import torch
from torch import nn

from ..runtime.devices import choose_device
from ..runtime.errors import WeightsError
from . import clip, dino, vgg
from .fingerprints import fingerprint, identity

Model = TypeVar("Model", bound=nn.Module)
_loaded: WeakValueDictionary[object, nn.Module] = WeakValueDictionary()


class ModelRef(NamedTuple):
    """A look names its models so."""

    name: str
    fingerprint: str

    @staticmethod
    def of(model: nn.Module) -> "ModelRef":
        return ModelRef(getattr(model, "name", "unnamed"), fingerprint(model))


ModelSource = nn.Module | ModelRef | str | Path | None  # None is the role's default


@dataclass(frozen=True, eq=False)
class Role(Generic[Model]):
    """A part that a network plays in the methods."""

    name: str  # of its argument, its option and its socket
    title: str
    kind: type
    load: Callable[..., Model]
    known: Mapping[str, Path | None]  # files that ship, or None for a download; the default first

    @property
    def default(self) -> str:
        return next(iter(self.known))


CLIP = Role("clip", "CLIP", clip.Clip, clip.load_clip, dict.fromkeys(clip.MODELS))
VGG = Role("vgg", "VGG", vgg.Vgg, vgg.load_vgg, dict.fromkeys(vgg.MODELS))
DINO = Role("dino", "DINO", dino.Dino, dino.load_dino, dict.fromkeys(dino.MODELS))


@dataclass
class ModelStore:
    """Pipelines share what it loads, for as long as one of them lives."""

    device: torch.device | None = None
    given: Mapping[str, nn.Module | str | Path] = field(default_factory=dict)  # for looks, by role
    any_models: bool = False  # whether a look may get other weights than its own

    @staticmethod
    def beside(*models: object, device: str | torch.device | None = None) -> "ModelStore":
        """Load to `device`, and move `models` there. Without it, load to where they are."""
        loaded = [each for each in models if isinstance(each, nn.Module)]
        if device is None:
            return ModelStore(next(loaded[0].parameters()).device if loaded else choose_device())
        chosen = choose_device(str(device))
        for model in loaded:
            model.to(chosen)
        return ModelStore(chosen)

    def get(self, role: Role[Model], source: ModelSource = None) -> Model:
        if isinstance(source, nn.Module):
            return cast(Model, source)
        if isinstance(source, ModelRef):
            return self._find(role, source)
        name = str(source or role.default)
        path = role.known[name] if name in role.known else self.locate(name)
        version = path and path.exists() and (path.absolute(), path.stat().st_mtime_ns)
        key = role, self.device, version or name
        if (model := _loaded.get(key)) is None:
            with torch.inference_mode(False):
                model = role.load(path) if path else self.fetch(role, name)
                _loaded[key] = model.to(self.device)
        return cast(Model, model)

    def _find(self, role: Role[Model], wanted: ModelRef) -> Model:
        for source in self._candidates(role, wanted.name):
            model = self.get(role, source)
            if self.any_models or identity(fingerprint(model)) == identity(wanted.fingerprint):
                return model
        raise WeightsError(
            f"the look was made with the {role.title} weights {wanted.name[:80]!r} "
            f"({wanted.fingerprint[:16]}), and those at hand are others. Give that file as "
            f"`{role.name}`, or allow any models and expect another picture."
        )

    def _candidates(self, role: Role, name: str) -> Iterator[ModelSource]:
        """A look may come from a stranger, so its `name` is never used as a path."""
        if role.name in self.given:
            yield self.given[role.name]
        yield from (file for file in self.files() if Path(file).name == name)
        yield name if name in role.known else role.default

    # ComfyUI's store overrides the rest, for its folders, progress bar and memory manager.

    def files(self) -> Sequence[str]:
        return ()

    def locate(self, name: str) -> Path:
        return Path(name)

    def fetch(self, role: Role[Model], name: str) -> Model:
        return role.load(name)

    def prepare(self, models: Sequence[nn.Module], working_memory: int) -> None:
        """Called before `models` work, with the bytes that they need beside their weights."""
