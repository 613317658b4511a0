import math

import numpy as np
import pytest
import torch
from support import REFERENCE
from support.pictures import noise

from geodesic_style.fagstyle.geometry import curve, dirichlet, distance, project, surface
from geodesic_style.fagstyle.losses.content import info_nce

KNOWN = {key: torch.from_numpy(array) for key, array in np.load(REFERENCE / "geodesic.npz").items()}


def test_preshapes_match_the_reference():
    torch.testing.assert_close(project(KNOWN["features"]), KNOWN["preshapes"])


def test_the_batched_surface_matches_the_reference():
    torch.testing.assert_close(surface(KNOWN["preshapes"], KNOWN["weights"]), KNOWN["surface"])


def test_info_nce_matches_the_reference():
    torch.testing.assert_close(info_nce(KNOWN["nce_query"], KNOWN["nce_key"]), KNOWN["nce_loss"])


def test_a_curve_divides_its_arc_by_the_fraction():
    start, end, fraction = project(noise(50, 16)), project(noise(50, 16, seed=1)), noise(50)
    middle, whole = curve(start, end, fraction), distance(start, end)
    torch.testing.assert_close(distance(start, middle), fraction * whole)
    torch.testing.assert_close(distance(middle, end), (1 - fraction) * whole)


@pytest.mark.parametrize("spread", [1, 1e-2, 1e-4, 0])
def test_a_surface_and_its_gradient_are_those_of_a_chain_of_curves(spread):
    features = (noise(64) + spread * noise(12, 64, seed=1)).requires_grad_()
    weights = dirichlet(7, 12, 1, torch.Generator())
    chain, *others = project(features.double())
    for point, fraction in zip(others, (weights / weights.cumsum(1)).T[1:], strict=True):
        chain = curve(chain, point, fraction.double())
    ours, theirs = (
        (points, *torch.autograd.grad(points, features, noise(7, 64, seed=2)))
        for points in (surface(project(features), weights), chain.float())
    )
    torch.testing.assert_close(ours, theirs)


def test_a_surface_through_opposite_points_stays_finite():
    features = noise(16).requires_grad_()
    points = torch.stack([project(features), -project(features)]).repeat(24, 1)
    result = surface(points, dirichlet(49, 48, 1, torch.Generator()))
    assert torch.autograd.grad(result.sum(), features)[0].isfinite().all()


def test_all_weight_on_one_point_gives_that_point():
    points = project(noise(5, 16))
    torch.testing.assert_close(surface(points, torch.eye(5)), points)


@pytest.mark.parametrize(("sign", "angle"), [(1, 0), (-1, math.pi)])
def test_equal_and_opposite_points_have_finite_gradients(sign, angle):
    point = project(noise(16)).requires_grad_()
    other = sign * point.detach()
    assert distance(point, other).item() == pytest.approx(angle)
    total = curve(point, other, torch.tensor(0.3)).sum() + distance(point, other)
    assert torch.autograd.grad(total, point)[0].isfinite().all()


def test_a_low_concentration_favours_single_windows():
    low, high = (dirichlet(200, 14, c, torch.Generator()) for c in (0.01, 10))
    torch.testing.assert_close(low.sum(1), torch.ones(200))
    assert low.amax(1).mean() > 0.8 > 0.2 > high.amax(1).mean()


@pytest.mark.parametrize("seed", range(20))
def test_a_surface_stays_in_preshape_space_and_ignores_shift_and_scale(seed):
    random = torch.Generator().manual_seed(seed)
    count, pairs = torch.randint(2, 40, (2,), generator=random).tolist()
    features = torch.randn(count, 2 * pairs + 2, generator=random)
    weights = dirichlet(9, count, 10 ** (seed / 10 - 1), random)
    points = surface(project(features), weights)
    torch.testing.assert_close(project(points), points, atol=1e-4, rtol=0)
    torch.testing.assert_close(
        surface(project(3 * features + 2), weights), points, atol=1e-3, rtol=0
    )
