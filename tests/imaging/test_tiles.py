import random
from itertools import pairwise

import torch
import torch.nn.functional as F
from support.pictures import noise

from geodesic_style.imaging.filters import blur
from geodesic_style.imaging.tiles import (
    boxes,
    in_strips,
    in_tiles,
    sample_patches,
    spans,
    stitch,
)


def test_spans_cover_every_length_with_overlap():
    for length in range(1, 200):
        parts = spans(length, 24, 4)
        assert (parts[0].start, parts[-1].stop) == (0, length)
        assert all(part.stop - part.start <= 24 for part in parts)
        assert all(left.stop - right.start >= 4 for left, right in pairwise(parts))


def test_tiles_give_the_values_and_gradients_of_the_whole():
    seen = []

    def network(x):
        seen.append(max(x.shape[-2:]))
        return F.interpolate(x.sin(), scale_factor=4)

    x = noise(1, 2, 37, 50).requires_grad_()
    tiled = in_tiles(network, x, 16, 4)
    assert max(seen) <= 16
    whole = network(x)
    torch.testing.assert_close(tiled, whole)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), x) for y in (tiled, whole)))


def test_tiles_of_any_picture_lie_on_their_grid_and_stitch_back_to_it():
    draws = random.Random(0)
    for seed in range(150):
        grid, tile = draws.choice([1, 8]), 8 * draws.randint(4, 12)
        size = [grid * draws.randint(1, 300 // grid) for _ in range(2)]
        picture, tiles = noise(1, 2, *size, seed=seed), boxes(size, tile, 16, grid)
        assert all(picture[box][0, 0].numel() <= tile**2 for box in tiles)
        assert all(span.start % grid == span.stop % grid == 0 for b in tiles for span in b[1:])
        torch.testing.assert_close(stitch(tiles, (picture[box] for box in tiles)), picture)


def test_a_swatch_is_bounded_and_samples_the_whole_picture():
    draws = random.Random(0)
    for _ in range(40):
        height, width = (round(2 ** draws.uniform(5, 11)) for _ in range(2))
        places = torch.meshgrid(*(torch.linspace(0, 1, n) for n in (height, width)), indexing="ij")
        sample = sample_patches(torch.stack(places)[None], None, side=512)
        assert sample.picture[0, 0].numel() <= 512**2
        assert sample.visible is None or sample.visible.mean() > 0.3
        assert (sample.picture.mean((2, 3)) - 0.5).abs().max() < 0.02


def test_strips_give_what_the_whole_picture_does():
    picture = torch.rand(1, 1, 700, 4000)
    torch.testing.assert_close(in_strips(lambda x: blur(x, 2), picture, 6), blur(picture, 2))
