import pytest
import torch
from support.pictures import flat, left_half, photo

from geodesic_style.imaging.files import write_picture
from geodesic_style.imaging.masks import read_mask
from geodesic_style.runtime.errors import InputError

MASK = left_half(20, 27)[None, None]


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("on black.png", MASK.expand(-1, 3, -1, -1)),
        ("on black.jpg", MASK.expand(-1, 3, -1, -1)),
        ("on nothing.png", torch.cat([flat([1] * 3, 20, 27), MASK], dim=1)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_white_is_1_however_the_file_was_saved(tmp_path, name, picture):
    write_picture(picture, tmp_path / name)
    assert torch.equal(read_mask(tmp_path / name), MASK)


@pytest.mark.parametrize("picture", [photo(), torch.cat([flat([0] * 3, 20, 27), MASK], dim=1)])
def test_a_mask_that_could_mean_two_things_is_refused(tmp_path, picture):
    write_picture(picture, tmp_path / "mask.png")
    with pytest.raises(InputError, match=r"mask\.png.*white"):
        read_mask(tmp_path / "mask.png")
