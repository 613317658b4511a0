import pytest
import torch
import torch.nn.functional as F
from support.pictures import photo
from torch.utils.flop_counter import FlopCounterMode

from geodesic_style.fagstyle.priors import BUILT_IN
from geodesic_style.fagstyle.priors.builtin import BuiltinPrior
from geodesic_style.imaging.filters import blur


@pytest.mark.parametrize("sigma", [0.1, 0.5, 2.0])
def test_the_shipped_prior_denoises_better_than_any_blur(prior, sigma):
    clean = photo(256, 256) * 2 - 1
    noisy = clean + sigma * torch.randn(clean.shape, generator=torch.Generator())
    blurred = min(F.mse_loss(blur(noisy, radius), clean) for radius in (0.4, 0.6, 1, 1.5, 2, 3, 5))
    assert F.mse_loss(prior(noisy, torch.tensor([sigma])), clean) < 0.7 * blurred


def test_it_is_within_its_budget(prior):
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        BuiltinPrior(prior.config)(torch.empty(1, 3, 512, 512), torch.ones(1))
    assert counter.get_total_flops() <= 40e9
    assert BUILT_IN.stat().st_size <= 10e6
