"""What people look at first: faces, skies, inks, grain and backdrops."""

import pytest
import torch
from support.losses import Formula
from support.pictures import (
    backdrop,
    band,
    correlation,
    difference,
    flat,
    left_half,
    noise,
    painting,
    photo,
)

import geodesic_style as gs
from geodesic_style.evaluation.metrics import score
from geodesic_style.fagstyle.guidance import Guidance
from geodesic_style.fagstyle.restyle import restyler
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.imaging.colour.spaces import split
from geodesic_style.imaging.filters import blur
from geodesic_style.imaging.sizes import resize
from geodesic_style.scin_transfer.losses import grain

PORTRAIT = resize(photo(512, 512)[..., :256, 96:352], (128, 128)).clamp(0, 1)
FACE = (..., slice(42, 84), slice(46, 82))


@pytest.fixture
def run(scin, vgg, prior, clip):
    def run(method, picture, style=None, effort=0.4, match=0.7, seed=0, brushwork=1, **controls):
        controls = gs.Controls(stroke_size=512 / picture.shape[-1], **controls)
        if method == "words":
            options = {"steps": 4, "working_size": 128, "terms": gs.Terms(per_step=1), "clip": clip}
            return gs.from_text("Mosaic", controls=controls, vgg=vgg, strength=2, **options)(
                picture
            )
        style = gs.Reference(painting() if style is None else style, scale=picture.shape[-1] / 512)
        options = {"refine": method == "refined", "effort": effort, "match": match, "seed": seed}
        options |= {"brushwork": brushwork, "model": scin, "vgg": vgg}
        return gs.from_painting(style, controls=controls, **options)(picture)

    return run


def alike(result, picture, box=...):
    """The correlation of the features of the two."""
    bands = (blur(x, 0.5) - blur(x, 2) for x in (split(result)[0], split(picture)[0]))
    return float(torch.corrcoef(torch.stack([band[box].flatten() for band in bands]))[0, 1])


@pytest.mark.parametrize("method", ["forward", "refined", "words"])
def test_a_face_follows_the_photo_more_closely_and_is_still_painted(run, method):
    kept, loose = (run(method, PORTRAIT, faces=faces) for faces in (True, False))
    assert 1 - alike(kept, PORTRAIT, FACE) < 0.85 * (1 - alike(loose, PORTRAIT, FACE))
    assert difference(kept[FACE], PORTRAIT[FACE]) > 0.03


@pytest.mark.parametrize("method", ["forward", "refined"])
def test_dark_skin_stays_dark_and_warm_under_a_pale_cool_painting(run, method):
    dark, art = 0.55 * PORTRAIT, painting("harvest").flip(1)
    art = torch.cat([0.5 + 0.5 * art[..., :-60, :], 0.6 * art.flip(1)[..., -60:, :]], dim=2)
    own, kept, loose = (
        x[FACE].mean((0, 2, 3))
        for x in (dark, *(run(method, dark, art, 0.2, faces=faces) for faces in (True, False)))
    )
    assert (kept - own).norm() < 0.6 * (loose - own).norm()
    assert kept[0] > kept[2] + 0.05


@pytest.mark.parametrize("method", ["forward", pytest.param("refined", marks=pytest.mark.full)])
def test_likeness_is_an_amount_and_its_mask_acts_where_it_is_white(run, method):
    picture = photo(128, 128, "coffee")
    results = [run(method, picture, likeness=level) for level in (0, 0.5, 1)]
    free, usual, close = (alike(result, picture) for result in results)
    assert free + 0.02 < usual < close - 0.02
    marked = run(method, picture, likeness_mask=left_half(128, 128))
    left, right = (..., slice(56)), (..., slice(72, None))
    assert alike(marked, picture, left) > alike(results[1], picture, left) + 0.02
    assert alike(marked, picture, right) < alike(results[2], picture, right) - 0.02


@pytest.mark.parametrize("mode", ["anchored", "paper"])
@pytest.mark.models
def test_likeness_scales_both_samplers_step(prior, mode, monkeypatch):
    monkeypatch.setattr(prior, "default_mode", mode)

    def redder(likeness):
        sampling = Sampling(steps=3, mode=mode, working_size=64)
        pull = Guidance((Formula("redder", lambda x: (x[:, 2] - x[:, 0]).sum() / 4),))
        result = restyler(pull, prior, sampling, gs.Controls(likeness=likeness))(flat([0.5] * 3))
        return (result[:, 0] - result[:, 2]).mean()

    assert redder(0) > redder(0.5) > redder(1)


@pytest.mark.parametrize("method", ["forward", "refined"])
def test_sky_takes_the_paintings_sky_whatever_its_colour(run, method):
    picture, art = photo(256, 256, "van-gogh-road"), painting("harvest").flip(1)  # a warm sky

    def warmth(match):
        result = run(method, picture, art, effort=0.1, match=match)
        warmer = result[0, 0] - result[0, 2]
        return warmer[:24].mean() - warmer[128:].mean()

    assert warmth(0.7) > warmth(0) + 0.1


@pytest.mark.parametrize(
    "inks",
    [[[0.05] * 3, [0.95] * 3], [[0.1, 0.15, 0.4], [0.8, 0.2, 0.1], [0.95, 0.9, 0.8]]],
    ids=len,
)
def test_flat_inks_stay_flat_and_the_subject_shows(run, inks):
    inks, tone = torch.tensor(inks), blur(painting("terrace").mean(1, keepdim=True), 1.5)[0, 0]
    levels = tone.quantile(torch.linspace(0, 0.6, len(inks))[1:])
    art = resize(inks[torch.bucketize(tone, levels)].movedim(2, 0)[None], (128, 128), "bilinear")

    def between(picture):
        return (torch.cdist(picture[0].flatten(1).T, inks).amin(1) > 0.2).float().mean()

    result = run("refined", PORTRAIT, art, effort=1)
    assert between(result) < between(art) + 0.08
    assert alike(result, PORTRAIT) > 0.5


def test_refinement_leaves_no_more_coloured_grain_than_the_painting_has(run):
    art = blur(photo(128, 128, "van-gogh-harvest"), 0.8)
    ours, theirs = (grain(x)[0, 1:3].sum() for x in (run("refined", PORTRAIT, art), art))
    assert ours < 1.5 * theirs


def test_a_subject_shows_under_a_pale_painting(run):
    art = 0.5 + 0.25 * (painting("harvest") - 0.5)
    result = run("refined", PORTRAIT, art)
    assert (
        torch.corrcoef(torch.cat([blur(x, 1).mean(1).flatten(1) for x in (result, PORTRAIT)]))[0, 1]
        > 0.7
    )
    assert split(result)[0].std() > 1.2 * split(art)[0].std()


@pytest.mark.parametrize("kind", ["even", "graded", "tinted"])
def test_a_backdrop_gets_no_rings_plaid_or_halo(run, kind):
    """Beside SCIN's result for a blank picture, with the same texture, it is a soft gradient."""
    picture = backdrop(kind, 256) + (kind == "graded") * (noise(1, 3, 256, 256) - 0.5) / 128
    result, blank = (
        run("forward", x, painting("road"), brushwork=0)
        for x in (picture, flat([0.7] * 3, 256, 256))
    )
    ground = torch.cat([(result - blank)[..., :76, :], (result - blank)[..., -76:, :]])
    assert (ground - blur(ground, 12)).abs().mean() < 0.004
    assert ground.std((0, 2, 3)).max() < 0.05


def test_refinement_puts_none_of_the_paintings_shapes_on_a_backdrop(run):
    def shapes(picture):
        lightness = split(picture)[0]
        return (blur(lightness, 2) - blur(lightness, 10))[..., :32, :].std()

    art = photo(192, 192, "van-gogh-road")  # with trunks along its top
    result = run("refined", backdrop("even", 192), art)
    assert shapes(result) < 0.45 * shapes(art)


@pytest.mark.parametrize("method", ["forward", "refined"])
def test_a_dark_shape_gets_no_pale_halo(run, method):
    y, x = torch.meshgrid(*[torch.arange(192.0) - 96] * 2, indexing="ij")
    radius = torch.hypot(x, y)
    picture = (0.1 + 0.5 * (radius - 40).clamp(0, 1)).expand(1, 3, -1, -1)
    lightness = run(method, picture, painting("harvest"), effort=1).mean(1)[0]
    inside, near, far = (
        lightness[(radius > a) & (radius < b)].mean() for a, b in ((0, 36), (41, 44), (60, 90))
    )
    assert near - far < 0.15 * (far - inside)  # SCIN's own ring is 0.43 of the step


def test_refinement_keeps_skin_clean_and_the_face_like_the_photo(run):
    person, face = photo(512, 512)[..., :256, 100:356], (..., slice(85, 165), slice(90, 160))
    brushed, refined = (run(x, person, effort=1) for x in ("forward", "refined"))
    assert correlation(band(refined, 1.5, 6)[face], band(person, 1.5, 6)[face]) > 0.93
    assert band(refined, 0, 1)[face].abs().mean() < 1.15 * band(brushed, 0, 1)[face].abs().mean()


def test_more_effort_gives_more_of_the_photo_and_as_much_of_the_paintings_marks(run, vgg):
    picture, art = photo(128, 128, "coffee"), photo(128, 128, "van-gogh-church")
    results = [run("refined", picture, art, effort) for effort in (1, 2.5)]
    usual, more = score(torch.cat(results), picture, pictures=(art, vgg))
    assert more["LP"] == pytest.approx(usual["LP"], abs=0.02) and more["CF"] > usual["CF"] + 0.02
    assert alike(results[1], picture) > alike(results[0], picture) + 0.02


@pytest.mark.parametrize("method", ["forward", "refined"])
def test_a_seed_gives_another_version(run, method):
    first, again, other = (
        run(method, photo(128, 128, "rocket"), effort=0.1, seed=s) for s in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert difference(first, other) > 0.01
