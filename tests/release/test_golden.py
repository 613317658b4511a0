"""No picture changes unnoticed. One that should is drawn anew, with a line in the changelog."""

import pytest
from support.golden import GOLDEN, PATHS, in_float32
from support.pictures import difference

from geodesic_style.imaging.files import from_pil, read_picture, to_pil
from geodesic_style.imaging.filters import blur


@pytest.mark.parametrize("name", PATHS)
def test_a_default_path_gives_its_golden_picture(name, clip, vgg):
    with in_float32():
        ours, golden = (
            from_pil(to_pil(PATHS[name](clip, vgg))),
            read_picture(GOLDEN / f"{name}.png"),
        )
    if name == "refined":  # a descent amplifies rounding, so its strokes differ between processors
        assert difference(blur(ours, 6), blur(golden, 6)) < 4 / 255
    else:
        assert difference(ours, golden) < 0.15 / 255
