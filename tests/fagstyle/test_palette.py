import pytest
from support.pictures import difference, photo

from geodesic_style.backbones.clip import MODELS, load_clip
from geodesic_style.fagstyle.prompt_grade import grade_for
from geodesic_style.imaging.colour.spaces import split

pytestmark = pytest.mark.models
WARM = photo(name="coffee")


@pytest.fixture(scope="module", params=MODELS)
def graded(request):
    clip = load_clip(request.param)
    return lambda prompt, picture=WARM: grade_for(clip, prompt, picture)(picture)


@pytest.mark.parametrize("prompt", ["a pencil sketch", "a charcoal drawing"])
def test_monochrome_styles_lose_the_colour(graded, prompt):
    assert split(graded(prompt))[1].abs().mean() < 0.25 * split(WARM)[1].abs().mean()


@pytest.mark.parametrize(("prompt", "channel"), [("Picasso blue period", 2), ("green ink", 1)])
def test_a_named_colour_replaces_the_photos(graded, prompt, channel):
    assert graded(prompt).mean((0, 2, 3)).argmax() == channel


def test_the_default_model_knows_what_is_blue(clip):
    """ViT-B-16 does not: under it the cat's channels stay within 0.02 for Starry Night."""
    cat = photo(name="cat")
    for picture in (WARM, cat):
        red, green, blue = grade_for(clip, "Starry Night by Van Gogh", picture)(picture).mean(
            (0, 2, 3)
        )
        assert blue > green > red
    assert grade_for(clip, "a blueprint", cat)(cat).mean((0, 2, 3)).argmax() == 2


def test_a_style_with_no_palette_keeps_the_photos(graded):
    assert difference(graded("Cubism"), WARM) < 0.04
