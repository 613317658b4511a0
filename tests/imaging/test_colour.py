import torch
from support.pictures import noise

from geodesic_style.imaging.channels import to_rgb
from geodesic_style.imaging.colour.spaces import Grade, fit_gamut, join, split
from geodesic_style.imaging.filters import blur, guided_blur

PICTURE = noise(1, 3, 9, 11)


def test_join_undoes_split():
    torch.testing.assert_close(join(*split(PICTURE)), PICTURE)


def test_fitting_the_gamut_keeps_hue_and_lightness():
    burnt = torch.tensor([1.4, 0.6, 0.1]).view(1, 3, 1, 1)
    (light, chroma), (fitted_light, fitted_chroma) = split(burnt), split(fit_gamut(burnt))
    assert fit_gamut(burnt).max() <= 1
    torch.testing.assert_close(fitted_light, light)
    assert torch.cosine_similarity(chroma, fitted_chroma).item() > 0.9999


def test_no_amount_of_a_grade_changes_nothing():
    torch.testing.assert_close(Grade(1, 0.2, (0.1, -0.1)).scaled(0)(PICTURE), PICTURE)


def test_a_grade_keeps_black_and_white():
    ends = torch.tensor([0.0, 1.0]).expand(1, 3, 1, 2)
    torch.testing.assert_close(Grade(1, 0.5, (0.2, 0.1))(ends), ends, atol=1e-3, rtol=0)


def test_colours_hidden_by_transparency_have_no_effect():
    alpha = (noise(1, 1, 9, 11, seed=1) > 0.5).float()
    first, second = (to_rgb(torch.cat([rgb, alpha], 1)) for rgb in (PICTURE, PICTURE * alpha))
    assert torch.equal(first, second)
    assert torch.equal(first * alpha, PICTURE * alpha)


def test_a_guided_blur_keeps_the_edges_of_its_guide():
    edge = (torch.arange(32) > 15).float().expand(1, 1, 8, 32)
    assert (guided_blur(edge, edge, 3, least_edge=0.01) - edge).abs().max() < 0.05
    assert (blur(edge, 3) - edge).abs().max() > 0.4
