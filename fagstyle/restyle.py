"""Pictures of any size in, the same pictures restyled out: the door that every caller uses."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from ..backbones import clip
from ..imaging.controls import Controls
from ..imaging.pipeline import Layer, Pipeline
from ..imaging.sizes import Size
from ..runtime.progress import Progress, quiet
from .guidance import Guidance
from .method import Painter
from .objective import History
from .priors.base import Prior
from .sampling import Sampling


class Restyled(NamedTuple):
    pictures: Tensor
    histories: list[History]  # one for each frame


def working_memory(size: Size, prior: Prior, sampling: Sampling, controls: Controls) -> int:
    """The bytes that a step needs on the device, beside the weights."""
    height, width = sampling.sizes(size, prior, controls.stroke_size)[0]
    return clip.WORKING_MEMORY + height * width * prior.bytes_per_pixel


def restyler(
    guidance: Guidance,
    prior: Prior,
    sampling: Sampling = Sampling(),
    controls: Controls = Controls(),
    record: Callable[[int, History], None] = lambda index, history: None,
) -> Pipeline:
    """A function from pictures to restyled ones. All models must be on the prior's device."""
    layers = [
        Layer(Painter(chain, prior, sampling, record), region, weight)
        for chain, region, weight in guidance.by_region()
    ]
    models = (prior, *guidance.models)
    return Pipeline(layers if sampling.strength else [], controls, models, guidance.batches)


def restyle(
    pictures: Tensor,
    guidance: Guidance,
    prior: Prior,
    sampling: Sampling = Sampling(),
    progress: Progress = quiet,
    controls: Controls = Controls(),
) -> Restyled:
    """One call of a `restyler`, with the losses of each frame's first region."""
    histories: dict[int, History] = {}

    def record(index: int, history: History) -> None:
        histories.setdefault(index, history)

    results = restyler(guidance, prior, sampling, controls, record)(pictures, progress)
    return Restyled(results, [histories.get(index, {}) for index in range(len(results))])
