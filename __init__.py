"""Geodesic Style: pixel-aligned style transfer, as a ComfyUI node pack and as a library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *  # noqa: F403

WEB_DIRECTORY = "./web"
__all__ = [
    *(
        "from_painting",
        "from_text",
        "from_palette",
        "from_edit",
        "from_pairs",
        "from_look",
        "audition",
    ),
    *("paint_files", "paint_clip", "BatchReport"),
    *("read_picture", "write_picture", "read_mask", "read_look", "save_look", "save_lut"),
    *("Controls", "Look", "Prompt", "Reference", "Terms", "StyleError"),
]


def __getattr__(name: str) -> Any:
    """The names of `api`, which imports torch, when they are first used."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".api", __name__), name)


async def comfy_entrypoint() -> object:
    """Called by ComfyUI. The import is deferred so that the library loads without a host."""
    from .nodes import GeodesicStyleExtension

    return GeodesicStyleExtension()
