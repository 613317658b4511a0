import numpy as np
import pytest
import tifffile
import torch
from support.pictures import band, cartoon, correlation, difference, left_half, moved, photo

import geodesic_style as gs
from geodesic_style.cli import main
from geodesic_style.imaging.colour.spaces import split
from geodesic_style.imaging.filters import blur
from geodesic_style.imaging.sizes import resize

pytestmark = pytest.mark.usefixtures("dino")
PHOTO = photo(192, 192)
TRUTH = cartoon(PHOTO)
WIDER = moved(TRUTH, (1.06, 1.08), (0.03, -0.04), size=(220, 220))  # it shows all of the photo


def fitted(edit=WIDER, picture=PHOTO, **controls):
    return gs.from_edit(edit, controls=gs.Controls(**controls))(picture)


def test_a_moved_edit_lines_up_and_keeps_its_colours():
    assert difference(fitted(), TRUTH) < 0.025 < 0.1 < difference(resize(WIDER, (192, 192)), TRUTH)


def test_what_was_cropped_away_is_painted_in_its_manner():
    result = fitted(TRUTH[..., :140])
    assert difference(result[..., :120], TRUTH[..., :120]) < 0.02
    assert difference(result[..., 145:], TRUTH[..., 145:]) < 0.07
    assert difference(result[..., 145:], PHOTO[..., 145:]) > 0.15


def test_a_print_is_sharper_than_the_edit_enlarged_and_shows_no_grain_of_the_photo():
    grain = 0.03 * torch.randn(1, 1, 576, 576, generator=torch.Generator().manual_seed(0))
    result = fitted(TRUTH, (photo(576, 576) + grain).clamp(0, 1))
    plain = resize(TRUTH, (576, 576)).clamp(0, 1)
    assert correlation(band(result, 3, 12), band(plain, 3, 12)) > 0.95
    assert band(result, 0, 1).std() > 1.2 * band(plain, 0, 1).std()
    assert correlation(band(result, 0, 1), band(grain, 0, 1)) < 0.25


def test_masks_colours_and_likeness_bring_the_photo_back():
    assert fitted(mask=left_half(192, 192))[..., 96:].equal(PHOTO[..., 96:])
    assert difference(split(fitted(keep_colours=1))[1], split(PHOTO)[1]) < 0.005
    usual, close = (
        correlation(band(x, 1, 3), band(PHOTO, 1, 3)) for x in (fitted(), fitted(likeness=1))
    )
    assert close > usual + 0.05
    assert gs.from_edit(WIDER, strength=0)(PHOTO).equal(PHOTO)


def test_the_command_delivers_the_photos_kind_of_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    deep = (PHOTO[0].movedim(0, 2).numpy() * 65535).astype(np.uint16)
    tifffile.imwrite("photo.tif", deep, photometric="rgb", resolution=(300, 300))
    gs.write_picture(WIDER, "edit.png")
    gs.write_picture(photo(192, 192, "cat"), "cat.png")
    assert main(["fit", "photo.tif", "edit.png", "-o", "print.tif"]) == 0
    assert tifffile.imread("print.tif").dtype == np.uint16
    assert difference(blur(gs.read_picture("print.tif"), 1), blur(TRUTH, 1)) < 0.02
    for arguments, cause in (
        (["cat.png", "-o", "no.tif"], "does not show the photo"),
        (["-o", "no.tif"], "either the EDIT"),
        (["edit.png", "-o", "edit.png", "--overwrite"], "is an input"),
    ):
        assert main(["fit", "photo.tif", *arguments]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "no.tif").exists()


def test_a_fit_is_no_look_and_no_series(tmp_path):
    with pytest.raises(gs.StyleError, match="learn that pair"):
        gs.save_look(gs.from_edit(WIDER), tmp_path / "a.look")
    with pytest.raises(gs.StyleError, match="its own photo"):
        fitted(frames="series")
