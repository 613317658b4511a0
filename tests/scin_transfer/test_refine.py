import math

import pytest
import torch
from support.pictures import (
    band,
    correlation,
    difference,
    flicker,
    left_half,
    painting,
    pan,
    photo,
)
from support.styles import style_left

from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.filters import blur
from geodesic_style.imaging.references import Reference
from geodesic_style.imaging.sizes import resize
from geodesic_style.runtime.errors import InputError
from geodesic_style.scin_transfer.losses import content_loss
from geodesic_style.scin_transfer.refine import refiner
from geodesic_style.scin_transfer.refine.objective import Drawing, Objective
from geodesic_style.scin_transfer.refine.optimise import optimise_pyramid
from geodesic_style.scin_transfer.refine.schedule import FINE, PASSES
from geodesic_style.scin_transfer.refine.target import target_of
from geodesic_style.scin_transfer.stylize import stylizer

PHOTO = photo(128, 128)
STYLE = [Reference(painting(), scale=0.25)]


def refine(vgg, effort=0.3, content=1, **controls):
    return refiner(STYLE, vgg, effort, content, Controls(stroke_size=4, **controls))


def count_steps(effort):
    return sum(math.ceil(each.steps * effort) for each in PASSES)


@pytest.fixture(scope="module")
def draft(scin, vgg):
    return stylizer(STYLE, scin, vgg, controls=Controls(stroke_size=4))(PHOTO)


def test_effort_0_is_the_draft_and_more_comes_nearer_to_the_style(vgg, draft):
    results = [refine(vgg, effort)(draft, originals=PHOTO) for effort in (0, 1)]
    assert torch.equal(results[0], draft)
    before, after = (style_left(vgg, result, PHOTO, painting()) for result in results)
    assert after < 0.6 * before


def test_more_content_keeps_more_of_the_photo(vgg, draft):
    results = [refine(vgg, content=content)(draft, originals=PHOTO) for content in (0, 4)]
    loose, close = (content_loss(vgg(result, 4)[3], vgg(PHOTO, 4)[3]) for result in results)
    assert close < 0.75 * loose


def test_outside_a_mask_the_draft_stays_and_kept_colours_are_the_originals(vgg, draft):
    result = refine(vgg, 0.05, mask=left_half(128, 128), keep_colours=1)(draft, originals=PHOTO)
    assert torch.equal(result[..., 64:], draft[..., 64:])
    torch.testing.assert_close(*(x[..., :64].diff(dim=1) for x in (result, PHOTO)))


def test_the_original_may_have_another_size_but_not_another_shape(vgg, draft):
    assert refine(vgg, 0.01)(draft, originals=resize(PHOTO, (200, 200))).shape == draft.shape
    with pytest.raises(InputError, match="128x128 and 64x128"):
        refine(vgg)(draft, originals=PHOTO[..., :64])


def test_tiles_share_their_statistics(vgg):
    """With statistics of its own, the dark half would be pulled to the same mean as the light."""
    picture = torch.cat([PHOTO * 0.3, 0.7 + PHOTO * 0.3], dim=3)
    texture, free = target_of(vgg, STYLE, 0, 512, 4).texture, torch.zeros(1, 1, 1, 1)

    def tones(part, tile):
        objective = Objective(vgg, texture, part, Drawing(part, free, 1), free, None, tile)
        result = list(optimise_pyramid(part, objective, lambda x, _: x, FINE, 6, 0.02))[-1]
        return torch.nn.functional.avg_pool2d(result, 128)

    whole, apart = tones(picture, 256), torch.cat([tones(x, 256) for x in picture.chunk(2, 3)], 3)
    assert 0 < difference(whole, tones(picture, 128)) < 0.5 * difference(whole, apart)


def test_a_weak_large_draft_keeps_the_photos_detail(vgg, scin):
    large, controls = photo(256, 256), Controls(stroke_size=4)
    weak, full = (stylizer(STYLE, scin, vgg, x, controls)(large) for x in (0.2, 1))
    kept, painted = (
        correlation(band(refine(vgg, 0.1)(x, originals=large), 0, 1), band(large, 0, 1))
        for x in (weak, full)
    )
    assert kept > 0.85 > 0.6 > painted


def test_a_sequence_flickers_less_and_takes_fewer_steps(vgg):
    clip, steps = pan(photo(128, 134), 3), []
    apart = refine(vgg, 1)(clip)
    together = refine(vgg, 1, frames="sequence")(clip, lambda *tick: steps.append(tick))
    assert flicker(together) < 0.5 * flicker(apart)
    assert len(steps) < 2 * count_steps(1)


def test_previews_come_each_step_and_raising_cancels(vgg, draft):
    def cancel(done, total, preview):
        assert preview.shape[:2] == (1, 3)
        if done == 2:
            raise KeyboardInterrupt(total)

    with pytest.raises(KeyboardInterrupt, match=f"^{count_steps(1)}$"):
        refine(vgg, effort=1)(draft, cancel)


def test_what_the_draft_left_alone_stays(vgg, draft):
    masked = torch.where(left_half(128, 128) > 0, draft, PHOTO)
    result = refine(vgg, 0.05)(masked, originals=PHOTO)
    assert torch.equal(result[..., 64:], PHOTO[..., 64:])
    assert difference(result[..., :60], masked[..., :60]) > 0.01


def test_a_weak_draft_stays_weak_and_a_full_one_is_refined_in_full(vgg, scin, draft):
    weak = stylizer(STYLE, scin, vgg, 0.3, Controls(stroke_size=4))(PHOTO)
    faint, full = (refine(vgg, 0.1)(each, originals=PHOTO) for each in (weak, draft))
    assert difference(faint, PHOTO) < 1.3 * difference(weak, PHOTO)
    known = refiner(STYLE, vgg, 0.1, controls=Controls(stroke_size=4), strength=1)
    assert torch.equal(full, known(draft, originals=PHOTO))


def test_a_prints_draft_counts_as_a_full_one(vgg, scin):
    """A dark photo gets more ink than the print has. Taken for weak, its blacks would go grey."""
    tone, dark = blur(painting("terrace").mean(1, keepdim=True), 1.5), PHOTO**3
    style = [Reference((tone > tone.quantile(0.15)).float(), scale=0.25)]
    controls = Controls(stroke_size=4)
    draft = stylizer(style, scin, vgg, controls=controls)(dark)
    read, known = (
        refiner(style, vgg, 0.05, controls=controls, strength=strength)(draft, originals=dark)
        for strength in (None, 1)
    )
    assert torch.equal(read, known)


def test_a_dark_land_under_a_light_sky_does_not_posterise_the_photo(vgg):
    sunset = 0.3 * painting("harvest")
    sunset[..., : sunset.shape[2] // 2, :] += 0.6
    wedge = (torch.linspace(0.1, 0.9, 128) + 0.2 * (PHOTO - blur(PHOTO, 2))).clamp(0, 1)
    paint = refiner([Reference(sunset)], vgg, controls=Controls(stroke_size=4), strength=1)
    tones = paint(wedge.flip(1) * 0.9, originals=wedge).mean(1)
    assert ((tones > 0.35) & (tones < 0.6)).float().mean() > 0.1  # the painting has none


def test_shapes_that_the_draft_lost_come_back_from_the_photo(vgg, draft):
    smeared = blur(draft, 8)
    result = refiner(STYLE, vgg, controls=Controls(stroke_size=4), strength=1)(
        smeared, originals=PHOTO
    )
    before, after = (correlation(band(x, 2, 5), band(PHOTO, 2, 5)) for x in (smeared, result))
    assert before < 0.4 and after > 0.7
