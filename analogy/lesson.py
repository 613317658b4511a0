"""A lesson is all that was learned from an artist's pairs, as the named tensors of one file."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.func import functional_call

from ..backbones.dino import Dino
from ..imaging.references import Reference, normalise_mix
from ..imaging.sizes import pad_replicate
from ..runtime.devices import device_of, to_device
from ..runtime.errors import InputError
from .flats import MAX_INKS, flatten
from .network import REACH, Manner, guides_of
from .recall import SWATCHES, Memory, familiarity, recall

CELLS = 24  # of DINOv2, across a picture
MIN_SIDE, MAX_SIDE = 16, 1024


class Lesson:
    """It checks its tensors, since a look may come from a stranger."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self.tensors = dict(sorted(tensors.items()))
        with torch.device("meta"):
            self._network = Manner()
        shapes = {f"manner.{name}": x.shape for name, x in self._network.state_dict().items()}
        cells, inks = len(tensors["memory.tokens"]), min(len(tensors["inks"]), MAX_INKS)
        expected = shapes | {
            "memory.table": (3, *[len(tensors["memory.table"][0])] * 3),
            "memory.swatches": (SWATCHES, 3),
            "memory.tokens": (cells, 384),
            "memory.sums": (cells, SWATCHES, 4),
            "inks": (inks, 3),
        }
        for name, shape in expected.items():
            if tensors[name].shape != shape or not tensors[name].isfinite().all():
                raise InputError(f"what it learned has an unfit {name}")
        self.side, self.brushwork = float(tensors["side"]), float(tensors["brushwork"])
        if not (MIN_SIDE <= self.side <= MAX_SIDE and 0 <= self.brushwork <= 1):
            raise InputError("what it learned has an unfit side or brushwork")
        self.marks = normalise_mix([Reference(x / 255) for x in self._part("marks").values()])

    @staticmethod
    def of(
        network: Manner,
        memory: Memory,
        inks: Tensor,
        side: float,
        brushwork: float,
        marks: Sequence[Tensor],
    ) -> "Lesson":
        """`side` is the pairs' mean side. `marks` are their paint, less what `network` draws."""
        halved = memory._replace(tokens=memory.tokens.half(), sums=memory.sums.half())
        tensors = {
            **{f"manner.{name}": x for name, x in network.state_dict().items()},
            **{f"memory.{name}": x for name, x in halved._asdict().items()},
            **{f"marks.{n}": (255 * x.clamp(0, 1)).round().byte() for n, x in enumerate(marks)},
            **{"inks": inks, "side": torch.tensor(side), "brushwork": torch.tensor(brushwork)},
        }
        return Lesson({name: x.cpu().contiguous() for name, x in tensors.items()})

    def draw(self, photo: Tensor, dino: Dino) -> Tensor:
        """Give `photo`, of about the lesson's `side`, the artist's colours, flats and lines."""
        memory = Memory(**{x: y.to(photo) for x, y in self._part("memory").items()})
        recalled = recall(memory, photo, dino.meaning(photo, CELLS))
        guides = guides_of(photo, recalled, familiarity(memory, photo)).to(device_of(dino))
        weights = {name: to_device(x, guides) for name, x in self._part("manner").items()}
        drawn = functional_call(self._network, weights, pad_replicate(guides, [REACH] * 4))
        return drawn.to(photo).clamp(0, 1)

    def flatten(self, drawn: Tensor) -> Tensor:
        inks = self.tensors["inks"]
        return flatten(drawn, to_device(inks, drawn)) if len(inks) else drawn

    def _part(self, name: str) -> dict[str, Tensor]:
        members = ((key.partition("."), x) for key, x in self.tensors.items())
        return {rest: x for (first, _, rest), x in members if first == name}
