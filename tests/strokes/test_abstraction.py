import torch
from support.pictures import difference, flat, noise

from geodesic_style.imaging.filters import blur
from geodesic_style.strokes.abstraction import abstract, outlines

STEP = flat((0.3,) * 3) + 0.4 * (torch.arange(64) >= 32)


def test_noise_goes_and_a_soft_edge_is_steepened_without_a_halo():
    soft = blur(STEP, 1.5)
    result = abstract(soft + 0.06 * (noise(1, 3, 64, 64) - 0.5))
    assert result[..., :24].std() < 0.5 * 0.06 / 12**0.5
    assert difference(result[..., 29:35], STEP[..., 29:35]) < 0.5 * difference(
        soft[..., 29:35], STEP[..., 29:35]
    )
    assert (result.mean(2) - 0.5).abs().max() < 0.22


def test_a_broken_line_is_joined_and_stays_thin():
    picture = flat((0.9,) * 3)
    picture[..., 30:32, torch.arange(64) % 6 > 0] = 0.1
    result = abstract(picture)[..., 4:-4]
    assert result[..., 30:32, :].max() < 0.35 and result[..., :29, :].min() > 0.85


def test_an_outline_lies_on_the_dark_side_of_an_edge():
    line = outlines(STEP)[0, 0]
    assert line[:, 29:32].amax(1).min() > 0.9 and not line[:, 32:].any() and not line[:, :27].any()
