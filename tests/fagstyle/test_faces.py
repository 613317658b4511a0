import torch
from support.losses import REDDER
from support.pictures import left_half, photo

from geodesic_style.fagstyle.faces import face_map
from geodesic_style.fagstyle.restyle import restyler
from geodesic_style.fagstyle.sampling import Sampling


def test_a_face_is_found_and_the_rest_is_left(clip):
    faces = face_map(clip, photo(512, 512, "astronaut"))[0, 0]
    assert faces[90:160, 190:260].mean() > 0.7
    assert faces[320:].mean() < 0.1


def test_delicate_places_change_less(prior):
    paint = restyler(REDDER, prior, Sampling(steps=3, working_size=64))
    paint.likeness = lambda photo: 0.5 * left_half(64, 64)[None, None]
    grey = torch.full((1, 3, 64, 64), 0.5)
    change = (paint(grey) - grey).abs()
    assert 0 < change[..., :24].mean() < 0.75 * change[..., 40:].mean()
