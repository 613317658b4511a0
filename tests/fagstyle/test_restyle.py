from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from support.adm import TINY, generated_weights
from support.losses import REDDER, Formula, restyle
from support.pictures import difference, noise, photo

from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.fagstyle.guidance import Guidance, text_guidance
from geodesic_style.fagstyle.losses.content import ContentLoss
from geodesic_style.fagstyle.losses.self_correlation import SelfCorrelationLoss
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.fagstyle.windows import Surface, Windows
from geodesic_style.runtime.errors import InputError
from geodesic_style.runtime.settings import MAX_SEED

QUICK = Sampling(steps=2, working_size=64)
SHAPES = [(1080, 1920), (517, 333), (255, 257), (1024, 64), (17, 17), (1, 1), (1, 3000)]


@pytest.fixture(scope="module")
def styled(clip, vgg):
    style, *others = text_guidance("Mosaic", clip, vgg).losses
    return Guidance((replace(style, windows=Windows(2, 2, surface=Surface())), *others))


def run(picture, guidance, prior, **settings):
    return restyle(picture, guidance, prior, replace(QUICK, **settings)).pictures


@pytest.mark.parametrize("size", SHAPES, ids=str)
def test_any_shape_comes_back_the_same_and_styled_to_its_edges(styled, prior, size):
    picture = photo(*size) * 0.8 + 0.1
    result = run(picture, styled, prior)
    assert result.shape == picture.shape
    change = (result - picture).abs()[0].mean(0)
    edges = change[0], change[-1], change[:, 0], change[:, -1]
    assert min(edge.mean() for edge in edges) > 0.1 * change.mean() > 0


@pytest.mark.parametrize("working_size", [256, pytest.param(0, marks=pytest.mark.full)])
def test_crosses_in_the_corners_move_less_than_a_pixel(styled, prior, working_size):
    picture = torch.full((1, 3, 667, 1001), 0.75)
    centres = [(y, x) for y in (20, 646) for x in (20, 980)]
    for y, x in centres:
        picture[..., y - 12 : y + 13, x - 1 : x + 2] = picture[
            ..., y - 1 : y + 2, x - 12 : x + 13
        ] = 0
    result = run(picture, styled, prior, working_size=working_size, steps=3 if working_size else 25)
    for y, x in centres:
        ink = (0.35 - result[0, :, y - 8 : y + 9, x - 8 : x + 9].mean(0)).relu()
        for profile in (ink.sum(0), ink.sum(1)):
            assert abs(profile @ torch.arange(-8.0, 9) / profile.sum()) < 1


def test_strength_0_is_the_input_and_more_goes_steadily_further(styled, prior):
    picture = photo(64, 64)
    results = [run(picture, styled, prior, strength=s, steps=3) for s in (0, 0.25, 0.5, 1)]
    assert torch.equal(results[0], picture)
    distances = [difference(result, picture) for result in results]
    assert all(further > 1.2 * nearer for nearer, further in pairwise(distances))


@pytest.mark.models
def test_no_gradient_means_no_change(prior):
    picture, flat = photo(64, 80), Guidance((Formula("flat", lambda x: 0 * x.sum()),))
    assert (run(picture, flat, prior, steps=5) - picture).abs().max() < 1e-5


@pytest.mark.parametrize("losses", [(), (SelfCorrelationLoss(), ContentLoss(None, vgg_weight=0))])
def test_a_chain_without_a_style_is_refused(prior, losses):
    with pytest.raises(InputError, match="wire a FAGS Style Loss"):
        run(photo(64, 64), Guidance(losses), prior)


def test_paper_mode_is_refused_with_the_built_in_prior(styled, prior):
    with pytest.raises(InputError, match="wire Load Style Prior with an ADM"):
        run(photo(64, 64), styled, prior, mode="paper")


def test_one_seed_gives_one_picture_alone_or_in_a_batch_and_leaves_global_state(styled, prior):
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    batch = torch.cat([photo(name="cat"), photo()])
    together = run(batch, styled, prior, seed=MAX_SEED)
    assert torch.equal(run(batch[1:], styled, prior, seed=MAX_SEED), together[1:])
    assert difference(run(batch[1:], styled, prior, seed=1), together[1:]) > 0.005
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()


@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_a_flat_picture_gets_a_finite_texture(styled, prior, level):
    result = run(torch.full((1, 3, 64, 64), float(level)), styled, prior)
    assert result.std() > 0
    assert abs(result.mean() - level) < 0.2


@pytest.mark.models
def test_grey_half_precision_and_alpha(prior):
    grey = photo()[:, :1].half()
    expected = run(grey.float().expand(-1, 3, -1, -1), REDDER, prior)
    assert torch.equal(run(grey, REDDER, prior), expected)
    alpha = noise(1, 1, 96, 96)
    result = run(torch.cat([grey.float().expand(-1, 3, -1, -1), alpha], 1), REDDER, prior)
    torch.testing.assert_close(result, torch.cat([expected, alpha], 1))


@pytest.mark.models
def test_a_large_picture_is_sampled_at_its_first_scale_alone(prior):
    sides = []
    with prior.register_forward_pre_hook(lambda _, inputs: sides.append(inputs[0].shape[-1])):
        result = run(picture := photo(200, 200), REDDER, prior, steps=6)
    assert set(sides) == {64 + 8}
    assert (result - picture)[:, 0].mean() > 0.02


@pytest.mark.models
def test_models_loaded_and_moved_in_inference_mode_still_give_gradients():
    with torch.inference_mode():
        prior, vgg, picture = load_prior(), load_vgg(), photo()
        guidance = REDDER.plus(ContentLoss(vgg))
        first = run(picture, guidance, prior, steps=3)
        for model in (prior, vgg):
            model.double().float()
        assert torch.equal(run(picture, guidance, prior, steps=3), first)
    assert difference(first, picture) > 0.01


def test_an_adm_prior_takes_the_papers_sampler(styled, tmp_path):
    torch.save(generated_weights(TINY), tmp_path / "adm.pt")
    adm, ticks = load_prior(tmp_path / "adm.pt"), []
    result = restyle(photo(50, 70), styled, adm, QUICK, lambda *tick: ticks.append(tick[:2]))
    assert ticks == [(1, 3), (2, 3), (3, 3)]
    assert result.pictures.shape == (1, 3, 50, 70)
    assert len(result.histories[0]["surface direction"]) == 2


@pytest.mark.models
def test_raising_in_the_callback_cancels_at_that_step(prior):
    def cancel(done, total, preview):
        assert (total, preview.shape) == (9, (1, 3, 64, 64))
        if done == 2:
            raise KeyboardInterrupt(len(passes))

    passes = []
    with prior.register_forward_hook(lambda *_: passes.append(1)), pytest.raises(KeyboardInterrupt):
        restyle(photo(), REDDER, prior, replace(QUICK, steps=9), cancel)
    assert len(passes) <= 4  # two a step


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (torch.zeros(1, 64, 64, 3), "must be"),
        (torch.zeros(1, 3, 8, 8, dtype=torch.uint8), "floats"),
        (torch.full((1, 3, 8, 8), torch.nan), "NaN"),
        (torch.zeros(1, 3, 1, 1).expand(1, 3, 12500, 12500), "150 megapixel"),
    ],
)
@pytest.mark.models
def test_unfit_pictures_are_refused(prior, picture, cause):
    with pytest.raises(InputError, match=cause):
        run(picture, REDDER, prior)


@pytest.mark.parametrize(
    "setting", [{"strength": float("nan")}, {"seed": -1}, {"steps": 1}, {"mode": "fast"}], ids=str
)
def test_unfit_settings_are_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Sampling(**setting)
