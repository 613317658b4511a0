import pytest
import torch
import torch.nn.functional as F
from support.losses import REDDER, Formula
from support.pictures import left_half, noise, photo

from geodesic_style.fagstyle.guidance import Guidance
from geodesic_style.fagstyle.losses.content import ContentLoss
from geodesic_style.fagstyle.losses.self_correlation import SelfCorrelationLoss
from geodesic_style.fagstyle.losses.style import StyleLoss
from geodesic_style.fagstyle.steering import STEP, Steerer, Steering
from geodesic_style.imaging.controls import Controls
from geodesic_style.runtime.errors import InputError

PIXEL = Guidance((ContentLoss(None, zecon_weight=0, vgg_weight=0),))


def decode(latent):
    return F.interpolate(latent, scale_factor=8)


@pytest.mark.parametrize("gain", [1, 1e-3])
def test_the_step_follows_strength_and_noise_whatever_the_decoders_scale(prior, gain):
    steerer = Steerer(Steering(REDDER, prior, strength=2), lambda x: gain * decode(x), seed=0)
    step = steerer(latent := noise(1, 3, 8, 8), noise_share=0.5) - latent
    assert step.square().mean().sqrt().item() == pytest.approx(2 * STEP * 0.5, rel=1e-3)
    assert step[:, 0].min() > 0 > step[:, 2].max()


def step_under(controls, guidance, prior, shape=(1, 3, 8, 8)):
    def decode_frame(latent):
        return decode(latent.reshape(1, 3, 8, 8))

    steerer = Steerer(Steering(guidance, prior, controls=controls), decode_frame, 0)
    return steerer(torch.zeros(shape), 1)


@pytest.mark.parametrize("shape", [(1, 3, 8, 8), (1, 3, 1, 8, 8)])
def test_a_mask_confines_the_step_and_does_not_strengthen_it(prior, shape):
    free, masked = (
        step_under(Controls(mask=mask), REDDER, prior, shape) for mask in (None, left_half(40, 40))
    )
    torch.testing.assert_close(masked[..., :3], free[..., :3])
    assert not masked[..., 5:].any()
    with pytest.raises(InputError, match="2 masks do not match 1 latents"):
        step_under(Controls(mask=torch.ones(2, 8, 8)), REDDER, prior)


def test_kept_colours_leave_only_lightness_to_steer(prior):
    more_red = Guidance((Formula("less red", lambda x: -x[:, 0].mean()),))
    free, half, kept = (step_under(Controls(k), more_red, prior) for k in (0, 0.5, 1))
    assert free.std(1).mean() > half.std(1).mean() > 1e-6 > kept.std(1).max()
    assert kept.min() > 0


def test_the_losses_are_given_the_stroke_size(prior, monkeypatch):
    runs, start = [], Formula.start
    monkeypatch.setattr(Formula, "start", lambda *given: runs.append(given[1]) or start(*given))
    step_under(Controls(stroke_size=2), REDDER, prior)
    assert [run.stroke_size for run in runs] == [2]


def test_each_latent_is_drawn_to_its_own_source(prior):
    sources = torch.stack([torch.zeros(3, 20, 20), torch.ones(3, 20, 20)])
    steered = Steerer(Steering(PIXEL, prior, sources), decode, 0)(torch.zeros(2, 3, 8, 8), 1)
    assert steered[0].max() < 0 < steered[1].min()
    with pytest.raises(InputError, match="2 source images do not match 3 latents"):
        Steerer(Steering(PIXEL, prior, sources), decode, 0)(torch.zeros(3, 3, 8, 8), 1)


def test_a_source_of_another_shape_is_refused(prior):
    with pytest.raises(InputError, match=r"192x96.*64x64"):
        Steerer(Steering(PIXEL, prior, photo(96, 192)), decode, 0)(torch.zeros(1, 3, 8, 8), 1)


def test_losses_that_need_a_source_are_refused_by_name(clip, prior):
    with pytest.raises(InputError, match="Content Loss and Pre-Shape Self-Correlation Loss"):
        Steering(PIXEL.plus(SelfCorrelationLoss()), prior)
    with pytest.raises(InputError, match="FAGS Style Loss"):
        Steering(Guidance((StyleLoss(clip, "Mosaic", match_weight=0),)), prior)
