"""The `geodesic-style` command: the only code that parses arguments or prints."""

import argparse
import io
import logging
import pkgutil
import signal
import sys
from collections.abc import Sequence

from ..runtime.errors import StyleError, cause_of, is_out_of_memory
from .options import check_at_once
from .parsers import measuring, painting, training


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it has a code page
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="geodesic-style", description="Restyle pictures and keep them pixel-aligned."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (painting, training, measuring):
        module.register(commands)
    arguments = parser.parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("geodesic_style").setLevel(logging.INFO)
    # As Ctrl-C does, so that a scheduler's stop leaves no lock and no part of a file.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        check_at_once(arguments)
        return pkgutil.resolve_name(f"{__name__}.{arguments.run}")(arguments)
    except Exception as error:
        if not (isinstance(error, StyleError | OSError) or is_out_of_memory(error)):
            raise
        print(f"geodesic-style: {cause_of(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("geodesic-style: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, usual)
