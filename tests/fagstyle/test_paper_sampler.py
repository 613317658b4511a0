"""The paper's sampler on a real third-party DDPM, against diffusers' schedulers."""

from itertools import pairwise

import pytest
import torch
from diffusers import DDIMInverseScheduler, DDPMScheduler, UNet2DModel
from support.losses import REDDER
from support.pictures import difference, photo

from geodesic_style.fagstyle import schedule
from geodesic_style.fagstyle.guidance import Guidance
from geodesic_style.fagstyle.losses.base import Run
from geodesic_style.fagstyle.objective import Objective
from geodesic_style.fagstyle.priors.base import Estimate, Prior
from geodesic_style.fagstyle.samplers import paper
from geodesic_style.fagstyle.tuning import PAPER

SOURCE = photo(32, 32, "cat") * 2 - 1
STEPS = 5
RISING = paper.timesteps(STEPS)  # 0, 111, ..., 444


class Cifar(Prior):
    def __init__(self):
        super().__init__()
        self.unet = UNet2DModel.from_pretrained("google/ddpm-cifar10-32").requires_grad_(False)

    def estimate(self, noisy, timestep):
        noise = self.unet(noisy, timestep).sample
        return Estimate(
            noisy / schedule.alpha_bar(timestep) ** 0.5 - schedule.sigma(timestep) * noise
        )

    def features(self, picture):
        return [picture]


@pytest.fixture(scope="module")
def cifar():
    return Cifar()


def run(cifar, guidance, strength):
    objective = Objective(guidance, cifar, Run((32, 32), PAPER))
    with torch.no_grad():
        random = torch.Generator().manual_seed(1)
        return list(paper.sample(cifar, SOURCE, objective, RISING, strength, random))[-1]


@pytest.mark.models
def test_inversion_and_unguided_sampling_match_diffusers(cifar):
    inverse = DDIMInverseScheduler(clip_sample=False)
    inverse.set_timesteps(9)  # a stride of 111
    x = ours = SOURCE
    for timestep, later in pairwise(RISING):
        x = inverse.step(cifar.unet(x, timestep).sample, later, x).prev_sample
        ours = paper.inversion_step(cifar, ours, timestep, later)
    torch.testing.assert_close(ours, x, atol=1e-4, rtol=0)

    ddpm, random = DDPMScheduler(clip_sample=False), torch.Generator().manual_seed(1)
    ddpm.set_timesteps(timesteps=RISING[::-1])
    for timestep in ddpm.timesteps:
        torch.randn(x.shape, generator=random)  # the sampler's draw for the noised source
        x = ddpm.step(cifar.unet(x, timestep).sample, timestep, x, random).prev_sample
    torch.testing.assert_close(run(cifar, Guidance(), 0), x, atol=1e-4, rtol=0)
    assert difference(x, SOURCE) < 0.3


@pytest.mark.models
def test_guidance_descends(cifar):
    plain, guided = (run(cifar, REDDER, strength) for strength in (0, 100))
    assert (guided - plain)[:, 0].mean() > 0.02 > -0.02 > (guided - plain)[:, 2].mean()
