"""Nodes that bring in a model."""

from comfy_api.latest import io

from ..backbones.store import CLIP, DINO, VGG, Role
from ..fagstyle.priors import PRIOR, REMEDY
from ..scin_transfer.weights import SCIN
from .models import STORE
from .sockets import CATEGORY, MODELS, aliases


def _loader(
    role: Role, kind: str, title: str, about: str, tooltip: str, default: str = ""
) -> type[io.ComfyNode]:
    """Make a node that offers the role's known models, and the files in models/geodesic_style."""

    class Loader(io.ComfyNode):
        @classmethod
        def define_schema(cls) -> io.Schema:
            name = io.Combo.Input(
                "name",
                [*role.known, *STORE.files()],
                default=default or role.default,
                tooltip=tooltip,
            )
            return io.Schema(
                node_id=f"GeoStyleLoad{kind}",
                display_name=title,
                category=CATEGORY,
                description=about,
                search_aliases=aliases(),
                inputs=[name],
                outputs=[MODELS[role.name].Output(display_name=role.name)],
            )

        @classmethod
        def fingerprint_inputs(cls, name: str | None = None) -> int:
            path = STORE.locate(name or role.default)
            return path.stat().st_mtime_ns if path.is_file() else 0

        @classmethod
        def validate_inputs(cls, name: str | None = None) -> bool:
            """Let a missing file through: loading it says where it belongs and where to get it."""
            return True

        @classmethod
        def execute(cls, name: str) -> io.NodeOutput:
            return io.NodeOutput(STORE.get(role, name))

    return Loader


LOADERS = [
    _loader(
        CLIP,
        "CLIP",
        "Load Style CLIP",
        "The CLIP model that judges a picture against the prompt.",
        "ViT-B-32 is the default. ViT-B-16 sees finer detail, and is four times as slow. Each "
        "is downloaded once (600 MB). Files come from models/geodesic_style.",
    ),
    _loader(
        VGG,
        "VGG",
        "Load Style VGG",
        "The network that compares textures and small shapes.",
        "Each is downloaded once (59 or 80 MB). Files come from models/geodesic_style.",
    ),
    _loader(
        DINO,
        "DINO",
        "Load Style DINO",
        "The network that finds faces, and tells sky from foliage.",
        "It is downloaded once (88 MB). Files come from models/geodesic_style.",
    ),
    _loader(
        PRIOR,
        "Prior",
        "Load Style Prior",
        "The diffusion model that the Guided DDPM Sampler draws with.",
        REMEDY,
    ),
    _loader(
        SCIN,
        "SCIN",
        "Load SCIN Model",
        "The network of the SCIN Transformer Stylizer.",
        "Studio paints best, and starter faster. Your own come from models/geodesic_style.",
        default="starter",  # the other one needs no loader
    ),
]
