import numpy as np
import pytest
import torch
from PIL import Image
from support.files import profile
from support.pictures import flat, left_half, photo

from geodesic_style.imaging.files import write_picture
from geodesic_style.imaging.masks import mask_for, read_mask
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


WHITE = MASK[0, 0].numpy() > 0
GREY = np.uint8(photo(20, 27).mean(1)[0].numpy() * 255)
LINE = np.zeros((400, 400), bool)
LINE[200, 180:220] = True


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("zeros and ones.png", np.uint8(WHITE)),
        ("deep zeros and ones.png", np.uint16(WHITE)),
        ("one bit.png", WHITE),
        ("float.tif", np.float32(WHITE)),
        ("all but opaque.png", np.uint8(np.dstack([WHITE * 255, GREY // 128 + 254]))),
        ("black beneath.png", np.uint8(np.dstack([WHITE * 255] * 4))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_programs_mask_selects_in_full(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert torch.equal(read_mask(tmp_path / name), MASK)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (LINE[..., None] * (255, 0, 0), "is coloured"),
        (np.dstack([GREY, GREY, GREY, ~WHITE * 255]), "has transparency"),
        (np.dstack([GREY > 99, ~WHITE]) * 255, "has transparency"),
        (GREY // 64, "is all but black"),
    ],
    ids=["a red scribble", "a hole in a grey picture", "a hole in a drawing", "labels"],
)
def test_an_unclear_mask_is_refused_with_the_cause(tmp_path, pixels, cause):
    Image.fromarray(np.uint8(pixels)).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match=f"mask.png {cause}"):
        read_mask(tmp_path / "mask.png")


def test_half_grey_is_half_whatever_the_profile(tmp_path):
    grey = Image.new("RGB", (8, 8), (128,) * 3)
    grey.save(tmp_path / "mask.png", icc_profile=profile("sRGB", linear=True))
    assert read_mask(tmp_path / "mask.png").mean() == pytest.approx(128 / 255)


def test_a_black_file_of_64_px_keeps_the_picture(tmp_path):
    write_picture(flat([0] * 3, 64, 64), tmp_path / "mask.png")
    assert mask_for(read_mask(tmp_path / "mask.png"), 0, (90, 120)).max() == 0
