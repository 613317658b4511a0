"""Series and seamless textures, by the real methods."""

import pytest
import torch
from support.painters import pipeline, scribble
from support.pictures import difference, noise, painting, photo

from geodesic_style.api import from_painting, from_text
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.filters import blur
from geodesic_style.runtime import memory

GRAIN = blur(noise(1, 3, 128, 144).repeat(1, 1, 3, 3), 1)[..., 128:256, 144:288]
TEXTURE = 0.5 + 1.2 * (GRAIN - 0.5)  # so fine that one row is like the next


def step_across_the_wrap(picture):
    steps = [(picture.roll(1, axis) - picture).abs().mean((0, 1, 5 - axis)) for axis in (2, 3)]
    return max(float(each[0] / each[1:].mean()) for each in steps)


def test_crops_of_one_photo_agree_where_they_overlap(scin, vgg):
    whole = photo(128, 224)
    crops = torch.cat([whole[..., :128], whole[..., 96:]])

    def disagreement(frames):
        controls = Controls(stroke_size=4, frames=frames)
        left, right = from_painting(painting(), model=scin, vgg=vgg, controls=controls)(crops)
        return difference(blur(left[None, ..., 96:], 4), blur(right[None, ..., :32], 4))

    assert disagreement("series") < disagreement("independent") / 3


def test_night_stays_darker_than_noon(scin, vgg):
    controls = Controls(stroke_size=4, frames="series")
    paint = from_painting(painting(), model=scin, vgg=vgg, controls=controls)
    noon, night = paint(torch.cat([photo(), 0.3 * photo()])).mean((1, 2, 3))
    assert night < noon - 0.1


@pytest.mark.parametrize("method", ["forward", "refined", "words"])
def test_a_texture_still_tiles(method, clip, vgg, monkeypatch):
    monkeypatch.setattr(memory, "TILES", [128])
    shared = {"vgg": vgg, "controls": Controls(stroke_size=4, seamless=True)}
    paint = (
        from_text("Mosaic", steps=3, fast=True, working_size=128, clip=clip, **shared)
        if method == "words"
        else from_painting(painting(), refine=method == "refined", effort=0.15, **shared)
    )
    assert step_across_the_wrap(paint(TEXTURE)) < 1.3


def test_strokes_are_as_strong_at_the_wrap_as_elsewhere_and_nothing_moves():
    result = pipeline(scribble, seamless=True)(TEXTURE).roll(2, 3)
    assert 0.9 < result[..., :4].std() / result[..., 20:-20].std() < 1.1
    unchanged = pipeline(lambda frame, *_: frame.picture, seamless=True)(TEXTURE)
    torch.testing.assert_close(unchanged, TEXTURE)
