"""Geodesic Style: pixel-aligned style transfer, as a ComfyUI node pack and as a library."""

WEB_DIRECTORY = "./web"


async def comfy_entrypoint() -> object:
    """Called by ComfyUI. The import is deferred so that the library loads without a host."""
    from .nodes import GeodesicStyleExtension

    return GeodesicStyleExtension()
