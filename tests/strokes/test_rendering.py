"""The stroke stage alone, with a photo as its draft, and then after SCIN."""

import pytest
import torch
from PIL import Image, ImageDraw
from support.pictures import (
    band,
    correlation,
    difference,
    flat,
    flicker,
    left_half,
    line_drawing,
    painting,
    pan,
    photo,
)

import geodesic_style as gs
from geodesic_style.imaging.files import from_pil
from geodesic_style.imaging.filters import blur
from geodesic_style.scin_transfer.stylize import stylizer
from geodesic_style.strokes import canvas, method
from geodesic_style.strokes.abstraction import outlines
from geodesic_style.strokes.method import stroke_renderer

STYLE = [gs.Reference(painting())]
COFFEE = photo(512, 512, "coffee")
SMALL = photo(128, 128, "coffee")


def strokes(picture, style=STYLE, amount=1, seed=0, **controls):
    return stroke_renderer(style, amount, gs.Controls(**controls), seed)(picture)


def test_the_photos_grain_goes_and_its_shapes_stay():
    painted = strokes(COFFEE)
    assert correlation(band(painted, 0, 1), band(COFFEE, 0, 1)) < 0.6
    assert correlation(band(painted, 1.5, 6), band(COFFEE, 1.5, 6)) > 0.85
    assert difference(blur(painted, 8), blur(COFFEE, 8)) < 0.05


@pytest.mark.parametrize("ink", [30, 105])
def test_thin_lines_and_lettering_stay_even_if_faint(ink):
    image = Image.new("RGB", (512, 512), (150, 150, 150))
    draw = ImageDraw.Draw(image)
    draw.line([(20, 100), (490, 100)], (ink,) * 3)
    draw.text((40, 300), "Bakery open daily", (ink,) * 3, font_size=24)
    sign = from_pil(image)
    painted = strokes(sign)
    across = painted[0, :, 96:105, 30:480].mean(0)
    assert (across.argmin(0) == 4).float().mean() > 0.98
    words = ..., slice(300, 330), slice(40, 230)
    assert correlation(band(painted, 0.7, 6)[words], band(sign, 0.7, 6)[words]) > 0.8


def test_under_a_smooth_painting_what_the_draft_melted_comes_back_unless_likeness_is_low():
    def likeness_to_photo(level):
        style, controls = [gs.Reference(blur(painting(), 6))], gs.Controls(likeness=level)
        painted = stroke_renderer(style, 1, controls)(blur(COFFEE, 8), originals=COFFEE)
        return correlation(band(painted, 1, 3), band(COFFEE, 1, 3))

    assert likeness_to_photo(0.5) > 0.7 > likeness_to_photo(0.1)


def test_strokes_run_along_the_photos_edges():
    stripes = flat((0.4, 0.4, 0.4), 512, 512) + 0.2 * (torch.arange(512) // 64 % 2)
    marks = (strokes(stripes) - stripes)[..., 66:78]
    assert marks.diff(dim=3).abs().mean() > 1.3 * marks.diff(dim=2).abs().mean()


def test_a_plain_picture_takes_far_fewer_strokes(monkeypatch):
    counts, draw = [], canvas.Canvas.draw
    monkeypatch.setattr(
        canvas.Canvas, "draw", lambda *args: (counts.append(len(args[3])), draw(*args))
    )
    strokes(flat((0.5, 0.5, 0.5), 512, 512))
    plain = sum(counts)
    strokes(photo(512, 512))
    assert sum(counts) - plain > 3 * plain


def test_a_seed_repeats_and_another_differs():
    first, again, other = (strokes(SMALL, seed=seed, stroke_size=4) for seed in (1, 1, 2))
    assert first.equal(again) and difference(first, other) > 0.01


def test_likeness_brings_the_strokes_nearer_to_the_draft():
    low, usual, high = (
        difference(strokes(SMALL, likeness=x, stroke_size=4), SMALL) for x in (0, 0.5, 1)
    )
    assert low > usual > high


def test_each_region_has_its_own_brush_and_a_mask_keeps_its_pixels():
    smooth, plain = (
        gs.Reference(flat((0.5,) * 3), region=left_half(8, 8)),
        flat((0.4,) * 3, 128, 128),
    )
    painted = strokes(plain, [smooth, *STYLE], stroke_size=4, mask=left_half(128, 128).T)
    assert difference(painted[..., :56], plain[..., :56]) < 1e-6
    assert painted[..., 64:, :].equal(plain[..., 64:, :])
    assert difference(painted[..., :64, 64:], plain[..., :64, 64:]) > 0.02


def test_a_drawing_gives_outlines_and_a_smooth_painting_none():
    square = flat((0.8,) * 3, 128, 128)
    square[..., 32:96, 32:96], square[..., :16, :16] = 0.6, 0
    drawn, smooth = (
        strokes(square, [gs.Reference(art, scale=0.25)], stroke_size=4)[0, :, 40:88, 28:38].mean(0)
        for art in (line_drawing(), blur(painting(), 6))
    )
    assert drawn.amin(1).max() < 0.5 and smooth.min() > 0.55


def test_a_clips_strokes_move_with_its_picture(monkeypatch):
    clip = pan(photo(128, 128 + 18, "coffee"), 7)

    def shimmer():
        return flicker(strokes(clip, stroke_size=2, frames="sequence", key_every=6))

    carried = shimmer()
    monkeypatch.setattr(method, "CARRIED", 0)
    assert carried < 0.9 * shimmer()
    assert carried < flicker(clip)


def test_working_in_batches_changes_nothing(monkeypatch):
    whole = strokes(SMALL, stroke_size=4)
    monkeypatch.setattr(canvas, "CACHED", 3000)
    assert difference(strokes(SMALL, stroke_size=4), whole) < 1e-5


def test_brushwork_goes_from_scins_own_picture_to_full_strokes(studio, vgg):
    controls = gs.Controls(stroke_size=4)
    none, half, full = (
        gs.from_painting(STYLE, brushwork=x, controls=controls)(SMALL) for x in (0, 0.5, 1)
    )
    assert none.equal(stylizer(STYLE, studio, vgg, 1, controls)(SMALL))
    assert difference(full, none) > 1.5 * difference(half, none) > 0.01


def test_a_face_is_closer_to_the_photo_and_more_even_in_colour_than_scins(dino):
    person = photo(512, 512)[..., :256, 100:356]
    controls = gs.Controls(stroke_size=2)
    style = gs.Reference(painting(), scale=0.5)
    before, after = (
        gs.from_painting(style, model="starter", brushwork=x, controls=controls)(person)
        for x in (0, 1)
    )
    face = ..., slice(85, 165), slice(90, 160)

    def stains(picture):
        change = blur(picture - person, 2)[face]
        return float((change - change.mean(1, keepdim=True)).std((2, 3)).mean())

    likeness = [
        correlation(band(x, 1.5, 6)[face], band(person, 1.5, 6)[face]) for x in (before, after)
    ]
    assert likeness[1] > max(0.93, likeness[0])
    assert stains(after) < 0.7 * stains(before)


def test_skin_stays_warm_under_a_blue_painting(dino):
    person, face = photo(512, 512), (0, slice(None), slice(100, 150), slice(200, 250))
    night = gs.from_painting(painting("terrace") * torch.tensor([0.8, 0.9, 1])[:, None, None])
    red, green, blue = night(person)[face].mean((1, 2))
    assert red > green > blue + 0.05


def test_a_draft_is_painted_smaller_only_under_strokes_that_cover_it(studio):
    def side(style, **settings):
        seen = []
        with studio.register_forward_pre_hook(lambda _, given: seen.append(given[0].shape[3])):
            gs.from_painting(style, model=studio, **settings)(COFFEE)
        return max(seen)

    assert side(painting(), brushwork=0) == side(blur(painting(), 4)) == 512
    assert side(painting()) == 320


def test_the_paintings_grain_shows_on_outlines_too():
    weave = 0.03 * (torch.arange(512) % 2 - 0.5)
    smooth, step = blur(photo(512, 512, "van-gogh-harvest"), 3), flat((0.3,) * 3, 512, 512).clone()
    step[..., 256:, :] = 0.7
    plain, woven = (strokes(step, [gs.Reference(x.clamp(0, 1))]) for x in (smooth, smooth + weave))
    edge = ..., slice(254, 258), slice(None)
    assert woven[edge].diff().abs().mean() > 3 * plain[edge].diff().abs().mean()


@pytest.mark.parametrize("drawn", [False, True])
def test_dark_hair_on_a_darker_ground_stays_dark(dino, drawn):
    light = torch.full((1, 1, 512, 512), 0.12)
    light[..., 15:110, 150:300], light[..., 75:180, 180:272] = 0.4, 1
    person, art = photo(512, 512) * blur(light, 4), painting("harvest")
    if drawn:
        art = 1 - outlines(blur(photo(512, 512, "coffee"), 1)).expand(1, 3, -1, -1)
    kept, lost = (
        gs.from_painting(art, controls=gs.Controls(faces=x))(person)[..., 30:65, 190:260].mean()
        for x in (True, False)
    )
    assert kept < 0.75 * lost
