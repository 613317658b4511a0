import random
from itertools import pairwise

import torch
from support.pictures import noise, photo

from geodesic_style.imaging.sizes import mean_side
from geodesic_style.pipeline.multiscale import coarse_to_fine, scales

LIKENESS = torch.full((1, 1, 1, 1), 0.5)


def test_scales_begin_near_the_strokes_size_and_double_up_to_the_pictures():
    draws = random.Random(0)
    for _ in range(500):
        size = tuple(round(2 ** draws.uniform(4, 13)) for _ in range(2))
        stroke = 2 ** draws.uniform(-1, 2)
        sizes = scales(size, stroke)
        least = 0.59 if mean_side(size) < 0.7 * 512 / stroke else 0.7  # a small picture stays small
        assert least < mean_side(sizes[0]) * stroke / 512 < 1.55
        assert sizes[-1] == size or (len(sizes) == 1 and mean_side(size) < 512 / stroke)
        assert all(1.8 < mean_side(b) / mean_side(a) < 2.2 for a, b in pairwise(sizes))


def test_a_painter_that_changes_nothing_keeps_every_detail():
    picture = noise(1, 3, 70, 90)
    result = coarse_to_fine(picture, [(18, 22), (35, 45)], lambda scale, so_far: so_far, LIKENESS)
    torch.testing.assert_close(result, picture)


def test_a_finer_scale_adds_detail_and_cannot_change_the_tone():
    picture, fine = photo(96, 96) * 0.4 + 0.2, 0.1 * (noise(1, 1, 96, 96) - 0.5)
    result = coarse_to_fine(
        picture,
        [(48, 48), (96, 96)],
        lambda scale, so_far: so_far + (fine + 0.2 if scale else 0.1),
        LIKENESS,
    )
    assert (result - picture - 0.1 - fine).abs().mean() < 0.005
