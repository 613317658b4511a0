"""The node that shows where faces are found."""

import torch
from comfy_api.latest import io, ui
from torch import Tensor

from ..backbones.clip import WORKING_MEMORY
from ..backbones.dino import Dino
from ..backbones.store import DINO
from ..imaging.channels import check_pictures, to_rgb
from ..imaging.sizes import mean_side, resize, size_of, with_mean_side
from . import sockets
from .models import STORE
from .progress import host_progress
from .sockets import CATEGORY, aliases, from_image, to_image

SHOWN_SIDE = 512
DOUBTFUL, SURE = 0.45, 0.8  # a mask must be solid on a face, and empty away from it
DIMMED = 0.25  # the light left where there is no face


class FindFaces(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleFaces",
            display_name="Find Faces",
            category=CATEGORY,
            description="Show the faces that the stylizing nodes find, and keep recognisable.",
            search_aliases=aliases("portrait", "face mask", "likeness"),
            is_output_node=True,
            inputs=[io.Image.Input("image", tooltip="The photo."), sockets.model_input("dino")],
            outputs=[io.Mask.Output(display_name="faces", tooltip="White on each face.")],
        )

    @classmethod
    def execute(cls, image: Tensor, dino: Dino | None = None) -> io.NodeOutput:
        check_pictures(pictures := from_image(image))
        STORE.prepare([dino := STORE.get(DINO, dino)], WORKING_MEMORY)
        size, progress = size_of(pictures), host_progress(previews=False)
        faces = torch.empty(len(pictures), 1, *size)
        for index, picture in enumerate(pictures.split(1)):
            found = resize(dino(to_rgb(picture)).segments.faces, size, "bilinear")[0]
            faces[index] = ((found - DOUBTFUL) / (SURE - DOUBTFUL)).clamp(0, 1)
            progress(index + 1, len(pictures), picture)
        lit = to_rgb(pictures[:1]).cpu() * (DIMMED + (1 - DIMMED) * faces[:1])
        shown = resize(lit, with_mean_side(size, min(SHOWN_SIDE, mean_side(size))), "bilinear")
        return io.NodeOutput(to_image(faces)[..., 0], ui=ui.PreviewImage(to_image(shown), cls=cls))
