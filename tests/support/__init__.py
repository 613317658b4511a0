"""What several test files share."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "tests/reference"
RELEASED = ROOT / "tests/release/0.1.0"
