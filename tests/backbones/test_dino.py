import pytest
import skimage.data
import timm
import torch
import torch.nn.functional as F
from support import ROOT
from support.golden import in_float32
from support.pictures import flat, painting, photo

from geodesic_style.backbones.dino import DinoFeatures
from geodesic_style.backbones.vgg import DEVIATION, MEAN
from geodesic_style.imaging.colour.spaces import normalise
from geodesic_style.imaging.files import read_picture
from geodesic_style.imaging.sizes import resize, size_of


def test_the_features_are_timms(dino):
    theirs = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True).eval()
    theirs.load_state_dict(dino.net.state_dict())
    picture = photo(140, 196)
    expected = theirs.forward_features(normalise(picture, MEAN, DEVIATION))[0, 1:]
    with in_float32():
        ours = dino.features(picture, (10, 14))[0].flatten(1).T
    assert F.cosine_similarity(ours, expected).min() > 0.99


@pytest.mark.parametrize(("side", "light"), [(448, 1), (200, 1), (300, 0.3)])
def test_a_face_is_found_mirrored_small_or_dark(dino, side, light):
    picture = flat([0.4, 0.5, 0.3], 512, 512)
    picture[..., -side:, :side] = light * photo(side, side).flip(3)
    faces = resize(dino(picture).faces, (512, 512), "bilinear")[0, 0]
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
def test_faces_of_other_people_than_the_template_are_found(dino, person, gamma):
    """The gamma darkens their skin, which only approximates people with darker skin."""
    picture, face = person()
    faces = resize(dino(picture**gamma).faces, size_of(picture), "bilinear")[0, 0]
    assert faces[face].max() == faces.max() > 0.5
    assert faces[-len(faces) // 4 :].max() < 0.1


def test_a_face_grows_over_its_brow_and_not_over_a_backdrop_at_its_edge():
    picture, found = flat([0.7, 0.7, 0.75], 8, 8), torch.zeros(1, 1, 8, 8)
    picture[..., 1:7, 2:6], found[..., 3:7, 2:7] = flat([0.5, 0.3, 0.2], 6, 4), 1
    faces = DinoFeatures(torch.ones(1, 1, 8, 8), found, found).grow_faces(picture).faces
    assert faces[..., 1:3, 2:6].min() == 1
    assert faces[..., :2].max() < 0.01


def test_a_picture_with_no_face_has_none(dino):
    for picture in (photo(400, 600, "coffee"), photo(400, 600, "rocket"), painting("harvest")):
        assert dino(picture).faces.max() < 0.1
