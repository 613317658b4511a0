"""What several test files share."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "tests/reference"
RELEASES = ROOT / "tests/release"
RELEASED = RELEASES / "0.1.0"


def release_and_name(path):
    return f"{path.parents[1].name}-{path.stem}"
