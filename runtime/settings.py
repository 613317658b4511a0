"""A setting is declared once, as a dataclass field with its default, help and range.

The nodes' widgets, the command's options, looks and auditions are all made from that field.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from .errors import InputError, require_range

MAX_SEED = 2**64 - 1


@dataclass(frozen=True)
class Setting:
    default: Any  # None leaves the value to the method
    help: str
    limits: tuple[float, float] | None = None
    choices: Sequence[str] = ()
    step: float | None = None  # of its widget, if not the usual one
    advanced: bool = False  # whether the editor hides it at first
    audition: bool = True  # whether an audition can vary it

    @property
    def kind(self) -> type:
        if self.default is not None:
            return type(self.default)
        return type(self.limits[1]) if self.limits else str

    def check(self, name: str, value: Any) -> None:
        if value is None and self.default is None:
            return
        if self.limits:
            require_range(name, value, *self.limits)
        if self.choices and value not in self.choices:
            raise InputError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}")


def setting(default: Any, help: str, *limits: Any, **more: Any) -> Any:
    """Declare a field as a `Setting`. `limits` are its lowest and highest value."""
    return field(
        default=default, metadata={Setting: Setting(default, help, limits or None, **more)}
    )


def same_as(owner: type, name: str, **changes: Any) -> Any:
    """Declare a field as the setting `name` of `owner`."""
    declared = replace(settings_of(owner)[name], **changes)
    return field(default=declared.default, metadata={Setting: declared})


def seed_setting(help: str) -> Any:
    return setting(0, help, 0, MAX_SEED)


def settings_of(owner: Any) -> dict[str, Setting]:
    """Return the settings of a dataclass, by name."""
    return {each.name: each.metadata[Setting] for each in fields(owner) if each.metadata}


def values_of(holder: object, owner: Any) -> dict[str, Any]:
    """Return the values that `holder` has for the settings of `owner`."""
    return {name: getattr(holder, name) for name in settings_of(owner)}


def variables_of(*owners: Any) -> dict[str, Setting]:
    """Return the settings that an audition can vary."""
    return {x: y for owner in owners for x, y in settings_of(owner).items() if y.audition}


def changed_values(holder: object) -> dict[str, Any]:
    """Return the settings of `holder` that are not at their defaults."""
    declared = settings_of(holder)
    return {x: y for x, y in values_of(holder, holder).items() if y != declared[x].default}


class Checked:
    """A dataclass with this base refuses a setting that is out of its range."""

    def __post_init__(self) -> None:
        for name, declared in settings_of(self).items():
            declared.check(name.replace("_", " "), getattr(self, name))
