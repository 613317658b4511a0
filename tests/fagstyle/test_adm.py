"""The ADM and the paper's sampler steps, against values from OpenAI's implementation."""

import numpy as np
import pytest
import torch
from support import REFERENCE
from support.adm import SMALL, draw, generated_weights

from geodesic_style.fagstyle import schedule
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.fagstyle.priors.adm import FEATURE_BLOCKS, ADMConfig, ADMPrior
from geodesic_style.fagstyle.samplers import paper

KNOWN = np.load(REFERENCE / "adm_small.npz")
X = draw("input", (1, 3, 32, 64))
EARLIER, NOW, LATER = KNOWN["timesteps"][23:26].tolist()


def check(ours, name):
    torch.testing.assert_close(ours, torch.from_numpy(KNOWN[name]), atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def adm(tmp_path_factory):
    torch.save(generated_weights(SMALL), path := tmp_path_factory.mktemp("adm") / "small.pt")
    return load_prior(path)


@pytest.mark.parametrize("name", ["imagenet256", "ffhq256"])
def test_published_architectures_are_inferred_with_every_key_and_shape(name):
    rows = (
        line.split("\t") for line in (REFERENCE / f"adm_{name}_keys.tsv").read_text().splitlines()
    )
    shapes = {key: torch.Size(map(int, shape.split(","))) for key, shape in rows}
    with torch.device("meta"):
        model = ADMPrior(ADMConfig.from_shapes(shapes))
    assert {key: tensor.shape for key, tensor in model.state_dict().items()} == shapes


def test_schedule():
    assert schedule.spaced(50) == KNOWN["timesteps"].tolist()
    assert paper.timesteps(25)[-1] == NOW == 489
    np.testing.assert_allclose(
        list(map(schedule.alpha_bar, schedule.spaced(50))), KNOWN["alpha_bar"]
    )


def test_output(adm):
    check(adm(X, NOW), "output")


def test_features(adm):
    for block, features in zip(FEATURE_BLOCKS, adm.features(X), strict=True):
        check(features.mean((2, 3)), f"block{block}_mean")


def test_ddpm_step(adm):
    estimate = adm.estimate(X, NOW)
    step = paper.posterior(estimate, X, NOW, EARLIER)
    check(estimate.clean, "pred_x0")
    check(step.mean, "mean")
    check(step.log_variance, "log_variance")


def test_inversion_step(adm):
    check(paper.inversion_step(adm, X, NOW, LATER), "inverted")
