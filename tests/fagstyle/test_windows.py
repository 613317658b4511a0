import random
from itertools import islice

import torch
from support.pictures import noise

from geodesic_style.fagstyle.windows import Windows, cut


def coverage(squares, size):
    """How many of `squares` hold each pixel."""
    x, y, side = squares.T[..., None]
    rows, columns = (
        ((torch.arange(length) + 0.5 - centre).abs() <= side / 2).float()
        for length, centre in zip(size, (y, x), strict=True)
    )
    return rows.T @ columns


def test_the_papers_grid():
    squares = Windows(across=7).grid((256, 256))
    assert squares.tolist() == [[x, y, 64] for y in range(32, 225, 32) for x in range(32, 225, 32)]


def test_windows_stay_inside_and_cover_every_pixel_of_any_shape():
    draws = random.Random(0)
    for _ in range(200):
        size, across = (draws.randint(8, 700), draws.randint(8, 700)), draws.randint(1, 9)
        squares = Windows(across).grid(size)
        assert coverage(squares, size).min() >= 1
        assert (squares[:, :2] - squares[:, 2:] / 2).min() > -1e-3
        assert (squares[:, :2] + squares[:, 2:] / 2 - torch.tensor(size[::-1])).max() < 1e-3


def test_every_window_is_visited_before_any_is_repeated():
    visits = torch.cat(list(islice(Windows(7, 10).steps((256, 256), torch.Generator()), 10)))
    assert len(visits[:49].unique(dim=0)) == len(visits[49:98].unique(dim=0)) == 49


def test_random_windows_are_placed_anew():
    steps = Windows(3, 9, sliding=False).steps((100, 150), torch.Generator())
    assert len(torch.cat(list(islice(steps, 4))).unique(dim=0)) == 36


def test_an_unwarped_cut_is_a_slice():
    picture = noise(1, 3, 40, 60)
    view = cut(picture, torch.tensor([[30.0, 18, 16]]), 16)
    torch.testing.assert_close(view, picture[..., 10:26, 22:38], atol=1e-4, rtol=0)
