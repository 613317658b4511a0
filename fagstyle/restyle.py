"""The pipeline that restyles under a guidance chain."""

from collections.abc import Callable

from torch import Tensor

from ..imaging.controls import Controls
from ..imaging.pipeline import Layer, Pipeline, Stage
from ..imaging.sizes import resize, size_of
from .faces import face_map
from .guidance import Guidance
from .losses.style import StyleLoss
from .method import PaperMethod, TextMethod
from .objective import History
from .priors.base import Prior
from .sampling import Sampling

METHODS: dict[str, type[TextMethod | PaperMethod]] = {"anchored": TextMethod, "paper": PaperMethod}
FACE_LIKENESS = 0.5


def restyler(
    guidance: Guidance,
    prior: Prior,
    sampling: Sampling = Sampling(),
    controls: Controls = Controls(),
    record: Callable[[History], None] = lambda history: None,
) -> Pipeline:
    """A function from pictures to restyled ones. All models must be on the prior's device.

    `record` is given the losses of each frame and region, which fill as the steps go.
    """
    method, chains = METHODS[sampling.mode_for(prior)], guidance.by_region()
    layers = [Layer(method(chain, prior, sampling, record), r, w) for chain, r, w in chains]
    words = [x for chain, *_ in chains for x in chain.pulling.losses if isinstance(x, StyleLoss)]

    def faces(photo: Tensor) -> Tensor | None:
        if not words or method is PaperMethod:
            return None
        size = sampling.sizes(size_of(photo), prior, controls.stroke_size)[0]
        small = resize(photo, size).clamp(0, 1).to(next(prior.parameters()))
        return FACE_LIKENESS * face_map(words[0].clip, small, words[0].windows.across)

    return Pipeline([Stage(layers if sampling.strength else [])], controls, guidance.batches, faces)
