"""`geodesic-style doctor`."""

import argparse

from ..evaluation.doctor import examine
from ..runtime.devices import choose_device


def run(arguments: argparse.Namespace) -> int:
    failed = []
    for subject, text, good in examine(choose_device(arguments.device)):
        print(f"{'ok' if good else 'FAIL':5}{subject:17}{text}", flush=True)
        failed += [] if good else [subject]
    print(f"Verdict: {'these failed: ' + ', '.join(failed) if failed else 'all is well'}.")
    return 1 if failed else 0
