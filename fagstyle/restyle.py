"""The pipeline that restyles under a guidance chain."""

from collections.abc import Callable

from ..backbones.dino import Dino
from ..backbones.store import DINO, ModelStore
from ..imaging.controls import Controls
from ..pipeline.core import Pipeline
from ..pipeline.stages import Layer, Stage
from ..strokes.enlarge import EnlargeMethod
from .guidance import Guidance
from .method import AnchoredMethod, PaperMethod
from .objective import History
from .priors.base import Prior
from .sampling import Sampling

METHODS: dict[str, type[AnchoredMethod | PaperMethod]] = {
    "anchored": AnchoredMethod,
    "paper": PaperMethod,
}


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
    mode, chains = sampling.mode_for(prior), guidance.by_region()
    dino = ModelStore.beside(prior).get(DINO, dino) if sampling.strength else None
    first, finer = [], []
    for chain, region, weight in chains if sampling.strength else ():
        method = METHODS[mode](chain, prior, dino, sampling, record)
        first.append(Layer(method, region, weight))
        if isinstance(method, AnchoredMethod):
            enlarge = EnlargeMethod((), lambda *_: sampling.strength, sampling.seed, method.brushed)
            finer.append(Layer(enlarge, region, weight))
    local = mode == "anchored" and not sampling.working_size
    stages = [
        Stage(
            first, sampling.steps, "first" if finer else "whole", sampling.working_size, local=local
        ),
        Stage(finer, 1, "finer", sampling.working_size),
    ]
    return Pipeline(stages, controls, guidance.batches, dino)
