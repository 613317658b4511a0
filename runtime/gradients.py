"""Gradients that repeat bit for bit, inside a host that runs in `torch.inference_mode()`.

A descent amplifies rounding, and many of CUDA's backward kernels add atomically, in no fixed order.
`torch.use_deterministic_algorithms` has no form of `grid_sample` or antialiased resizing.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from .devices import on_cpu_if_mps

Operator = Callable[[Tensor], Tensor]


@contextmanager
def differentiable(*modules: nn.Module) -> Iterator[None]:
    """Leave inference mode, with grad mode off until it is asked for, and make `modules` usable.

    A module that was moved in inference mode, as a GPU load does, holds tensors that autograd
    refuses to save. Any other tensor made before this block must be cloned inside it.
    """
    with torch.inference_mode(False), torch.no_grad(), _deterministic_cudnn():
        for layer in (layer for module in modules for layer in module.modules()):
            for name, parameter in layer.named_parameters(recurse=False):
                if parameter.is_inference():
                    setattr(layer, name, nn.Parameter(parameter.clone(), requires_grad=False))
            for name, buffer in layer.named_buffers(recurse=False):
                if buffer.is_inference():
                    setattr(layer, name, buffer.clone())
        yield


@contextmanager
def _deterministic_cudnn() -> Iterator[None]:
    """`cudnn.flags` would also reset the host's other settings."""
    cudnn = torch.backends.cudnn
    before = cudnn.deterministic, cudnn.benchmark
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        cudnn.deterministic, cudnn.benchmark = before


def deterministic_attention(x: Tensor) -> AbstractContextManager[object]:
    """Keep CUDA's fused attention kernels away from `x`, if it will be differentiated."""
    return sdpa_kernel(SDPBackend.MATH) if x.is_cuda and x.requires_grad else nullcontext()


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, operator: Operator, adjoint: Operator) -> Tensor:
        ctx.adjoint = adjoint
        return operator(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.adjoint(gradient), None, None


def apply_linear(operator: Operator, adjoint: Operator, x: Tensor) -> Tensor:
    """Apply a linear `operator`. On CUDA, `adjoint` takes the place of its backward kernel."""
    return _Linear.apply(x, operator, adjoint) if x.is_cuda and x.requires_grad else operator(x)


def select_rows(rows: Tensor, indices: Tensor) -> Tensor:
    """Index [..., N, C] along N. The gradient of a repeated row is summed in a fixed order."""
    if rows.is_cuda:  # where indexing sorts, and `index_select` adds atomically; a CPU is opposite
        return rows[..., indices, :]
    return on_cpu_if_mps(lambda x, chosen: x.index_select(-2, chosen), rows, indices)
