"""The pipeline of one pass."""

from functools import partial
from typing import Any

from ..backbones.dino import Dino
from ..backbones.store import DINO, ModelStore
from ..backbones.vgg import Vgg
from ..imaging.controls import Controls
from ..imaging.references import Style
from ..pipeline.core import Pipeline
from ..settings.painting import Stylizing
from .method import ScinMethod
from .network.base import StyleNetwork
from .network.scin import Scin
from .postprocess.method import PostprocessedMethod


def stylizer(
    style: Style,
    network: StyleNetwork,
    vgg: Vgg,
    strength: float = Stylizing.strength,
    controls: Controls = Controls(),
    *,
    dino: Dino | None = None,
    brushwork: float = 0,
    **settings: Any,
) -> Pipeline:
    """Build the pipeline of one pass, with `Stylizing`'s settings. It encodes the style once.

    The models must be on one device. `brushwork` is that of any strokes that will follow.
    """
    chosen = Stylizing(strength=strength, **settings)
    network.check_backbone(vgg)
    needs_dino = strength and (chosen.match or controls.faces)
    dino = ModelStore.beside(vgg).get(DINO, dino) if needs_dino else None
    kind = PostprocessedMethod if isinstance(network, Scin) else ScinMethod
    method = partial(
        kind, network=network, vgg=vgg, dino=dino, settings=chosen, brushwork=brushwork
    )
    return Pipeline.of_references(style, method, controls, dino, cost=bool(strength))
