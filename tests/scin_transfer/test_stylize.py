from itertools import pairwise

import pytest
import torch
from support.pictures import difference, flat, flicker, left_half, painting, pan, photo
from support.styles import style_left

from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.references import Reference
from geodesic_style.imaging.sizes import resize
from geodesic_style.imaging.statistics import tokens
from geodesic_style.runtime import memory
from geodesic_style.runtime.errors import InputError
from geodesic_style.scin_transfer.network.normalisation import Statistics
from geodesic_style.scin_transfer.stylize import stylizer

CHURCH, ROAD = painting(), painting("road")


starter_only = pytest.mark.parametrize("network", ["scin"], indirect=True)


@pytest.fixture(params=["studio", "scin"])
def network(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def run(network, vgg):
    def run(picture, *style, strength=1, stroke_size=4, **controls):
        style = [each if isinstance(each, Reference) else Reference(each) for each in style]
        controls = Controls(stroke_size=stroke_size, **controls)
        return stylizer(style, network, vgg, strength, controls)(picture)

    return run


def test_it_goes_most_of_the_way_to_the_style_and_keeps_the_subject(run, vgg):
    picture = photo(512, 512)
    result = run(picture, CHURCH, stroke_size=1)
    assert style_left(vgg, result, picture, CHURCH) < 0.45
    assert torch.corrcoef(torch.stack([p.mean(1).flatten() for p in (result, picture)]))[0, 1] > 0.6


def test_strength_0_is_the_input_and_more_goes_steadily_further_without_fading(run):
    picture = photo(128, 128)
    results = [run(picture, ROAD, strength=s) for s in (0, 0.01, 0.25, 0.5, 1, 1.5)]
    assert torch.equal(results[0], picture)
    distances = [difference(result, picture) for result in results]
    assert distances[1] < 0.01
    assert all(further > 1.1 * nearer for nearer, further in pairwise(distances))
    assert difference(results[3], (picture + results[4]) / 2) > 0.005


def test_a_style_is_encoded_once_for_any_number_of_frames_and_calls(scin, vgg):
    encodings, paint = [], stylizer([Reference(CHURCH)], scin, vgg, 1, Controls(stroke_size=4))
    with scin.perception.register_forward_hook(lambda *_: encodings.append(1)):
        paint(pan(photo(128, 134), 3))
        paint(photo(128, 128))
    assert len(encodings) == 1


@starter_only
@pytest.mark.parametrize(("contents", "styles"), [(3, 1), (1, 3), (3, 3)])
def test_counts_pair_up_or_one_serves_all(run, contents, styles):
    pictures = torch.cat([photo(name=name) for name in ("cat", "coffee", "rocket")])
    art = torch.cat([photo(name=f"van-gogh-{name}") for name in ("church", "road", "harvest")])
    results = run(pictures[-contents:], art[-styles:])
    assert len(results) == 3
    assert torch.equal(results[2:], run(pictures[2:], art[2:]))
    assert difference(results[0], results[2]) > 0.02


def test_counts_that_do_not_match_are_refused(run):
    with pytest.raises(InputError, match="3 pictures and 2 styles"):
        run(photo().expand(3, -1, -1, -1), CHURCH.expand(2, -1, -1, -1))


def test_a_mix_lies_between_its_references(run):
    red, blue = flat([0.8, 0.2, 0.2], 40, 90), flat([0.2, 0.2, 0.8], 300, 200)
    redness = [
        run(photo(), Reference(red, weight), Reference(blue, 1 - weight))[:, 0].mean()
        for weight in (0, 0.25, 0.5, 1)
    ]
    assert all(more > less + 0.05 for less, more in pairwise(redness))


@starter_only
@pytest.mark.parametrize("stroke_size", [1, 2], ids=["large shapes tiled", "fine strokes tiled"])
def test_tiles_show_no_seam_or_drift_on_half_sky_and_half_texture(run, monkeypatch, stroke_size):
    picture = photo(384, 640, "cat")
    picture[..., :192, :] = flat([0.5, 0.7, 0.9], 192, 640)
    whole = run(picture, CHURCH, stroke_size=stroke_size)
    monkeypatch.setattr(memory, "TILES", [320])
    error = run(picture, CHURCH, stroke_size=stroke_size) - whole
    assert 0 < error.abs().mean() < 0.3 * difference(whole, picture)

    # The control's tiles do not overlap, and each has statistics of its own.
    monkeypatch.setattr("geodesic_style.scin_transfer.method.OVERLAP", 0)
    monkeypatch.setattr(Statistics, "measure", lambda _, name, x, statistic: statistic(tokens(x)))
    control = run(picture, CHURCH, stroke_size=stroke_size) - whole
    assert seam(error) < seam(control)
    assert blotch(error) < blotch(control)
    assert drift(error) < max(drift(control) / 2, 1 / 255)


def seam(error):
    rows = error.mean((0, 1, 3))  # the horizon, at 192, is a step of its own
    return max(x.diff().abs().max() for x in (error.mean((0, 1, 2)), rows[:176], rows[208:]))


def drift(error):
    return error[0, :, :96].unflatten(2, (5, -1)).mean((1, 3)).std(1).max()


def blotch(error):
    return torch.nn.functional.avg_pool2d(error, 64).abs().max()


def stripe_period(picture):
    """As a share of the width."""
    spectrum = torch.fft.rfft(picture.mean(1)[0]).abs().square().mean(0)[4:]
    return 1 / float((spectrum @ torch.arange(4.0, 4 + len(spectrum)).log() / spectrum.sum()).exp())


STRIPES = (torch.arange(512) // 8 % 2).float().expand(1, 3, 512, -1)


@pytest.mark.parametrize(
    "network", ["scin", pytest.param("studio", marks=pytest.mark.full)], indirect=True
)
@pytest.mark.parametrize("sides", [(256, 768), pytest.param((512, 2048), marks=pytest.mark.full)])
def test_stripes_follow_the_scale_and_the_picture_and_not_the_pixel_count(run, sides):
    def period(side, scale):
        style, picture = Reference(STRIPES, scale=scale), photo(side, side, "cat")
        result = run(picture, style, stroke_size=512 / sides[0])
        return stripe_period(resize(result, (sides[0], sides[0])))  # without the finer strokes

    fine, usual, coarse = (period(sides[0], scale) for scale in (0.5, 1, 2))
    assert fine * 1.1 < usual < coarse / 1.3
    assert period(sides[1], 1) == pytest.approx(usual, rel=0.3)


@starter_only
def test_a_pan_does_not_flicker(run):
    clip = pan(photo(512, 515), 2)
    assert flicker(run(clip, CHURCH, stroke_size=1)) <= 2 * flicker(clip)


def test_equal_frames_give_equal_results_and_a_sequence_hides_their_noise(run):
    still = photo(128, 128).expand(8, -1, -1, -1)
    results = run(still, CHURCH)
    assert all(torch.equal(result, results[0]) for result in results)
    assert flicker(run(pan(still[:1], 8, 0, 1 / 255), CHURCH, frames="sequence"), 0) < 1 / 255


def test_the_preview_has_the_pictures_shape_and_obeys_the_mask(scin, vgg):
    picture, shown = photo(128, 150), []
    controls = Controls(stroke_size=4, mask=left_half(128, 150))
    paint = stylizer([Reference(CHURCH)], scin, vgg, 1, controls)
    paint(picture, lambda *tick: shown.append(tick[2]))
    assert shown[-1].shape == picture.shape
    assert torch.equal(shown[-1][..., 75:], picture[..., 75:])
    assert difference(shown[-1][..., :75], picture[..., :75]) > 0.05
