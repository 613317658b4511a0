"""The node that saves a picture as the kind of file that it came from."""

import json
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import folder_paths
from comfy.cli_args import args
from comfy_api.latest import io, ui
from torch import Tensor

from ..imaging.files import read_picture, write_picture
from ..imaging.sizes import same_shape, shrink, size_of
from .input_files import VIEW_SIDE, file_behind
from .output_folders import numbered_path, saved_result
from .sockets import CATEGORY, aliases, from_image

AUTO = "as the photo"
TIFFS = ".tif", ".tiff"


class SavePicture(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleSavePicture",
            display_name="Save Picture",
            category=CATEGORY,
            description="Save a result with its photo's depth, profile, DPI and credits.",
            search_aliases=aliases("save image", "TIFF", "16-bit", "print", "compare", "download"),
            is_output_node=True,
            inputs=[
                io.Image.Input("images", tooltip="The result. Its transparency is kept."),
                io.String.Input(
                    "filename_prefix",
                    default="geodesic/picture",
                    tooltip="A name in ComfyUI's output folder. Each file gets a number.",
                ),
                io.Combo.Input(
                    "format",
                    options=[AUTO, "png", "tif", "jpg", "webp"],
                    tooltip="A TIFF photo gives a TIFF, and any other a PNG, with the workflow.",
                ),
                io.Image.Input(
                    "like",
                    optional=True,
                    tooltip="The photo's loader. Unwired, it is found along the wires of images.",
                ),
            ],
            hidden=[io.Hidden.prompt, io.Hidden.extra_pnginfo, io.Hidden.unique_id],
        )

    @classmethod
    def execute(
        cls, images: Tensor, filename_prefix: str, format: str, like: Tensor | None = None
    ) -> io.NodeOutput:
        graph, pictures = cls.hidden.prompt or {}, from_image(images)
        source = file_behind(graph, cls.hidden.unique_id, "images" if like is None else "like")
        if format == AUTO:
            format = "tif" if source and source.suffix.lower() in TIFFS else "png"
        notes = {"prompt": graph, **(cls.hidden.extra_pnginfo or {})}
        texts = {} if args.disable_metadata else {x: json.dumps(y) for x, y in notes.items()}
        files, shown = [], []
        for picture in pictures.split(1):
            path = numbered_path(filename_prefix, f".{format}", size_of(picture))
            write_picture(picture, path, like=source, texts=texts)
            files.append(saved_result(path))
            shown.append(temporary_view(picture) if format == "tif" else files[-1])
        # The editor lists each file of a report as a result, so none is there twice.
        report: dict[str, Any] = {"images": shown} | ({} if shown == files else {"files": files})
        if source and same_shape(size_of(photo := read_picture(source)), size_of(pictures)):
            report["before"] = [urlencode(temporary_view(photo))]
        return io.NodeOutput(ui=report)


def temporary_view(picture: Tensor) -> ui.SavedResult:
    path = Path(folder_paths.get_temp_directory(), f"geodesic-{secrets.token_hex(8)}.png")
    write_picture(shrink(picture.float().cpu(), VIEW_SIDE), path, quick=True)
    return ui.SavedResult(path.name, "", io.FolderType.temp)
