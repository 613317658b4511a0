"""What is measured from a painting."""

import pytest
import torch
from support.pictures import difference, flat, line_drawing, noise, painting, photo, wash

from geodesic_style.imaging.filters import blur
from geodesic_style.imaging.orientation import sample
from geodesic_style.imaging.references import Reference
from geodesic_style.imaging.sizes import resize
from geodesic_style.strokes.brush import measure_brush, mixed_brush

WASH = wash()


def marks(rows, columns):
    """A painting of marks, of which so many fit down it and across it."""
    return 0.4 + 0.2 * resize(noise(1, 1, rows, columns), (512, 512)) + WASH - WASH.mean(1)


def mosaic():
    grout = (torch.arange(512) % 9 < 2).float()
    return WASH * (1 - 0.9 * torch.maximum(grout, grout[:, None]))


@pytest.mark.parametrize("name", ["church", "harvest", "road", "terrace"])
def test_van_gogh_gets_strokes(name):
    assert measure_brush(painting(name)).amount == 1


@pytest.mark.parametrize(
    "picture",
    [
        blur(painting(), 6),
        flat((0.2, 0.4, 0.6)),
        line_drawing(),
        mosaic(),
        marks(128, 128).mean(1, keepdim=True),
        photo(1, 1),
    ],
    ids=["smooth", "plain", "line drawing", "mosaic", "one ink", "one pixel"],
)
def test_what_shows_no_brush_gets_no_strokes(picture):
    assert measure_brush(picture).amount == 0


def test_the_brush_has_the_width_length_and_direction_of_the_marks():
    fine, broad, streaks = (measure_brush(marks(*x)) for x in ((256, 256), (64, 64), (128, 8)))
    assert broad.radius > 1.3 * fine.radius
    assert streaks.length > 2 * fine.length
    assert streaks.tangents.real.abs().mean() > 0.95


def test_no_stroke_is_cut_from_a_signature():
    signed = marks(128, 128).clone()
    signed[..., 400:440, 300:460] *= torch.arange(160) % 8 > 2
    assert len(sites := measure_brush(signed).sites) > 500
    assert not (((sites.real - 380).abs() < 85) & ((sites.imag - 420).abs() < 25)).any()


def test_no_stroke_is_cut_from_what_is_transparent():
    alpha = (torch.arange(512) < 200).float().expand(1, 1, 512, -1)
    assert measure_brush(torch.cat([marks(128, 128), alpha], dim=1)).sites.real.max() < 200


def test_a_mix_has_the_sites_of_each_painting_by_weight():
    pictures = {0.2: painting("church"), 0.6: painting("road"), 0.19: line_drawing()}
    style = [Reference(picture, weight) for weight, picture in pictures.items()]
    (church, road, _), mix = (measure_brush(x.pictures) for x in style), mixed_brush(style, 0)
    second = (mix.sites.real - church.size[1] - road.size[1] / 2).abs() < road.size[1] / 2
    assert float(second.float().mean()) == pytest.approx(0.6, abs=0.01)
    assert mix.amount == pytest.approx(0.8)
    own = sample(road.marks, road.sites[: second.sum()], road.size)
    assert difference(sample(mix.marks, mix.sites[second], mix.size), own) < 1e-4
