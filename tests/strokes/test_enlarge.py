"""Pictures above the first scale. A stand-in for SCIN leaves the photo as the draft."""

import pytest
import torch
from PIL import Image, ImageDraw
from support.painters import layer
from support.pictures import band, correlation, difference, flat, left_half, noise, painting, photo

import geodesic_style as gs
from geodesic_style.imaging.files import from_pil
from geodesic_style.imaging.filters import blur
from geodesic_style.imaging.sizes import resize
from geodesic_style.pipeline.core import Pipeline
from geodesic_style.pipeline.stages import Stage
from geodesic_style.runtime import memory
from geodesic_style.strokes.enlarge import enlarged

STYLE, SMOOTH = [gs.Reference(painting())], [gs.Reference(flat((0.5, 0.5, 0.5)))]
GRAIN = 0.1 * (noise(1, 1, 400, 520) - 0.5)
GRAINY = 0.1 + 0.8 * photo(400, 520, "coffee") + GRAIN


def enlarge(picture, style=STYLE, strength=1, first=lambda frame, *_: frame.picture, **controls):
    paint = Pipeline([Stage([layer(first)])], gs.Controls(stroke_size=4, **controls))
    return enlarged(paint, style, lambda *_: strength)(picture)


@pytest.mark.parametrize(("size", "seen"), [((400, 520), (112, 146)), ((160, 200), (160, 200))])
def test_only_a_large_picture_is_reduced_for_the_first_stages(size, seen):
    frames, picture = [], photo(*size)
    result = enlarge(picture, first=lambda frame, *_: frames.append(frame) or frame.picture)
    assert frames[0].picture.shape[2:] == frames[0].original.shape[2:] == seen
    assert result.shape == picture.shape and result.equal(picture) == (size == seen)


def test_the_photos_grain_does_not_show_through_and_its_shapes_stay():
    result = enlarge(GRAINY)
    assert correlation(band(result, 0, 1), band(GRAIN, 0, 1)) < 0.1
    assert correlation(band(result, 3, 12), band(GRAINY, 3, 12)) > 0.93
    plain = resize(resize(GRAINY, (112, 146)), (400, 520))
    assert band(result, 0, 1).abs().median() > 3 * band(plain, 0, 1).abs().median()


def test_lettering_too_small_for_the_first_scale_stays_legible():
    image = Image.new("RGB", (512, 512), (190, 180, 160))
    ImageDraw.Draw(image).text((40, 300), "Bakery open daily", (30,) * 3, font_size=30)
    sign, words = from_pil(image), (..., slice(300, 336), slice(40, 280))
    result = enlarge(sign, first=lambda frame, *_: blur(frame.picture, 0.5))
    assert correlation(band(result, 0.7, 6)[words], band(sign, 0.7, 6)[words]) > 0.8


def test_a_weak_picture_keeps_the_photos_detail():
    weak, half, full = (difference(enlarge(GRAINY, strength=x), GRAINY) for x in (0.01, 0.5, 1))
    assert weak < 0.002 and half == pytest.approx(full / 2, rel=0.1)


def test_an_edge_that_the_photo_lacks_comes_out_sharp_in_place_and_with_no_halo():
    def disc(side):
        y, x = torch.meshgrid(*[(torch.arange(side) + 0.5) / side - 0.5] * 2, indexing="ij")
        return 0.2 + 0.6 * (side * (torch.hypot(x, y) - 0.3) + 0.5).clamp(0, 1).expand(1, 3, -1, -1)

    def soft(picture):
        return ((picture - 0.5).abs() < 0.2).sum()

    result = enlarge(flat((0.5,) * 3, 640, 640), SMOOTH, first=lambda *_: disc(128))
    assert soft(result) < 0.6 * soft(resize(disc(128), (640, 640)))
    assert ((result > 0.5) != (disc(640) > 0.5)).float().mean() < 0.002
    assert (result - 0.5).abs().max() < 0.35


def test_tiles_lay_the_same_strokes_as_the_whole_picture(monkeypatch):
    whole = enlarge(GRAINY)
    monkeypatch.setattr(memory, "TILES", [384])
    error = (enlarge(GRAINY) - whole).abs()
    assert 0 < max(error.mean((0, 1, 2)).max(), error.mean((0, 1, 3)).max()) < 1 / 255


def test_marks_do_not_repeat():
    marks = band(enlarge(flat((0.4, 0.4, 0.3), 512, 512)), 0, 2)[0]
    likeness = torch.fft.irfft2(torch.fft.rfft2(marks).abs().square())
    assert likeness.roll((8, 8), (0, 1))[17:, 17:].max() < 0.1 * likeness[0, 0]


def test_each_region_is_enlarged_with_its_own_marks_and_a_mask_keeps_its_pixels():
    style = [gs.Reference(SMOOTH[0].pictures, region=left_half(400, 520)), *STYLE]
    result = enlarge(flat((0.4, 0.4, 0.3), 400, 520), style, mask=left_half(400, 400).T)
    marks = (result - blur(result, 2)).abs()
    assert marks[..., :190, :250].max() < 1e-4 < 0.005 < marks[..., :190, 270:].mean()
    assert result[..., 200:, :].equal(flat((0.4, 0.4, 0.3), 200, 520))


@pytest.mark.parametrize(("brushwork", "scales"), [(1, 1), (0, 3)])
def test_scin_paints_the_finer_scales_only_without_strokes(scin, vgg, brushwork, scales):
    passes, controls = [], gs.Controls(stroke_size=4)
    paint = gs.from_painting(STYLE, brushwork=brushwork, controls=controls, model=scin, vgg=vgg)
    with scin.register_forward_hook(lambda *_: passes.append(1)):
        assert paint(GRAINY).shape == GRAINY.shape
    assert len(passes) == scales
