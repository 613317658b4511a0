"""Options that the commands share. Most are made from the settings' declarations."""

import argparse
from codecs import BOM_BE, BOM_LE
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..imaging.controls import Controls
from ..runtime.errors import InputError
from ..runtime.settings import MAX_SEED, Setting, settings_of
from ..settings.names import MODELS

Parser = argparse.ArgumentParser
MAX_TEXT = 2**20


def add_settings(
    parser: Any, owner: type, names: Collection[str] = (), unset: bool = False
) -> None:
    """Add an option for each setting of `owner`, or for `names`. `unset` ones default to None."""
    for name, declared in settings_of(owner).items():
        kind: dict[str, Any] = {"type": declared.kind, "choices": declared.choices or None}
        if declared.kind is bool:
            kind = {"action": argparse.BooleanOptionalAction}
        elif not declared.choices:
            kind["metavar"] = {int: "N", float: "X", str: "TEXT"}[declared.kind]
        if not names or name in names:
            default, flag = None if unset else declared.default, f"--{name.replace('_', '-')}"
            parser.add_argument(flag, default=default, help=_help(declared), **kind)
            parser.set_defaults(declared={**(parser.get_default("declared") or {}), name: declared})


def _help(declared: Setting) -> str:
    low, high = declared.limits or (0, MAX_SEED)
    facts = [f"{low} to {high}"] if high < MAX_SEED else []
    if declared.default not in (None, "") and declared.default is not False:
        facts.append("on by default" if declared.default is True else f"default {declared.default}")
    return f"{declared.help} ({', '.join(facts)})" if facts else declared.help


def check_at_once(arguments: argparse.Namespace) -> None:
    """Refuse a setting that is out of range, or a missing input, before torch is imported."""
    for name, declared in vars(arguments).pop("declared", {}).items():
        if (value := getattr(arguments, name)) is not None:
            declared.check(name.replace("_", " "), value)
    if (source := vars(arguments).get("input")) and not source.exists():
        raise InputError(f"{source} does not exist")


def given(arguments: argparse.Namespace, names: Collection[str]) -> dict[str, Any]:
    """Return those of `names` that the command has and that are not None."""
    return {name: x for name in names if (x := getattr(arguments, name, None)) is not None}


def add_controls(parser: Parser, *names: str) -> None:
    group = parser.add_argument_group("controls")
    add_settings(group, Controls, names, unset=True)
    each = "; a folder or a clip holds one for each frame" if not names or "frames" in names else ""
    group.add_argument("--mask", type=Path, metavar="FILE", help=f"white is restyled{each}")
    if not names or "likeness" in names:
        meaning = f"white is painted at full likeness{each}"
        group.add_argument("--likeness-mask", type=Path, metavar="FILE", help=meaning)


def controls_of(arguments: argparse.Namespace) -> Controls:
    return Controls(**given(arguments, settings_of(Controls)))


def add_paintings(parser: Parser, name: str, meaning: str) -> None:
    """There may be none. With a plain `*`, those that follow an option would be refused."""
    kind: dict[str, Any] = {"nargs": "+", "type": Path, "default": [], "metavar": "PAINTING"}
    parser.add_argument(name, help=meaning, **kind).required = False


def add_models(parser: Parser, *roles: str, **defaults: str) -> None:
    """Add an option for each of `roles`, and for the device that they run on."""
    add = parser.add_argument_group("models").add_argument
    for role in (*roles, *defaults):
        meaning = f"the {MODELS[role][0]} weights: {', '.join(MODELS[role][1])} or a file"
        add(f"--{role}", default=defaults.get(role), metavar="FILE", help=meaning)
    add("--device", help="cuda, mps or cpu; the best at hand by default")


def read_prompts(path: Path) -> list[str]:
    """Read a prompt from each line. Editors on Windows save UTF-16, or a byte-order mark."""
    if path.stat().st_size > MAX_TEXT:
        raise InputError(f"{path} is over 1 MB, so it is no list of prompts")
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data.startswith((BOM_BE, BOM_LE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"cannot read {path}: save it as plain text in UTF-8") from error
    return [line.strip() for line in text.splitlines() if line.strip()]
