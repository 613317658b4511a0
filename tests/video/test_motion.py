import pytest
import torch
from support.pictures import pan, photo

from geodesic_style.pipeline.video.flow import optical_flow, warp


@pytest.mark.parametrize("offset", [(0, 0), (3, 0), (-1.5, 2.25), (11, -7)], ids=str)
def test_a_known_motion_is_found(offset):
    before = photo(192, 192).mean(1, keepdim=True)
    truth = torch.tensor(offset).float().view(1, 2, 1, 1).expand(1, 2, 192, 192)
    error = (optical_flow(before, warp(before, truth)) - truth).norm(dim=1)
    assert error[:, 24:-24, 24:-24].mean() < 0.15


@pytest.mark.parametrize("size", [(1, 1), (1, 200), (64, 64)], ids=str)
def test_a_flat_or_tiny_frame_does_not_move(size):
    frame = torch.full((1, 1, *size), 0.5)
    assert optical_flow(frame, frame).abs().max() < 1e-3


def test_noise_hardly_shakes_the_flow_of_a_pan():
    before, now = pan(photo(192, 195), 2).split(1)
    error = (optical_flow(before, now) - torch.tensor([3, 0])[:, None, None]).norm(dim=1)
    assert error[:, 16:-16, 16:-16].mean() < 0.027  # 0.038 without evening it out
