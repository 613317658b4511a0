"""Counting the operators of some work. On a GPU, small pictures are bound by their launches."""

from typing import Any

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

READS = {"_local_scalar_dense", "nonzero", "equal", "_unique2"}  # whose results the CPU waits for


class Launches(TorchDispatchMode):
    """Views launch nothing. On a CPU alone, all that a GPU would run or wait for is counted too."""

    def __init__(self) -> None:
        super().__init__()
        self.operators = self.waits = 0
        self.values = {True: 0, False: 0}  # that were written, by whether on the CPU

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if not func.is_view:
            inputs, outputs = (
                [x for x in tree_leaves(y) if isinstance(x, Tensor)] for y in (args, result)
            )
            downloads = any(not x.is_cpu for x in inputs) and any(x.is_cpu for x in outputs)
            self.operators += 1
            self.waits += downloads or func.overloadpacket.__name__ in READS
            for tensor in outputs:
                self.values[tensor.is_cpu] += tensor.numel()
        return result

    @property
    def on_cpu(self) -> float:
        """The share of the values that the CPU computed."""
        return self.values[True] / max(1, sum(self.values.values()))
