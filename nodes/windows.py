"""Nodes that lay out windows and the surface through them."""

from dataclasses import replace

from comfy_api.latest import io, ui
from comfy_execution.graph_utils import ExecutionBlocker
from torch import Tensor

from ..backbones.clip import WORKING_MEMORY, Clip
from ..backbones.store import CLIP
from ..fagstyle.inspection import show_surface, show_windows
from ..fagstyle.windows import Surface, Windows
from .models import STORE
from .sockets import CATEGORY, WINDOWS, aliases, from_image, model_input, to_image, widgets


class SWCCrop(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleSWCCrop",
            display_name="SWC Crop",
            category=CATEGORY,
            description="Sliding window crop: the squares of the picture that CLIP looks at.",
            search_aliases=aliases("windows", "sliding window crop"),
            inputs=[
                *widgets(Windows, "across", "per_step"),
                io.Combo.Input(
                    "placement",
                    options=["sliding", "random"],
                    advanced=True,
                    tooltip="Sliding reaches every part. Random may leave some less painted.",
                ),
                io.Image.Input(
                    "image", optional=True, tooltip="Wire the photo to see the squares on it."
                ),
            ],
            outputs=[
                WINDOWS.Output(display_name="windows"),
                io.Image.Output(display_name="patches", tooltip="Each window of the first frame."),
                io.Image.Output(display_name="overlay", tooltip="The windows drawn on that frame."),
            ],
        )

    @classmethod
    def execute(
        cls, across: int, per_step: int, placement: str, image: Tensor | None = None
    ) -> io.NodeOutput:
        windows = Windows(across, per_step, sliding=placement == "sliding")
        if image is None:
            absent = ExecutionBlocker("SWC Crop gives patches and an overlay only with an image")
            return io.NodeOutput(windows, absent, absent)
        return io.NodeOutput(windows, *map(to_image, show_windows(from_image(image), windows)))


class GeodesicAugmenter(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleGeodesicAugmenter",
            display_name="Geodesic Surface Augmenter",
            category=CATEGORY,
            description="Also judge blends of the windows, which ties them to one style.",
            search_aliases=aliases(),
            inputs=[
                WINDOWS.Input("windows", tooltip="From SWC Crop."),
                *widgets(Surface, "samples", "concentration"),
            ],
            outputs=[WINDOWS.Output(display_name="windows")],
        )

    @classmethod
    def execute(cls, windows: Windows, samples: int, concentration: float) -> io.NodeOutput:
        return io.NodeOutput(replace(windows, surface=Surface(samples, concentration)))


class SurfacePreview(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleSurfacePreview",
            display_name="Geodesic Surface Preview",
            category=CATEGORY,
            description="Plot the windows' CLIP features and samples of the surface through them.",
            search_aliases=aliases(),
            is_output_node=True,
            inputs=[
                io.Image.Input("image", tooltip="The first frame is plotted."),
                WINDOWS.Input("windows", tooltip="From the Geodesic Surface Augmenter."),
                model_input("clip"),
            ],
            outputs=[io.Image.Output(display_name="plot")],
        )

    @classmethod
    def execute(cls, image: Tensor, windows: Windows, clip: Clip | None = None) -> io.NodeOutput:
        STORE.prepare([clip := STORE.get(CLIP, clip)], WORKING_MEMORY)
        plot = to_image(show_surface(from_image(image), windows, clip))
        return io.NodeOutput(plot, ui=ui.PreviewImage(plot, cls=cls))
