"""The pipeline that restyles under a guidance chain."""

from collections.abc import Callable

from ..backbones.dino import Dino
from ..backbones.store import DINO, ModelStore
from ..imaging.controls import Controls
from ..pipeline.core import Pipeline
from ..pipeline.frame import Layer, Stage
from .guidance import Guidance
from .method import PaperMethod, TextMethod
from .objective import History
from .priors.base import Prior
from .sampling import Sampling

METHODS: dict[str, type[TextMethod | PaperMethod]] = {"anchored": TextMethod, "paper": PaperMethod}


def restyler(
    guidance: Guidance,
    prior: Prior,
    sampling: Sampling = Sampling(),
    controls: Controls = Controls(),
    record: Callable[[History], None] = lambda history: None,
    dino: Dino | None = None,
) -> Pipeline:
    """Build the pipeline of guided diffusion. All models must be on the prior's device.

    `record` is given the losses of each frame and region, which fill as the steps go.
    """
    method, chains = METHODS[sampling.mode_for(prior)], guidance.by_region()
    dino = ModelStore.beside(prior).get(DINO, dino) if sampling.strength else None
    layers = [Layer(method(chain, prior, dino, sampling, record), r, w) for chain, r, w in chains]
    stage = Stage(layers if sampling.strength else [], cost=sampling.steps)
    return Pipeline([stage], controls, guidance.batches, dino)
