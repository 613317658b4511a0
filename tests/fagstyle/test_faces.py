from dataclasses import replace

import torch
from support.losses import REDDER, Formula
from support.pictures import photo

from geodesic_style.fagstyle.faces import face_map
from geodesic_style.fagstyle.restyle import restyle
from geodesic_style.fagstyle.sampling import Sampling


def test_a_face_is_found_and_the_rest_is_left(clip):
    faces = face_map(clip, photo(512, 512, "astronaut"))[0, 0]
    assert faces[90:160, 190:260].mean() > 0.7
    assert faces[320:].mean() < 0.1


def test_delicate_places_change_less(prior):
    class CarefulOnTheLeft(Formula):
        def delicate(self, source):
            return (torch.arange(64) < 32).float().expand(1, 1, 64, 64)

    careful = replace(REDDER, losses=(CarefulOnTheLeft("redder", REDDER.losses[0].formula),))
    grey = torch.full((1, 3, 64, 64), 0.5)
    change = (
        restyle(grey, careful, prior, Sampling(steps=3, working_size=64)).pictures - grey
    ).abs()
    assert 0 < change[..., :24].mean() < 0.75 * change[..., 40:].mean()
