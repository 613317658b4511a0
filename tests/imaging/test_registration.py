import pytest
import torch
import torch.nn.functional as F
from support.pictures import cartoon, flat, moved, noise, painting, photo

from geodesic_style.imaging.registration import MismatchError, register

PHOTO = photo(420, 624, "coffee")
EDIT = cartoon(PHOTO)
PLACES = torch.stack(
    torch.meshgrid(torch.arange(420) / 624, torch.arange(624) / 624, indexing="ij")
)
MOVES = {
    "zoomed in": {"zoom": (0.9, 0.9), "shift": (0.1, -0.1)},
    "zoomed out": {"zoom": (1.1, 1.1), "shift": (-0.05, 0.02)},
    "stretched to a square": {"size": (500, 500)},
    "cropped to a square": {"zoom": (0.64, 0.95), "shift": (0.3, 0), "size": (700, 700)},
    "cropped to half": {"zoom": (0.5, 0.5), "shift": (-0.2, 0.3)},
    "bent": {"drift": 0.008},
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_an_edit_comes_back_within_half_a_pixel(move):
    found = register(PHOTO, moved(EDIT, **move))
    back, shown = found.aligned(moved(F.pad(PLACES, (0, 0, 0, 0, 0, 1))[None], **move), (420, 624))
    errors = 624 * (back[0, :2] - PLACES).norm(dim=0)
    assert errors[shown[0, 0] == 1].mean() < (0.8 if "drift" in move else 0.5)  # of 5 px


def test_an_edit_that_lines_up_is_not_resampled():
    assert register(PHOTO, EDIT).aligned(EDIT, (420, 624))[0].equal(EDIT)


@pytest.mark.parametrize(
    "other",
    [photo(420, 624, "cat"), painting(), EDIT.flip(3), noise(1, 3, 99, 99), flat([1, 1, 1], 1, 1)],
    ids=["another photo", "a painting", "mirrored", "noise", "one pixel"],
)
def test_a_picture_of_something_else_is_refused(other):
    with pytest.raises(MismatchError, match="does not show the photo"):
        register(PHOTO, other)


@pytest.mark.parametrize("side", [64, 96, 160])
def test_small_pictures_are_told_apart_too(side):
    assert not register(photo(side, side), moved(1 - photo(side, side))).lines_up
    for name in ("cat", "coffee", "rocket"):
        with pytest.raises(MismatchError):
            register(photo(side, side), photo(side, side, name))


def test_doubt_is_where_the_edit_shows_something_else_or_nothing():
    edit = EDIT.clone()
    edit[..., 100:260, 240:400] = cartoon(photo(160, 160))
    doubt = F.interpolate(register(PHOTO, edit[..., :560]).doubt, (420, 624))
    assert doubt[..., 140:220, 280:360].mean() > 0.7
    assert doubt[..., 570:].min() == 1
    assert doubt[..., 280:, 150:450].mean() < 0.15


def test_a_strip_of_three_rows_is_found():
    strip = photo(3, 900)
    assert register(strip, 1 - strip).doubt.mean() < 0.5
