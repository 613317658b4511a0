import pytest
from support.pictures import difference, photo

from geodesic_style.backbones.clip import MODELS, load_clip
from geodesic_style.fagstyle.palette import grade_for
from geodesic_style.imaging.colour import split

WARM = photo(name="coffee")


@pytest.fixture(scope="module", params=MODELS)
def graded(request):
    clip = load_clip(request.param)
    return lambda prompt, picture=WARM: grade_for(clip, prompt, picture)(picture)


@pytest.mark.parametrize("prompt", ["a pencil sketch", "a charcoal drawing"])
def test_monochrome_styles_lose_the_colour(graded, prompt):
    assert split(graded(prompt))[1].abs().mean() < 0.25 * split(WARM)[1].abs().mean()


@pytest.mark.parametrize("prompt", ["Starry Night by Van Gogh", "a blueprint"])
def test_blue_styles_turn_a_brown_photo_blue(graded, prompt):
    red, green, blue = graded(prompt, photo(name="cat")).mean((0, 2, 3))
    assert blue > max(red, green)


def test_a_style_with_no_palette_keeps_the_photos(graded):
    assert difference(graded("Cubism"), WARM) < 0.04
