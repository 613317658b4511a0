import pytest
import torch
from support.pictures import band, correlation, difference, flat, photo

from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.filters import blur
from geodesic_style.pipeline.stages import Frame
from geodesic_style.runtime.seeds import stream
from geodesic_style.strokes import lay_ins
from geodesic_style.strokes.lay_ins.tessellation import tessellate
from geodesic_style.strokes.maps import stroke_maps

COFFEE = photo(256, 256, "coffee")
MEDIA = list(lay_ins.LAY_INS)


def lay_in(name, picture=COFFEE, seed=0):
    likeness = torch.full((1, 1, 32, 32), 0.5)
    frame = Frame(picture, picture, None, likeness, None, None, 0, Controls())
    return lay_ins.lay_in(name, picture, stroke_maps(frame, picture), seed)


@pytest.mark.parametrize("name", MEDIA)
def test_the_photos_grain_goes_and_its_shapes_stay(name):
    result = lay_in(name)
    assert correlation(band(result, 3, 12), band(COFFEE, 3, 12)) > 0.6
    assert correlation(band(result, 0, 1), band(COFFEE, 0, 1)) < 0.8
    assert result.equal(lay_in(name))


@pytest.mark.parametrize("name", MEDIA)
@pytest.mark.parametrize(
    "picture", [flat((0,) * 3, 8, 8), flat((1,) * 3, 8, 300)], ids=["black", "white"]
)
def test_a_blank_or_tiny_picture_stays_in_range(name, picture):
    result = lay_in(name, picture)
    assert result.shape == picture.shape and result.min() >= 0 and result.max() <= 1


@pytest.mark.parametrize("name", MEDIA)
def test_a_grey_photo_stays_grey(name):
    result = lay_in(name, COFFEE.mean(1, keepdim=True).expand(-1, 3, -1, -1))
    assert result.diff(dim=1).abs().max() < 0.01


def test_each_seed_lays_other_marks():
    for name in ("strokes", "dabs", "washes", "tiles", "panes", "lines", "smudges", "relief"):
        assert difference(lay_in(name), lay_in(name, seed=1)) > 0.003, name


def test_flat_shapes_are_flatter_and_a_relief_has_one_ink():
    def even(picture):
        return ((picture - blur(picture, 1)).abs().amax(1) < 0.004).float().mean()

    assert even(lay_in("flat")) > 1.5 * even(COFFEE)
    assert ((lay_in("relief").mean(1) - 0.5).abs() > 0.4).float().mean() > 0.85


def test_a_woodblock_has_cream_paper_and_no_loud_colour():
    red, _, blue = lay_in("woodblock", flat((0.97, 1, 1), 128, 128))[0].mean((1, 2))
    assert red > blue + 0.1
    green = lay_in("woodblock", flat((0, 1, 0), 128, 128))[0].mean((1, 2))
    assert green.max() - green.min() < 0.6


def test_charcoal_is_darker_and_softer_than_pencil():
    charcoal, pencil = (lay_in(name).mean(1, keepdim=True) for name in ("smudges", "lines"))
    assert charcoal.mean() < pencil.mean() - 0.08
    assert band(charcoal, 0.7, 2).std() < 0.8 * band(pencil, 0.7, 2).std()


def test_no_tile_crosses_an_edge():
    step = flat((0.1,) * 3) + 0.8 * (torch.arange(64) >= 29)
    cells = tessellate(step, 9, 0.13, stream(0, "tiles"))
    assert cells.colours[..., :27].max() < 0.5 < cells.colours[..., 31:].min()
    assert 40 < len(cells.shades.unique()) < 100
