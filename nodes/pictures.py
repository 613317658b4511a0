"""Nodes that bring in a picture, and the examples that the workflows open with."""

import logging
from pathlib import Path

import folder_paths
import torch
from comfy_api.latest import io

from ..imaging import examples
from ..imaging.files import read_picture
from ..imaging.sizes import require_same_shape, resize, size_of
from ..runtime.atomic import atomic_write
from .input_files import is_masked, path_of, users_file
from .sockets import CATEGORY, NO_MASK, aliases, to_image

log = logging.getLogger(__name__)
PREFIX = "geodesic-"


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
                ),
                io.String.Input(
                    "source",
                    default="",
                    tooltip="Set by the editor: your file, while image is the mask editor's copy.",
                    optional=True,
                ),
            ],
            outputs=[
                io.Image.Output(),
                io.Mask.Output(tooltip="White where you painted in the mask editor."),
            ],
        )

    @classmethod
    def validate_inputs(cls, image: str | None = None) -> bool | str:
        if image is None or folder_paths.exists_annotated_filepath(image := users_file(image)):
            return True
        return f"image: {image} is not in ComfyUI's input folder: choose or upload a picture"

    @classmethod
    def fingerprint_inputs(cls, image: str | None = None, source: str | None = "") -> int:
        return path_of(users_file(image, source or "")).stat().st_mtime_ns if image else 0

    @classmethod
    def execute(cls, image: str, source: str = "") -> io.NodeOutput:
        picture = read_picture(path_of(own := users_file(image, source)))
        if not is_masked(image):
            return io.NodeOutput(to_image(picture), torch.zeros(1, *NO_MASK))
        copy, picture = (
            (picture, picture[:, :3]) if own == image else (read_picture(path_of(image)), picture)
        )
        require_same_shape(mask=copy, picture=picture)
        left = resize(copy[:, 3:].prod(1, keepdim=True), size_of(picture), "bilinear")
        # The mask editor begins with a cut-out's transparency as its mask.
        alpha = picture[:, 3:].prod(1, keepdim=True)
        mask = ((alpha - left) / alpha.clamp_min(1e-6)).clamp(0, 1) * (alpha - left > 1 / 255)
        return io.NodeOutput(to_image(picture), mask[:, 0])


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
