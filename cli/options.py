"""Options whose help says what the picture will do, and within what range."""

import argparse
from collections.abc import Collection
from pathlib import Path


def add_amount(
    parser: argparse.ArgumentParser, name: str, effect: str, most: float, default: float = 1.0
) -> None:
    meaning = f"{effect}; 0 to {most:g}, default {default:g}"
    parser.add_argument(name, type=float, default=default, metavar="X", help=meaning)


def add_paintings(parser: argparse.ArgumentParser, name: str, meaning: str) -> None:
    """There may be none. With a plain `*`, those that follow an option would be refused."""
    action = parser.add_argument(
        name, nargs="+", type=Path, default=[], metavar="PAINTING", help=meaning
    )
    action.required = False


def add_seed(parser: argparse.ArgumentParser) -> None:
    meaning = "another gives another version; a whole number from 0, the default"
    parser.add_argument("--seed", type=int, default=0, metavar="N", help=meaning)


def withdraw(parser: argparse.ArgumentParser, names: Collection[str]) -> None:
    """Take out shared options that would do nothing in this command. Their defaults stay."""
    for action in parser._actions:
        if action.dest in names:
            action.help = argparse.SUPPRESS
            for option in action.option_strings:
                del parser._option_string_actions[option]
