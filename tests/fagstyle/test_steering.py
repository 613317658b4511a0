import pytest
import torch
import torch.nn.functional as F
from support.losses import REDDER
from support.pictures import noise, photo

from geodesic_style.fagstyle.guidance import Guidance
from geodesic_style.fagstyle.losses.content import ContentLoss
from geodesic_style.fagstyle.losses.self_correlation import SelfCorrelationLoss
from geodesic_style.fagstyle.losses.style import StyleLoss
from geodesic_style.fagstyle.steering import STEP, Steerer, Steering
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
