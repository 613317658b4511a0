"""A stand-in for a GPU: values computed on the CPU, in tensors that are held to a GPU's rules.

To Python the tensors say that they are on CUDA. To torch's C++ they are on XLA, to which CUDA's own
autocast rules apply, and which autograd can run without streams.
"""

import ctypes
import math
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import cache
from linecache import getline
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

from . import REFERENCE, ROOT

CUDA = torch.device("cuda", 0)
MAY_MIX = {"copy_", "index", "index_put", "index_put_", "_index_put_impl_"}
READS = {"_local_scalar_dense", "nonzero", "equal", "_unique2"}
PRODUCTS = {"convolution", "convolution_backward", "mm", "addmm", "bmm", "baddbmm"}
FILTER_RADII = {"_upsample_bilinear2d_aa": 1, "_upsample_bicubic2d_aa": 2}
# From the documentation of `torch.use_deterministic_algorithms`.
ATOMIC = {
    *(f"upsample_{x}_backward" for x in ("linear1d", "bilinear2d", "bicubic2d", "trilinear3d")),
    *(f"{x}_pad{n}d_backward" for x in ("replication", "reflection") for n in (1, 2, 3)),
    *(f"{x}_backward" for x in (*FILTER_RADII, "grid_sampler_2d", "grid_sampler_3d")),
    *(f"{x}_backward" for x in ("_adaptive_avg_pool2d", "adaptive_max_pool2d", "avg_pool3d")),
    *("embedding_dense_backward", "histc", "bincount", "put", "nll_loss2d_forward"),
}
SCATTERS = {"index_add", "index_copy", "index_reduce", "scatter", "scatter_add", "scatter_reduce"}
MPS_LACKS = set((REFERENCE / "mps_lacks.txt").read_text().split())


class GpuTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    device, is_cuda, is_mps = CUDA, True, False

    def __new__(cls, values):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls,
            values.shape,
            values.stride(),
            values.storage_offset(),
            dtype=values.dtype,
            device="xla:0",
            _extra_dispatch_keys=torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCUDA),
        )
        tensor.held = values
        return tensor

    def to(self, *args, **kwargs):
        """A move to its own device is no copy."""
        args, kwargs = tree_map_only(
            torch.device, lambda x: torch.device("xla:0") if x.type == "cuda" else x, (args, kwargs)
        )
        return super().to(*args, **kwargs)

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise RuntimeError("a tensor of the stand-in GPU has left its block")


@cache
def is_source(filename):
    path = Path(filename).resolve()
    return path.is_relative_to(ROOT) and path.relative_to(ROOT).parts[0] not in ("tests", ".venv")


def caller():
    frame = sys._getframe()
    while frame and not is_source(frame.f_code.co_filename):
        frame = frame.f_back
    name = frame and frame.f_code.co_filename
    return name and f"{Path(name).name}: {getline(name, frame.f_lineno).strip()}"


def looks_channels_last(x):
    return x.ndim == 4 and x.shape[1] > 1 and x.stride(1) < x.stride(3) and not x.is_contiguous()


def cuda_faults(name, args):
    """Yield what would fail on CUDA, or would not repeat."""
    if name in FILTER_RADII:  # the formula of UpSampleBilinear2d.cu, for its smallest block
        scales = (max(1, old / new) for old, new in zip(args[0].shape[2:], args[1], strict=True))
        height, width = (1 + 2 * math.ceil(FILTER_RADII[name] * scale) for scale in scales)
        if 4 * (33 * height + 32 * width) > 48 * 1024:
            yield "too much shared memory"
    if name in ATOMIC or (name == "cumsum" and args[0].numel() == args[0].shape[args[1]]):
        yield "no fixed order of sums"
    if name.rstrip("_") in SCATTERS:
        dim = args[1] if args[2].ndim > 1 else 0
        if (args[2].sort(dim).values.diff(dim=dim) == 0).any():
            yield "no fixed order at a repeated index"
    cudnn = torch.backends.cudnn
    if name == "convolution_backward" and (cudnn.benchmark or not cudnn.deterministic):
        yield "cuDNN may choose any algorithm"


def mps_faults(name, args):
    """Yield what would fail or be misread on an Apple GPU, with some torch from 2.5 on."""
    if (name in MPS_LACKS and "_for_cpu" not in name) or "adaptive" in name:
        yield "no such operator"
    if any(torch.is_tensor(x) and x.dtype == torch.float64 for x in args):
        yield "no float64"
    if name in ("convolution", "avg_pool2d") and looks_channels_last(x := args[0]):
        if x.storage_offset() or not x.is_contiguous(memory_format=torch.channels_last):
            yield "a channels-last slice is misread"
    elif name == "convolution_backward" and any(map(looks_channels_last, args[:3])):
        yield "channels last in a backward pass"


class StandIn(TorchDispatchMode):
    """`faults` has what a real device would get wrong, and `waits` where CUDA would block.

    `uploads` and `downloads` list the shapes that cross, and `operations` counts what runs on it.
    `broken` maps an operator's name to a function that spoils its result.
    """

    def __init__(self, check):
        super().__init__()
        self.check, self.broken = check, {}
        self.waits, self.faults, self.operations = Counter(), set(), Counter()
        self.uploads, self.downloads = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operation.overloadpacket.__name__
        tensors = list(filter(torch.is_tensor, tree_leaves((args, kwargs))))
        from_gpu = any(isinstance(x, GpuTensor) for x in tensors)
        to_gpu = kwargs["device"].type in ("cuda", "xla") if kwargs.get("device") else from_gpu
        if not from_gpu and not to_gpu:
            return operation(*args, **kwargs)
        values, options = tree_map_only(GpuTensor, lambda x: x.held, (args, kwargs))
        if "device" in options:
            options["device"] = torch.device("cpu")
        if name == "_to_copy" and from_gpu != to_gpu:
            (self.downloads if from_gpu else self.uploads).append(args[0].shape)
            if not kwargs.get("non_blocking"):
                self.waits[caller()] += 1
            elif from_gpu:
                self.faults.add(f"an asynchronous download in {caller()}")
        elif name in READS:
            self.waits[caller()] += 1
        elif from_gpu and any(x.ndim and not isinstance(x, GpuTensor) for x in tensors):
            self.waits[caller()] += 1
            if name not in MAY_MIX or not (name == "copy_" or isinstance(args[0], GpuTensor)):
                self.faults.add(f"two devices in {caller()}")
        self.operations[name] += 1
        self.faults.update(f"{name}: {fault} in {caller()}" for fault in self.check(name, values))
        if name in PRODUCTS and all(x.dtype == torch.bfloat16 for x in tensors):
            # As tensor cores do, and fast on any CPU: sums in float32, rounded once.
            result = operation(*tree_map_only(torch.Tensor, torch.Tensor.float, values), **options)
            result = tree_map_only(torch.Tensor, torch.Tensor.bfloat16, result)
        else:
            result = operation(*values, **options)
        result = self.broken[name](result) if name in self.broken else result
        if not to_gpu or (name == "copy_" and not isinstance(args[0], GpuTensor)):
            return result
        result = tree_map_only(torch.Tensor, GpuTensor, result)
        if operation._schema.is_mutable and result is not None:
            return return_and_correct_aliasing(operation, args, kwargs, result)
        return result

    def attend(self, q, k, v, attn_mask=None, dropout_p=0.0, is_causal=False, scale=None):
        """Replace attention, whose choice of kernel asks the driver."""
        if torch.is_autocast_enabled("cuda"):
            q, k, v = (x.bfloat16() for x in (q, k, v))
        if not q.dtype == k.dtype == v.dtype:
            self.faults.add(f"attention: two dtypes in {caller()}")
        fused = torch.backends.cuda.flash_sdp_enabled()
        if fused and q.is_cuda and any(x.requires_grad for x in (q, k, v)):
            self.faults.add(f"attention: no fixed order of sums in {caller()}")
        mask = None if attn_mask is None else attn_mask.float()
        inputs = (x.float().contiguous() for x in (q, k, v))
        kernel = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        return kernel(*inputs, dropout_p, is_causal, attn_mask=mask, scale=scale)[0].to(q.dtype)


def backward_in_this_thread(*args, **kwargs):
    with torch.autograd.set_multithreading_enabled(False):
        return torch.autograd.graph._engine_run_backward(*args, **kwargs)


@contextmanager
def without_device_guards():
    """Give CUDA and XLA the meta device's guard, which needs no driver."""
    library = ctypes.CDLL(torch._C.__file__)
    guards = (ctypes.c_void_p * 15).in_dll(library, "_ZN3c104impl26device_guard_impl_registryE")
    cuda, xla, meta = 1, 9, 14  # in c10::DeviceType
    before = guards[cuda], guards[xla]
    guards[cuda] = guards[xla] = guards[meta]
    torch._C._set_only_lift_cpu_tensors(True)  # so that `torch.tensor` uploads where it is seen
    try:
        yield
    finally:
        torch._C._set_only_lift_cpu_tensors(False)
        guards[cuda], guards[xla] = before


@contextmanager
def stand_in(apple=False, free_memory=8 * 2**30):
    """Make `CUDA` usable, as an NVIDIA card with bfloat16 or as an Apple GPU."""
    if sys.platform != "linux":
        pytest.skip("the stand-in finds torch's device guards by their name on Linux")
    gpu, attention = StandIn(mps_faults if apple else cuda_faults), F.scaled_dot_product_attention
    card = SimpleNamespace(name="Stand-in", major=0 if apple else 8, total_memory=free_memory)
    answers = {
        "torch.cuda._lazy_init": None,
        "torch.cuda.amp.common.amp_definitely_not_available": False,
        "torch.cuda.is_bf16_supported": True,
        "torch.cuda.get_device_properties": card,
        "torch.cuda.mem_get_info": (free_memory, free_memory),
        "torch.cuda.memory_stats": {},
        "torch.backends.mha.get_fastpath_enabled": not apple,
        "torch.cpu._is_avx512_bf16_supported": False,
    }

    def attend(q, *args, **kwargs):
        return (gpu.attend if isinstance(q, GpuTensor) else attention)(q, *args, **kwargs)

    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch(name, lambda *_, answer=answer, **__: answer))
        stack.enter_context(patch.object(F, "scaled_dot_product_attention", attend))
        stack.enter_context(patch.multiple(GpuTensor, is_cuda=not apple, is_mps=apple))
        stack.enter_context(without_device_guards())
        stack.enter_context(patch("torch.autograd._engine_run_backward", backward_in_this_thread))
        yield stack.enter_context(gpu)
