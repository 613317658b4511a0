from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from support.painters import pipeline
from support.pictures import difference, noise, photo

import geodesic_style as gs
from geodesic_style.imaging.filters import blur

PHOTO = photo(256, 256)
MASK = torch.zeros(256, 256)
MASK[40:108, 80:148] = 1
INSIDE = ..., slice(50, 98), slice(90, 138)


def painter(seed, seen=None):
    """Like the real ones, it stretches the tones of whatever it is given."""

    def paint(frame, *_):
        picture = frame.picture
        if seen is not None:
            seen.append((picture.shape[2:], frame.controls.stroke_size))
        marks = blur(noise(*picture.shape, seed=seed), 0.9) - 0.5
        return 0.5 + 0.15 * (picture - picture.mean()) / picture.std() + 0.5 * marks

    return paint


APPROVED = pipeline(painter(0))(PHOTO)


def test_one_place_gets_other_marks_in_the_same_colours_and_the_rest_stays():
    result = pipeline(painter(1), onto=APPROVED, mask=MASK)(PHOTO)
    assert result[..., MASK == 0].equal(APPROVED[..., MASK == 0])
    assert difference(result[INSIDE], APPROVED[INSIDE]) > 0.03
    assert (blur(result, 4) - blur(APPROVED, 4)).abs().max() < 0.06
    assert difference(result[..., 40, 80:148], APPROVED[..., 40, 80:148]) < 0.02


def test_only_the_place_is_painted_with_strokes_of_the_same_size():
    pipeline(painter(1, seen := []), onto=APPROVED, mask=MASK)(PHOTO)
    ((size, strokes),) = seen
    assert size.numel() < 0.12 * MASK.numel()
    assert size.numel() ** 0.5 * strokes == pytest.approx(256)


@pytest.mark.parametrize("place", [(0, 0), (255, 100), (slice(None), slice(None))], ids=str)
def test_any_place_can_be_repaired(place):
    mask = torch.zeros(256, 256)
    mask[place] = 1
    changed = (pipeline(painter(1), onto=APPROVED, mask=mask)(PHOTO) != APPROVED).any(1)[0]
    assert changed.equal(mask > 0)


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"onto": APPROVED}, "needs a mask"),
        ({"onto": APPROVED[..., 1:], "mask": MASK}, "255x256"),
        ({"onto": APPROVED, "mask": MASK, "frames": "sequence"}, "single pictures"),
    ],
)
def test_what_cannot_be_repaired_is_refused(controls, cause):
    with pytest.raises(gs.StyleError, match=cause):
        pipeline(painter(1), **controls)(PHOTO)


def test_a_file_keeps_its_exact_values_and_is_never_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    deep = (APPROVED[0].movedim(0, 2).numpy() * 65535).astype(np.uint16)
    tifffile.imwrite("approved.tif", deep, photometric="rgb")
    gs.write_picture(PHOTO, "photo.jpg")
    gs.write_picture(MASK[None, None], "mask.png")
    options = {"onto": "approved.tif", "mask": "mask.png"}
    gs.paint_files(pipeline(painter(1)), "photo.jpg", "new.tif", **options)
    same = (tifffile.imread("new.tif") == deep).all(2)
    assert same[MASK == 0].all() and not same[INSIDE].any()
    with pytest.raises(gs.StyleError, match="is an input"):
        gs.paint_files(
            pipeline(painter(1)), "photo.jpg", Path("approved.tif"), existing="overwrite", **options
        )


def test_a_repair_has_the_approved_results_transparency():
    alpha = noise(1, 1, 256, 256)
    result = pipeline(painter(1), onto=torch.cat([APPROVED, alpha], dim=1), mask=MASK)(PHOTO)
    assert result[:, 3:].equal(alpha)
