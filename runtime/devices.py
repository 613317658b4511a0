"""Choosing a device, and the precision to use on it."""

import os
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from .errors import InputError

AMD_WITHOUT_BFLOAT16 = ("gfx8", "gfx900", "gfx906", "gfx10")  # RDNA2 and older


def choose_device(name: str | None = None) -> torch.device:
    """Return the named device, or the best of CUDA, MPS and CPU; under `torchrun`, its own GPU."""
    if name is None and not torch.cuda.is_available():
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    if name in (None, "cuda") and torch.cuda.is_available() and "LOCAL_RANK" in os.environ:
        if (rank := int(os.environ["LOCAL_RANK"])) >= (count := torch.cuda.device_count()):
            raise InputError(f"this machine has {count} GPUs: start no more processes than that")
        torch.cuda.set_device(rank)
        return torch.device("cuda", rank)
    if name is None:
        return torch.device("cuda")
    try:
        (probe := torch.zeros(1, device=name)).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:300]
        raise InputError(f"device {name!r} cannot be used: {cause}") from error
    return probe.device


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


def to_device(values: Tensor | Sequence[float], like: Tensor) -> Tensor:
    """Upload `values` to the device of `like`. Floats also get its precision.

    A plain `.to` would wait until CUDA had finished all that is queued.
    """
    values = values if isinstance(values, Tensor) else torch.tensor(values, dtype=like.dtype)
    dtype = like.dtype if values.is_floating_point() else None
    return values.to(like.device, dtype, non_blocking=like.is_cuda)


def has_bfloat16(gpu: torch.device) -> bool:
    """torch's own `is_bf16_supported` says yes to every AMD card."""
    properties = torch.cuda.get_device_properties(gpu)
    if torch.version.hip:
        return not properties.gcnArchName.startswith(AMD_WITHOUT_BFLOAT16)
    return properties.major >= 8


use_bfloat16: Callable[[torch.device], bool] = has_bfloat16  # a host puts its own rule here


def mixed_precision(device: torch.device) -> torch.autocast:
    """Run networks in bfloat16 where the hardware multiplies it natively, and so faster.

    Emulated bfloat16 is slower than float32, and float16 would need its gradients scaled.
    """
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=use_bfloat16(device))
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def attend(queries: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
    """A CPU's fused attention gains nothing from bfloat16, and so takes twice as long or more."""
    if queries.is_cpu and values.dtype == torch.bfloat16:
        return (scale * queries @ keys.mT).softmax(-1) @ values
    return nn.functional.scaled_dot_product_attention(queries, keys, values, scale=scale)


def conv_layout(x: Tensor) -> Tensor:
    """Store [B, C, H, W] channels last, which convolves fastest, except on Apple's GPUs."""
    return contiguous_if_mps(x) if x.is_mps else x.contiguous(memory_format=torch.channels_last)


def contiguous_if_mps(x: Tensor) -> Tensor:
    """MPS misreads channels-last slices, and its convolutions fail or crawl on such gradients."""
    if x.is_mps and (x := x.contiguous()).requires_grad:
        x.register_hook(Tensor.contiguous)
    return x


def on_cpu_if_mps(operator: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    """Apply an `operator` that Apple's GPUs lack, on the CPU if `tensors` are on one."""
    if not tensors[0].is_mps:
        return operator(*tensors)
    return operator(*(tensor.cpu() for tensor in tensors)).to(tensors[0].device)
