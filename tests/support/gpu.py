"""A stand-in for a GPU: the meta device, held to a GPU's rules. It computes only shapes."""

import traceback
from collections import Counter
from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from . import ROOT

aten = torch.ops.aten
MAY_MIX = {aten.copy_, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


def caller():
    for frame in reversed(traceback.extract_stack()):
        path = Path(frame.filename).resolve()
        if path.is_relative_to(ROOT) and path.relative_to(ROOT).parts[0] not in ("tests", ".venv"):
            return f"{path.name}: {frame.line}"


class StandIn(TorchDispatchMode):
    """`waits` counts the lines at which CUDA would wait for the device.

    `uploads` and `downloads` list the shapes that cross, and `operations` what runs on it.
    """

    def __init__(self):
        super().__init__()
        self.waits, self.faults, self.operations = Counter(), set(), Counter()
        self.uploads, self.downloads = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, kind = kwargs or {}, operation.overloadpacket
        tensors = list(filter(torch.is_tensor, tree_leaves((args, kwargs))))
        ours = [tensor for tensor in tensors if tensor.is_meta]
        if kind is aten._to_copy and kwargs.get("device", args[0].device) != args[0].device:
            (self.downloads if ours else self.uploads).append(args[0].shape)
            if not kwargs.get("non_blocking"):
                self.waits[caller()] += 1
            if ours:
                return torch.full(args[0].shape, 0.5).to(kwargs.get("dtype", args[0].dtype))
        elif ours and kind is aten._local_scalar_dense:
            self.waits[caller()] += 1
            return "isfinite" in caller() if args[0].dtype == torch.bool else 0.5
        elif ours and any(tensor.ndim and not tensor.is_meta for tensor in tensors):
            self.waits[caller()] += 1
            if kind not in MAY_MIX:
                self.faults.add(f"two devices in {caller()}")
        result = operation(*args, **kwargs)
        ours += [x for x in tree_leaves(result) if torch.is_tensor(x) and x.is_meta]
        if ours:
            self.operations[kind.__name__] += 1
        if ours and ("adaptive" in str(kind) or torch.float64 in [x.dtype for x in ours]):
            self.faults.add(f"what Apple's MPS lacks in {caller()}")
        return result
