"""The forms that take the place of some of a GPU's kernels, and that the stand-in sees the need."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from support.gpu import CUDA, stand_in
from support.painters import invert, layer
from support.pictures import noise

from geodesic_style.fagstyle.windows import Warp, Windows, cut
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.sizes import pad_replicate, resize, upsample
from geodesic_style.pipeline.core import Pipeline
from geodesic_style.pipeline.stages import Stage
from geodesic_style.runtime.devices import mixed_precision
from geodesic_style.runtime.gradients import differentiable, select_rows

PICTURE = noise(1, 3, 197, 150)
SQUARES = Windows(2).grid((197, 150))
CORNERS = Warp(30, 0.3, 0.3).corners(len(SQUARES), torch.Generator().manual_seed(0))
REPEATED = torch.tensor([3, 0, 3, 3])
OURS = {
    **{
        f"{mode} to {size}": partial(resize, size=size, mode=mode)
        for mode in ("bilinear", "bicubic")
        for size in ((2, 2), (4, 150), (61, 77), (197, 33), (300, 211))
    },
    "upsample": partial(upsample, size=(395, 300)),
    "pad": partial(pad_replicate, margins=(2, 0, 1, 3)),
    "pad one pixel": lambda x: pad_replicate(x[..., :1, :1], (2, 1, 0, 3)),
    "windows": lambda x: cut(x, SQUARES, 96, CORNERS),
    "smaller windows": lambda x: cut(x, SQUARES, 24, CORNERS),
    "rows": lambda x: select_rows(x, REPEATED.to(x.device)),
}


def with_gradient(operator, x):
    result = operator(x := x.detach().requires_grad_())
    (gradient,) = torch.autograd.grad(result, x, noise(*result.shape).to(result))
    return result.detach().cpu(), gradient.cpu()


@pytest.mark.parametrize("name", OURS)
def test_cuda_gets_the_values_and_gradients_of_torchs_own_operator(name):
    with stand_in() as gpu:
        ours = with_gradient(OURS[name], PICTURE.to(CUDA))
    assert gpu.faults == set()
    for mine, torchs in zip(ours, with_gradient(OURS[name], PICTURE), strict=True):
        assert (mine - torchs).abs().max() <= 1e-4 * torchs.abs().max()


@pytest.mark.parametrize(
    ("apple", "operator", "fault"),
    [
        (False, partial(F.interpolate, size=(4, 3), mode="bicubic", antialias=True), "shared"),
        (False, partial(F.interpolate, scale_factor=2, mode="bilinear"), "no fixed order"),
        (False, partial(F.pad, pad=[1] * 4, mode="replicate"), "no fixed order"),
        (False, lambda x: x.index_select(2, REPEATED.to(CUDA)), "repeated index"),
        (False, lambda x: F.scaled_dot_product_attention(x, x, x), "no fixed order"),
        (False, lambda x: F.conv2d(x, x.new_ones(2, 3, 1, 1)), "cuDNN"),
        (False, lambda x: x + PICTURE, "two devices"),
        (False, lambda x: x.to("cpu", non_blocking=True), "asynchronous"),
        (True, lambda x: F.avg_pool2d(x.movedim(3, 1)[:, :4], 2), "misread"),
        (True, lambda x: F.conv2d(x.movedim(3, 1), x.new_ones(2, 150, 1, 1)), "channels last"),
    ],
)
def test_the_stand_in_objects_to_the_plain_operator(apple, operator, fault):
    with stand_in(apple) as gpu:
        with_gradient(operator, PICTURE.to(CUDA))
    assert any(fault in each for each in gpu.faults), gpu.faults


def test_the_stand_in_has_cudas_autocast_rules_and_not_the_cpus():
    with stand_in(), mixed_precision(CUDA):
        product = (x := PICTURE.to(CUDA)) @ x.mT
        assert (product.dtype, product.exp().dtype) == (torch.bfloat16, torch.float32)
        assert resize(x, (2, 2)).dtype == torch.float32


def test_the_hosts_cudnn_settings_come_back_even_after_an_error(monkeypatch):
    monkeypatch.setattr(cudnn := torch.backends.cudnn, "benchmark", True)
    with pytest.raises(InterruptedError), differentiable():
        assert (cudnn.benchmark, cudnn.deterministic) == (False, True)
        raise InterruptedError
    assert (cudnn.benchmark, cudnn.deterministic) == (True, False)


def test_a_repeated_rows_gradient_is_the_same_on_any_number_of_threads():
    select = partial(select_rows, indices=(noise(4096) * 8).long())
    alone, threads = with_gradient(select, noise(8, 256))[1], torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        assert with_gradient(select, noise(8, 256))[1].equal(alone)
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize(
    ("side", "gigabytes", "tile"), [(1024, 8, 1024), (1024, 3, 512), (1024, 1, 256), (512, 2, 1024)]
)
def test_the_first_tile_is_the_largest_that_free_memory_holds(side, gigabytes, tile):
    def paint(frame, tile, _):
        tried.append(tile)
        return invert(frame)

    tried, stage = [], Stage([layer(paint)])
    paint.working_memory = lambda size, controls: 4000 * size[0] * size[1]
    with stand_in(free_memory=gigabytes * 10**9):
        paint.models = [torch.nn.Linear(1, 1).to(CUDA)]
        Pipeline([stage], Controls(faces=False))(torch.zeros(1, 3, side, side))
    assert tried == [tile]
