"""No picture changes unnoticed. One that should is drawn anew, with a line in the changelog."""

from unittest.mock import patch

import pytest
import torch
from support.golden import GOLDEN, PATHS, in_float32
from support.pictures import difference

from geodesic_style.imaging.files import from_pil, read_picture, to_pil
from geodesic_style.imaging.filters import blur


def band_energies(picture):
    """Measure the contrast in each band of a difference-of-Gaussians stack."""
    stack = torch.stack([picture, *(blur(picture, sigma) for sigma in (0.7, 1.5, 3, 6))])
    return stack.diff(dim=0).flatten(1).std(1).tolist()


@pytest.mark.parametrize("name", PATHS)
def test_a_default_path_gives_its_golden_picture(name, clip, vgg, dino):
    with in_float32(), patch.dict(vars(dino)):
        vars(dino).pop("_place_axes", None)  # an earlier test may have found them in bfloat16
        ours, golden = (
            from_pil(to_pil(PATHS[name](clip, vgg))),
            read_picture(GOLDEN / f"{name}.png"),
        )
    if name == "refined":  # a descent amplifies rounding, so its strokes differ between processors
        assert difference(blur(ours, 6), blur(golden, 6)) < 4 / 255
        brushwork = pytest.approx(band_energies(golden), rel=0.04)
        assert band_energies(ours) == brushwork
        assert band_energies(blur(ours, 0.4)) != brushwork  # slightly softer strokes would fail
    else:
        assert difference(ours, golden) < 0.15 / 255
