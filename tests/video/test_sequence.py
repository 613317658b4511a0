"""Keys, carrying and light, with painters that need no model."""

import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from support.painters import brush, invert, pipeline, scribble
from support.pictures import difference, flat, flicker, left_half, moved, pan, photo

from geodesic_style.imaging.files import from_pil, to_pil
from geodesic_style.imaging.filters import blur
from geodesic_style.pipeline.core import paint_frames
from geodesic_style.runtime.errors import InputError
from geodesic_style.runtime.lazy import Lazy

SCENE = photo(96, 150)
PAN = pan(SCENE, 12, 2, 0)


def painted(clip, painter=brush, **controls):
    return pipeline(painter, frames="sequence", **controls)(clip)


def keys_of(clip, **controls):
    keys = []
    painted(clip, lambda frame, *_: keys.append(frame.index) or frame.picture, **controls)
    return keys


def filmed(shift, zoom, count=60):
    views = [
        [[0.7 / zoom**i, 0, shift * (i - 30) / 70], [0, 0.7 / zoom**i, 0]] for i in range(count)
    ]
    grid = F.affine_grid(torch.tensor(views), [count, 3, 96, 96], align_corners=False)
    scene = photo(140, 140).expand(count, -1, -1, -1)
    return F.grid_sample(scene, grid, "bicubic", align_corners=False).clamp(0, 1)


def fine_contrast(clip):
    return (clip - blur(clip, 1.5)).square().mean((1, 2, 3)).sqrt()


@pytest.mark.parametrize(("shift", "zoom"), [(0.37, 1), (0, 1.006)], ids=["pan", "zoom"])
def test_strokes_last_and_no_key_pulses(shift, zoom):
    clip = filmed(shift, zoom)
    result = painted(clip)
    assert (fine_contrast(result) / fine_contrast(pipeline(brush)(clip))).min() > 0.92
    changes = result.diff(dim=0).abs().mean((1, 2, 3))
    assert changes.max() < 1.3 * changes.median()


def test_paint_follows_the_motion():
    clip = pan(photo(128, 140), 5)
    assert flicker(painted(clip, scribble)) < 0.3 * flicker(pipeline(scribble)(clip))


def test_keys_come_with_motion_at_cuts_or_as_asked():
    assert keys_of(SCENE.expand(20, -1, -1, -1)) == [0, 19]
    assert len(keys_of(pan(photo(96, 250), 20, 8))) > 3
    assert keys_of(torch.cat([PAN[:4], pan(photo(96, 134, "cat"), 4, 2)])) == [0, 3, 4, 7]
    assert keys_of(PAN, key_every=5) == [0, 5, 10, 11]


def test_a_cut_starts_afresh():
    clip = torch.cat([photo(name="cat"), photo(name="rocket")])
    torch.testing.assert_close(painted(clip, scribble), pipeline(scribble)(clip))


def test_a_later_call_goes_on_from_the_last():
    clip, seeds = pan(photo(128, 140), 3), iter(range(3))
    anew = pipeline(lambda f, *_: scribble(f).roll(next(seeds) * 9, 2), frames="sequence")
    assert flicker(torch.cat([*map(anew, clip.split(1))])) < 0.3 * flicker(pipeline(scribble)(clip))


def test_a_thing_that_moves_by_itself_leaves_no_ghost():
    clip = photo(128, 128).repeat(9, 1, 1, 1)
    for i, frame in enumerate(clip):
        frame[:, 50:80, 11 * i : 11 * i + 30] = photo(30, 30, "cat")[0]
    errors = (painted(clip, invert, key_every=8) - (1 - clip))[..., 45:85, :]
    assert errors.abs().mean((1, 2, 3)).max() < 0.02


@pytest.mark.parametrize("direction", [1, -1], ids=["out", "in"])
def test_a_fade_reaches_black(direction):
    gains = torch.linspace(1, 0, 12)[:, None, None, None]
    clip = (PAN * gains * 255).round() / 255
    result = painted(clip) if direction == 1 else painted(clip.flip(0)).flip(0)
    levels = result.mean((1, 2, 3))
    torch.testing.assert_close(levels / levels[0], gains.flatten(), atol=0.06, rtol=0)
    assert not result[-1].any()
    assert levels[0] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("flash", [lambda x: 0.6 + 0.4 * x, lambda x: 2.5 * x, lambda x: x + 1])
def test_a_flash_is_a_flash(flash):
    clip = 0.7 * PAN
    lit = torch.cat([clip[:5], flash(clip[5:6]).clamp(0, 1), clip[6:]])
    result, steady = painted(lit), painted(clip)
    assert result[5].mean() > steady[5].mean() + 0.2
    assert difference(blur(result[6:], 4), blur(steady[6:], 4)) < 0.015


def test_a_title_card_and_bars_stay_as_they_are():
    card = Image.new("RGB", (128, 120), (20, 30, 90))
    ImageDraw.Draw(card).text((20, 45), "The End", "gold", font_size=22)
    clip = torch.cat([F.pad(PAN[:4], (0, 0, 12, 12)), from_pil(card), from_pil(card) / 2])
    result = painted(clip)
    assert torch.equal(result[4:], clip[4:])
    assert not result[:4, :, :12].any() and not result[:4, :, -12:].any()
    assert difference(result[:4, :, 12:14], clip[:4, :, 12:14]) > 0.05
    assert difference(painted(clip[4:5]), clip[4:5]) > 0.1  # a clip of drawings is no card


def test_a_subject_on_black_is_neither_card_nor_bars():
    disc = torch.hypot(*torch.meshgrid(*[torch.arange(96.0) - 48] * 2, indexing="ij")) < 25
    result = painted(torch.cat([photo() * disc, photo(name="cat")]))
    assert result[0, :, :5].mean() > 0.2


def test_a_shot_keeps_its_mapping_when_what_it_shows_changes():
    scene = photo(96, 300) * torch.linspace(1, 0.3, 300) ** 2
    clip = pan(scene, 40, 4, 0)
    drift = [
        difference(*(blur(x, 4) for x in (each[:1, ..., 100:], each[25:26, ..., :44])))
        for each in (painted(clip), pipeline(brush)(clip))
    ]
    assert drift[0] < drift[1] / 3


def test_the_artists_key_appears_exactly_and_spreads_both_ways():
    clip = pan(photo(96, 160), 60, 1, 0)
    drawn = (1 - clip[35:36]).index_fill(3, torch.arange(30, 40), 1)
    result = painted(clip, keyframes={35: drawn})
    assert torch.equal(result[35:36], drawn)
    for number in (0, 20, 59):
        stripe = result[number, ..., 67 - number : 73 - number]
        assert stripe.mean() > 0.95


@pytest.mark.parametrize(
    ("keyframes", "cause"),
    [({12: PAN[:1]}, "no frame 12"), ({0: photo(name="cat")}, "differ in shape")],
)
def test_an_unfit_keyframe_is_refused(keyframes, cause):
    with pytest.raises(InputError, match=cause):
        painted(PAN, keyframes=keyframes)


def test_each_frames_mask_is_kept_exactly():
    masks = torch.stack([left_half(96, 128).roll(5 * i, 1) for i in range(12)])[:, None]
    changed = (painted(PAN, invert, mask=masks) != PAN).any(1, keepdim=True)
    assert not (changed & (masks == 0)).any()
    assert difference(changed.float(), masks) < 0.01


def test_shots_that_are_shared_out_come_out_the_same():
    clip = torch.cat([PAN[:4], flat([0, 0, 0], 96, 128), pan(photo(96, 134, "cat"), 4, 2)])
    paint = pipeline(brush, frames="sequence")
    takes = Lazy(range(9), lambda number: paint.frame_inputs(clip[number : number + 1], number))
    halves = [dict(paint_frames(takes, share=slice(rank, None, 2))) for rank in (0, 1)]
    assert [sorted(half) for half in halves] == [[0, 1, 2, 3, 4], [5, 6, 7, 8]]
    assert torch.equal(torch.cat([(halves[0] | halves[1])[i] for i in range(9)]), paint(clip))


def test_progress_has_one_total_and_reaches_it():
    seen = []
    pipeline(brush, frames="sequence")(PAN, lambda *tick: seen.append(tick[:2]))
    done, totals = zip(*(tick for tick in seen if tick[0]), strict=True)
    assert list(done) == sorted(done)
    assert set(totals) == {done[-1]}


def dot_layer(opacity=1.0):
    layer = flat([1, 0, 0, 0], 96, 128)
    layer[:, 3, 40:48, 60:68] = opacity
    return layer


def test_a_keyframes_transparent_parts_are_left_to_the_method():
    result = painted(PAN, invert, keyframes={3: dot_layer()})
    assert result[3, :, 40:48, 60:68].equal(flat([1, 0, 0], 8, 8)[0])
    for number, frame in enumerate(result):
        left = 60 - 2 * (number - 3)
        assert difference(frame[:, 42:46, left + 2 : left + 6], flat([1, 0, 0], 4, 4)) < 0.1
        assert difference(frame[:, 56:], 1 - PAN[number, :, 56:]) < 0.02


def test_a_half_transparent_stroke_is_blended_once():
    dot = painted(PAN, invert, keyframes={3: dot_layer(0.5)})[3, :, 40:48, 60:68]
    assert difference(dot, (1 - PAN[3, :, 40:48, 60:68] + flat([1, 0, 0], 8, 8)) / 2) < 0.01


def test_a_retouched_cut_out_is_opaque_where_its_frame_is_as_clear():
    clip = torch.cat([PAN, torch.linspace(0, 1, 128).expand(12, 1, 96, -1)], dim=1)
    drawn = from_pil(to_pil(torch.cat([0.5 * PAN[3:4], clip[3:4, 3:]], dim=1)))
    assert painted(clip, keyframes={3: drawn})[3, :3, :, 1:].equal(drawn[0, :3, :, 1:])


def test_a_shifted_key_is_fitted():
    result = painted(PAN, invert, keyframes={3: moved(1 - PAN[3:4])})
    assert max(map(difference, result, 1 - PAN)) < 0.025


def test_a_retouch_sticks_to_an_actor_who_comes_out_of_the_shade():
    clip, actor = photo(128, 160, "rocket").repeat(13, 1, 1, 1), photo(60, 60, "cat")[0]
    for i, frame in enumerate(clip):
        frame[:, 30 + i : 90 + i, 6 * i : 6 * i + 60] = actor * (0.4 + 0.05 * i)
    key = 1 - clip[6:7]
    key[..., 60:72, 60:72] = flat([1, 0, 0], 12, 12)
    result = painted(clip, invert, keyframes={6: key})
    for i, frame in enumerate(result):
        y, x = (frame[0] - frame[1] > 0.6).nonzero().float().T
        assert 120 < len(y) < 170
        assert abs(y.mean() - 59.5 - i) < 1.5 and abs(x.mean() - 29.5 - 6 * i) < 1.5


def test_a_retouch_fades_towards_a_later_key_that_lacks_it():
    result = painted(PAN, invert, keyframes={1: dot_layer(), 9: 1 - PAN[9:10]})
    errors = (result - (1 - PAN)).abs().amax((1, 2, 3))
    assert errors[4] > 0.4 and errors[8] < errors[4] / 2 and errors[9:].max() < 0.1
