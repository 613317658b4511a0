"""Nodes that bring in a model."""

from collections.abc import Callable
from typing import Any

from comfy_api.latest import io

from ..backbones import clip, dino, vgg
from ..fagstyle import priors
from . import models
from .sockets import CATEGORY, CLIP, DINO, PRIOR, SCIN, VGG, aliases


def _loader(
    kind: str,
    title: str,
    description: str,
    own: list[str],
    tooltip: str,
    output: io.Output,
    load: Callable[[str], Any],
) -> type[io.ComfyNode]:
    """A node that offers its `own` models, and the files in models/geodesic_style."""

    class Loader(io.ComfyNode):
        @classmethod
        def define_schema(cls) -> io.Schema:
            name = io.Combo.Input("name", [*own, *models.files()], default=own[0], tooltip=tooltip)
            return io.Schema(
                node_id=f"GeoStyleLoad{kind}",
                display_name=title,
                category=CATEGORY,
                description=description,
                search_aliases=aliases(),
                inputs=[name],
                outputs=[output],
            )

        @classmethod
        def fingerprint_inputs(cls, name: str | None = None) -> int:
            return models.file_version(name) if name else 0

        @classmethod
        def validate_inputs(cls, name: str | None = None) -> bool:
            """Let a missing file through: loading it says where it belongs and where to get it."""
            return True

        @classmethod
        def execute(cls, name: str) -> io.NodeOutput:
            return io.NodeOutput(load(name))

    return Loader


LOADERS = [
    _loader(
        "CLIP",
        "Load Style CLIP",
        "The CLIP model that judges a picture against the prompt.",
        list(clip.MODELS),
        "ViT-B-32 is the default. ViT-B-16 sees finer detail, and is four times as slow. Each "
        "is downloaded once (600 MB). Files come from models/geodesic_style.",
        CLIP.Output(display_name="clip"),
        models.get_clip,
    ),
    _loader(
        "VGG",
        "Load Style VGG",
        "The network that compares textures and small shapes.",
        list(vgg.MODELS),
        "Each is downloaded once (59 or 80 MB). Files come from models/geodesic_style.",
        VGG.Output(display_name="vgg"),
        models.get_vgg,
    ),
    _loader(
        "DINO",
        "Load Style DINO",
        "The network that finds faces, and tells sky from foliage.",
        list(dino.MODELS),
        "It is downloaded once (88 MB). Files come from models/geodesic_style.",
        DINO.Output(display_name="dino"),
        models.get_dino,
    ),
    _loader(
        "Prior",
        "Load Style Prior",
        "The diffusion model that the Guided DDPM Sampler draws with.",
        [models.BUILT_IN],
        priors.REMEDY,
        PRIOR.Output(display_name="prior"),
        models.get_prior,
    ),
    _loader(
        "SCIN",
        "Load SCIN Model",
        "The network of the SCIN Transformer Stylizer.",
        [models.STARTER],
        "The starter ships with the pack. Your own come from models/geodesic_style.",
        SCIN.Output(display_name="model"),
        models.get_scin,
    ),
]
