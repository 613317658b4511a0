"""Gradients inside a host that runs everything in `torch.inference_mode()`."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


@contextmanager
def differentiable(*modules: nn.Module) -> Iterator[None]:
    """Leave inference mode, with grad mode off until it is asked for, and mend `modules`.

    A module that was moved in inference mode, as a GPU load does, holds tensors that autograd
    refuses to save. Any other tensor made before this block must be cloned inside it.
    """
    with torch.inference_mode(False), torch.no_grad():
        for layer in (layer for module in modules for layer in module.modules()):
            for name, parameter in layer.named_parameters(recurse=False):
                if parameter.is_inference():
                    setattr(layer, name, nn.Parameter(parameter.clone(), requires_grad=False))
            for name, buffer in layer.named_buffers(recurse=False):
                if buffer.is_inference():
                    setattr(layer, name, buffer.clone())
        yield
