"""The pictures that ship with the pack. assets/README.md credits them."""

from pathlib import Path

EXAMPLES = {
    path.stem: path
    for path in sorted((Path(__file__).parents[1] / "assets/examples").glob("*.jpg"))
}
