"""None of these pictures was among those that the segmenter was trained on."""

import pytest
import skimage.data
import torch
from PIL import ImageDraw
from support import ROOT
from support.pictures import flat, painting, photo

from geodesic_style.imaging.files import from_pil, read_picture, to_pil
from geodesic_style.imaging.sizes import resize, size_of


def found(dino, picture, name):
    return resize(getattr(dino(picture).segments, name), size_of(picture), "bilinear")[0, 0]


@pytest.mark.parametrize(("side", "light"), [(448, 1), (200, 1), (300, 0.3)])
def test_a_face_is_found_mirrored_small_or_dark(dino, side, light):
    picture = flat([0.4, 0.5, 0.3], 512, 512)
    picture[..., -side:, :side] = light * photo(side, side).flip(3)
    faces = found(dino, picture, "faces")
    assert faces[512 - side + round(0.23 * side), round(0.56 * side)] > 0.8
    assert faces[512 - side // 3 :].max() < 0.1


def in_glasses_and_cap():
    return read_picture(ROOT / "tests/reference/grace_hopper.jpg"), (slice(90, 150), slice(95, 165))


def in_profile():
    """scikit-image's cameraman, in black and white: CC0, by Lav Varshney."""
    picture = torch.tensor(skimage.data.camera()).expand(1, 3, -1, -1) / 255
    return picture, (slice(130, 190), slice(205, 250))


@pytest.mark.parametrize("gamma", [1, 2, 3])
@pytest.mark.parametrize("person", [in_glasses_and_cap, in_profile])
def test_faces_are_found_in_glasses_and_in_profile(dino, person, gamma):
    """The gamma darkens their skin, which only approximates people with darker skin."""
    picture, face = person()
    faces = found(dino, picture**gamma, "faces")
    assert faces[face].max() == faces.max() > 0.5
    assert faces[-len(faces) // 4 :].max() < 0.1


def test_a_picture_with_no_face_has_none(dino):
    for picture in (photo(400, 600, "coffee"), photo(400, 600, "rocket"), painting("harvest")):
        assert dino(picture).segments.faces.max() < 0.1


def test_every_face_of_a_row_of_small_ones_is_found(dino):
    """Each face is 28 px high."""
    picture, lefts = photo(512, 512, "coffee").clone(), range(0, 350, 170)
    for left in lefts:
        picture[..., 20:148, left : left + 128] = photo(128, 128)
    faces = found(dino, picture, "faces")
    assert all(faces[49, left + 56] > 0.6 for left in lefts)


def test_people_have_skin_and_their_hair_pets_and_things_have_none(dino):
    skin = found(dino, photo(512, 512), "skin")
    assert skin[88:152, 200:248].min() > 0.9
    assert skin[25:50, 200:260].mean() < 0.1 and skin[256:].mean() < 0.05
    cat = dino(photo(300, 450, "cat")).segments
    assert cat.faces.max() > 0.9
    assert cat.skin.mean() < 0.005 and dino(photo(400, 600, "coffee")).segments.skin.max() < 0.01


def test_hair_is_found_on_a_head_and_not_on_things(dino):
    assert found(dino, photo(512, 512), "hair")[25:50, 200:260].mean() > 0.6
    assert found(dino, photo(400, 600, "coffee"), "hair").mean() < 0.02


def test_bold_lettering_is_found_on_a_busy_ground(dino):
    plain = photo(400, 600, "coffee")
    ImageDraw.Draw(sign := to_pil(plain)).text((20, 330), "OPEN 24", "white", font_size=48)
    lettering = found(dino, from_pil(sign), "lettering")
    assert lettering[345:372, 30:200].mean() > 0.6 and lettering[:300].max() < 0.1
    assert dino(plain).segments.lettering.max() < 0.1
