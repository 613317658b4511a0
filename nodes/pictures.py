"""Nodes that bring in a picture, and the examples that the workflows open with."""

import logging
from pathlib import Path

import folder_paths
import torch
from comfy_api.latest import io

from ..imaging import examples
from ..imaging.files import read_picture
from ..runtime.atomic import atomic_write
from .sockets import CATEGORY, NO_MASK, aliases, to_image

log = logging.getLogger(__name__)
PREFIX = "geodesic-"
MASKED = "clipspace-"  # how the mask editor names its files, whose alpha is the painted mask


def offer_examples() -> None:
    """The editor previews, and Load Video opens, only what is in ComfyUI's input folder."""
    try:
        for source in examples.FOLDER.iterdir():
            target = Path(folder_paths.get_input_directory(), PREFIX + source.name)
            if not target.exists():
                with atomic_write(target) as file:
                    file.write(source.read_bytes())
    except OSError as error:
        log.warning("Geodesic Style's workflows will open without their examples: %s", error)


class LoadPicture(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        names = [path.name for path in Path(folder_paths.get_input_directory()).glob("[!.]*")]
        return io.Schema(
            node_id="GeoStyleLoadPicture",
            display_name="Load Picture",
            category=CATEGORY,
            description="A photo or a painting, with its transparency and its true colours.",
            search_aliases=aliases("example picture", "upload", "cut-out", "transparent", "alpha"),
            inputs=[
                io.Combo.Input(
                    "image",  # the mask editor looks for this name
                    options=sorted(folder_paths.filter_files_content_types(names, ["image"])),
                    upload=io.UploadType.image,
                    tooltip="Choose an example, upload your own, or drop a file on the node.",
                )
            ],
            outputs=[
                io.Image.Output(),
                io.Mask.Output(tooltip="White where you painted in the mask editor."),
            ],
        )

    @classmethod
    def validate_inputs(cls, image: str | None = None) -> bool | str:
        found = image is None or folder_paths.exists_annotated_filepath(image)
        return found or f"{image} is not in ComfyUI's input folder: choose or upload a picture"

    @classmethod
    def fingerprint_inputs(cls, image: str | None = None) -> int:
        return _path(image).stat().st_mtime_ns if image else 0

    @classmethod
    def execute(cls, image: str) -> io.NodeOutput:
        picture, mask = read_picture(path := _path(image)), torch.zeros(1, *NO_MASK)
        if path.name.startswith(MASKED) and picture.shape[1] == 4:
            picture, mask = picture[:, :3], 1 - picture[:, 3]
        return io.NodeOutput(to_image(picture), mask)


def _path(name: str) -> Path:
    return Path(folder_paths.get_annotated_filepath(name))


class ExamplePicture(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleExample",
            display_name="Example Picture",
            category=CATEGORY,
            description="A shipped picture. Load Picture also shows it, and takes your own.",
            is_deprecated=True,
            inputs=[
                io.Combo.Input(
                    "name",
                    options=[*examples.EXAMPLES, examples.CLIP],
                    tooltip="A photo, a painting, or a short video.",
                )
            ],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def execute(cls, name: str) -> io.NodeOutput:
        return io.NodeOutput(to_image(examples.example(name)))
