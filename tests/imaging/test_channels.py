import pytest
from support.painters import invert, pipeline
from support.pictures import photo

from geodesic_style.imaging.references import Reference
from geodesic_style.runtime.errors import InputError


@pytest.mark.parametrize("take", [pipeline(invert), Reference], ids=["picture", "painting"])
@pytest.mark.parametrize("picture", [photo() * 255, photo() * 2 - 1], ids=["0..255", "-1..1"])
def test_a_picture_on_another_scale_is_refused(take, picture):
    with pytest.raises(InputError, match=r"values in 0\.\.1"):
        take(picture)


def test_what_resizing_overshoots_is_painted():
    assert pipeline(invert)(photo() * 1.4 - 0.2).shape == photo().shape
