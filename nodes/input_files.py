"""The files behind the pictures of a graph, and copies of them that a browser can show."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import folder_paths
import torch
from aiohttp import web
from PIL import ExifTags, Image
from server import PromptServer

from nodes import EXTENSION_WEB_DIRS

from ..imaging.channels import to_rgb
from ..imaging.files import read_picture, write_picture
from ..imaging.sizes import shrink
from ..runtime.errors import StyleError

MASKED = "clipspace-"  # how the mask editor names its files, whose alpha is the painted mask
VIEWS, VIEW_SIDE = "geodesic-view/", 2048  # a view is VIEWS, its picture's name, and ".png"
LOADERS = "GeoStyleLoadPicture", "LoadImage"
# The inputs that lead from a node towards the picture that its result is made of, by priority.
TOWARDS_PHOTO = "original", "image", "images", "samples", "latent_image", "pixels"
Graph = Mapping[str, Any]


def path_of(name: str) -> Path:
    return Path(folder_paths.get_annotated_filepath(name))


def is_masked(name: str) -> bool:
    return Path(name).name.startswith(MASKED)


def users_file(image: str, source: str = "") -> str:
    """Name the file that a loader's `image` stands for, if it is a view or the mask editor's."""
    name = source if Path(source).suffix and is_masked(image) else image
    return name.removeprefix(VIEWS).removesuffix(".png") if name.startswith(VIEWS) else name


def file_behind(graph: Graph, node: str, socket: str) -> Path | None:
    """Follow the wire into `socket` of `node` back to a loader, and return that loader's file."""

    def wired(node: str, *sockets: str) -> str:
        inputs = graph.get(node, {}).get("inputs", {})
        return next((inputs[x][0] for x in sockets if isinstance(inputs.get(x), list)), "")

    found = wired(node, socket)
    while found in graph and graph[found]["class_type"] not in LOADERS:
        found = wired(wired(found, "controls"), "onto") or wired(found, *TOWARDS_PHOTO)
    inputs = graph.get(found, {}).get("inputs", {})
    image, source = inputs.get("image"), inputs.get("source", "")
    typed = isinstance(image, str) and isinstance(source, str)  # and not wired
    return path_of(users_file(image, source)) if typed else None


def viewable(name: str) -> str:
    """Return `name`, or that of an upright 8-bit copy if the editor would show it wrongly."""
    with Image.open(path := path_of(name)) as file:
        plain = file.format in ("PNG", "JPEG", "MPO", "WEBP") and not file.mode.startswith("I")
        if plain and file.getexif().get(ExifTags.Base.Orientation, 1) == 1:
            return name
    picture = read_picture(path)
    small = shrink(torch.cat([to_rgb(picture), picture[:, 3:]], dim=1), VIEW_SIDE)
    write_picture(small, path_of(view := f"{VIEWS}{name}.png"), quick=True)
    return view


def add_routes() -> None:
    if quote((pack := Path(__file__).parents[1]).name) != pack.name:
        # ComfyUI cannot serve the extension under a folder's name that has a space.
        EXTENSION_WEB_DIRS["geodesic-style"] = str(pack / "web")

    @PromptServer.instance.routes.post("/geodesic_style/viewable")
    async def reply(request: web.Request) -> web.Response:
        name = await request.text()
        try:
            if folder_paths.annotated_filepath(name)[1] or name.startswith(VIEWS):
                return web.Response(text=name)
            return web.Response(text=await asyncio.to_thread(viewable, name))
        except (StyleError, OSError, ValueError, Image.DecompressionBombError):
            return web.Response(text=name)  # Load Picture says what is wrong with it
