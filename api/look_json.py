"""Specs become plain JSON values and back. What is read may come from a stranger."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from torch import Tensor

from ..analogy.lesson import Lesson
from ..backbones.store import ModelRef
from ..fagstyle.losses.base import Loss
from ..fagstyle.losses.regional import Regional
from ..fagstyle.sampling import Sampling
from ..imaging.masks import MaskFrames
from ..runtime.errors import InputError
from ..runtime.settings import settings_of
from .specs import ROLES, PaintingSpec, Spec

MAX_ITEMS = 32  # of any list
TAGS = {Spec: "method", Loss: "kind"}  # the key that tells the subclasses of each apart


class Added(NamedTuple):
    """A setting that 0.2.0 lacked, and whose default changes the character of a picture."""

    owner: type
    off: Any  # what stored work gets instead


ADDED = {"brushwork": Added(PaintingSpec, 0), "lay_in": Added(Sampling, "none")}


def to_json(value: Any, leaf: Callable[[Any, str], Any], name: str = "") -> Any:
    """Convert `value`. `leaf` gets each thing that JSON cannot hold, with the name of its field."""
    if is_dataclass(value) and not isinstance(value, MaskFrames):
        tags = {tag: getattr(value, tag) for base, tag in TAGS.items() if isinstance(value, base)}
        members = {each.name: getattr(value, each.name) for each in fields(value)}
        for key, declared in settings_of(value).items():  # so that 1 and 1.0 give one file
            members[key] = None if members[key] is None else declared.kind(members[key])
        value = tags | members
    if isinstance(value := value._asdict() if hasattr(value, "_asdict") else value, Mapping):
        return {key: to_json(each, leaf, key) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(each, leaf, name) for each in value]
    return value if isinstance(value, bool | int | float | str | None) else leaf(value, name)


def from_json(kind: Any, value: Any, name: str) -> Any:
    """Build a `kind` from `value`, which may hold only what its type hints declare."""
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    if value is None and NoneType in options:
        return None
    kind = ModelRef if name in ROLES else options[0]  # a model is never a path
    if get_origin(kind) in (Sequence, tuple) and isinstance(value, list):
        if len(value) > MAX_ITEMS:
            raise InputError(f"{name} has {len(value)} parts, and the limit is {MAX_ITEMS}")
        return tuple(from_json(get_args(kind)[0], each, name) for each in value)
    if kind in TAGS or is_dataclass(kind) or hasattr(kind, "_fields"):
        if not isinstance(value, dict):
            raise InputError(f"{name} must be a set of named settings")
        return _instance(kind, dict(value))
    if kind in (bool, int, float) and isinstance(value, int | float) and kind(value) == value:
        return kind(value)
    if kind in (str, Tensor, Lesson) and isinstance(value, kind):
        return value
    raise InputError(f"{name} cannot be {repr(value)[:40]}")


def _instance(kind: Any, members: dict[str, Any]) -> Any:
    if tag := TAGS.get(kind):
        subclasses = {getattr(each, tag, None): each for each in kind.__subclasses__()}
        if (kind := subclasses.get(wanted := str(members.pop(tag, "")))) is None:
            raise InputError(f"this release has no {tag} {wanted[:40]!r}")
    if kind is Regional and members["region"] is None:
        return from_json(Loss, members["loss"], "loss")
    hints = get_type_hints(kind)
    members = {name: x.off for name, x in ADDED.items() if issubclass(kind, x.owner)} | members
    if unknown := [key for key in members if key not in hints]:
        raise InputError(f"this release has no setting {unknown[0][:40]!r}")
    return kind(**{key: from_json(hints[key], each, key) for key, each in members.items()})
