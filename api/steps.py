"""The calls that a pipeline was made by, as plain data and back again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from torch import Tensor, nn

from ..backbones.fingerprints import fingerprint
from ..fagstyle.guidance import Guidance, Prompt
from ..fagstyle.losses.base import Loss
from ..fagstyle.losses.content import ContentLoss
from ..fagstyle.losses.reference import ReferenceLoss
from ..fagstyle.losses.regional import Regional
from ..fagstyle.losses.self_correlation import SelfCorrelationLoss
from ..fagstyle.losses.style import StyleLoss
from ..imaging.references import Style
from ..runtime.errors import InputError
from .models import ROLES, name_of

MAX_ITEMS = 32  # of any list
LOSSES: dict[str, type] = {
    "prompt": StyleLoss,
    "reference": ReferenceLoss,
    "layout": SelfCorrelationLoss,
    "content": ContentLoss,
    "regional": Regional,
}
# What the functions take in several forms is held in one, which is never a path.
HELD_AS = {"style": Style, "prompt": Sequence[Prompt], "guidance": Guidance}
UNHELD = "controls", "device", "record", "return"

Find = Callable[[str, str, str], Any]
"""From a role, and a model's name and fingerprint, to the model."""


def plain(value: Any) -> Any:
    """`value` as JSON would hold it, but for its pictures. A model leaves its name."""
    if isinstance(value, nn.Module):
        return {"name": name_of(value), "fingerprint": fingerprint(value)}
    if is_dataclass(value):
        own = {field.name: plain(getattr(value, field.name)) for field in fields(value)}
        kinds = {kind: name for name, kind in LOSSES.items()}
        return {"kind": kinds.get(type(value)), **own} if isinstance(value, Loss) else own
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: plain(each) for name, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value


def arguments_for(function: Callable, settings: Any, find: Find) -> dict[str, Any]:
    """From `plain` settings, which may come from a stranger: only what `function` declares."""
    kinds = get_type_hints(function)
    held = {name: HELD_AS.get(name, kind) for name, kind in kinds.items() if name not in UNHELD}
    return members(held, settings, find, "a step")


def members(kinds: Mapping[str, Any], value: Any, find: Find, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a set of named settings")
    if unknown := [key for key in value if key not in kinds]:
        raise InputError(f"this release has no setting {unknown[0][:40]!r}")
    return {key: _typed(kinds[key], each, find, key) for key, each in value.items()}


def _typed(kind: Any, value: Any, find: Find, name: str) -> Any:
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    if value is None and NoneType in options:
        return None
    if name in ROLES:
        model = members({"name": str, "fingerprint": str}, value, find, name)
        return find(name, model["name"], model["fingerprint"])
    kind = options[0]
    if kind is Loss and isinstance(value, dict):
        value = dict(value)
        if (kind := LOSSES.get(value.pop("kind", None))) is None:
            raise InputError("this release has no such loss")
    if get_origin(kind) in (Sequence, tuple) and isinstance(value, list):
        if len(value) > MAX_ITEMS:
            raise InputError(f"{name} has {len(value)} parts, and the limit is {MAX_ITEMS}")
        return tuple(_typed(get_args(kind)[0], each, find, name) for each in value)
    if is_dataclass(kind) or hasattr(kind, "_fields"):
        return kind(**members(get_type_hints(kind), value, find, name))
    if kind in (bool, int, float) and isinstance(value, int | float) and kind(value) == value:
        return kind(value)
    if kind in (str, Tensor) and isinstance(value, kind):
        return value
    raise InputError(f"{name} cannot be {repr(value)[:40]}")
