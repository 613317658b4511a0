from itertools import pairwise

import torch
import torch.nn.functional as F
from support.pictures import noise

from geodesic_style.imaging.tiles import in_tiles, spans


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
