"""An encoded style: all that the network needs of a reference, for any number of pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Memory:
    """The attention keys and values of one reference, and its weight in a mix."""

    weight: float
    keys: Sequence[Tensor]  # for each attention layer, in the order of their use
    values: Sequence[Tensor]


@dataclass(frozen=True)
class StyleCode:
    memories: Sequence[Memory]
    affine: dict[str, Tensor]  # gains and offsets by name; a mix of styles averages them

    def __getitem__(self, index: Tensor) -> "StyleCode":
        memories = [
            Memory(m.weight, [k[index] for k in m.keys], [v[index] for v in m.values])
            for m in self.memories
        ]
        return StyleCode(memories, {name: value[index] for name, value in self.affine.items()})


def mix_codes(codes: Sequence[StyleCode], weights: Sequence[float]) -> StyleCode:
    """Interpolate styles. The weights sum to 1, and a negative one leads away from its style."""
    pairs = list(zip(weights, codes, strict=True))
    memories = [Memory(w * m.weight, m.keys, m.values) for w, code in pairs for m in code.memories]
    affine = {
        name: sum((w * code.affine[name] for w, code in pairs), start=0 * like)
        for name, like in codes[0].affine.items()
    }
    return StyleCode(memories, affine)
