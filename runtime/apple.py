"""Apple's GPUs lack some operators, or their gradients, before torch 2.14."""

from collections.abc import Callable

from torch import Tensor


def off_apple(operator: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    """`operator(*tensors)`, by way of the CPU if they are on such a GPU."""
    if not tensors[0].is_mps:
        return operator(*tensors)
    return operator(*(tensor.cpu() for tensor in tensors)).to(tensors[0].device)
