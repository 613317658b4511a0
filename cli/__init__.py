"""The `geodesic-style` command: the only code that parses arguments or prints."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence

from ..runtime.errors import StyleError
from . import apply, audition, bench, evaluate, grade, image, text, train


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it has a code page
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="geodesic-style", description="Restyle pictures and keep them pixel-aligned."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (text, image, grade, audition, apply, train, evaluate, bench):
        module.register(commands)
    arguments = parser.parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("geodesic_style").setLevel(logging.INFO)
    try:
        return arguments.run(arguments)
    except (StyleError, OSError) as error:
        print(f"geodesic-style: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("geodesic-style: interrupted", file=sys.stderr)
        return 130
