"""Nodes that bring in a model or an example picture."""

from comfy_api.latest import io

from ..backbones import clip, vgg
from ..fagstyle import priors
from ..imaging import examples
from . import models
from .sockets import CATEGORY, CLIP, PRIOR, SCIN, VGG, to_image


class _Loader(io.ComfyNode):
    @classmethod
    def fingerprint_inputs(cls, name: str | None = None) -> int:
        return models.file_version(name) if name else 0

    @classmethod
    def validate_inputs(cls, name: str | None = None) -> bool:
        """Let a missing file through: loading it says where it belongs and where to get it."""
        return True


def _name_input(own: list[str], tooltip: str) -> io.Input:
    return io.Combo.Input("name", options=[*own, *models.files()], default=own[0], tooltip=tooltip)


class LoadCLIP(_Loader):
    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = (
            "ViT-B-32 is the default. ViT-B-16 sees finer detail, and is four times as slow. Each "
            "is downloaded once (600 MB). Files come from models/geodesic_style."
        )
        return io.Schema(
            node_id="GeoStyleLoadCLIP",
            display_name="Load Style CLIP",
            category=CATEGORY,
            description="The CLIP model that judges a picture against the prompt.",
            inputs=[_name_input(list(clip.MODELS), tooltip)],
            outputs=[CLIP.Output(display_name="clip")],
        )

    @classmethod
    def execute(cls, name: str) -> io.NodeOutput:
        return io.NodeOutput(models.get_clip(name))


class LoadVGG(_Loader):
    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = "Each is downloaded once (59 or 80 MB). Files come from models/geodesic_style."
        return io.Schema(
            node_id="GeoStyleLoadVGG",
            display_name="Load Style VGG",
            category=CATEGORY,
            description="The network whose features the losses and Style Refine compare.",
            inputs=[_name_input(list(vgg.MODELS), tooltip)],
            outputs=[VGG.Output(display_name="vgg")],
        )

    @classmethod
    def execute(cls, name: str) -> io.NodeOutput:
        return io.NodeOutput(models.get_vgg(name))


class LoadPrior(_Loader):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleLoadPrior",
            display_name="Load Style Prior",
            category=CATEGORY,
            description="The diffusion model that the Guided DDPM Sampler draws with.",
            inputs=[_name_input([models.BUILT_IN], priors.REMEDY)],
            outputs=[PRIOR.Output(display_name="prior")],
        )

    @classmethod
    def execute(cls, name: str) -> io.NodeOutput:
        return io.NodeOutput(models.get_prior(name))


class LoadSCIN(_Loader):
    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = "The starter ships with the pack. Your own come from models/geodesic_style."
        return io.Schema(
            node_id="GeoStyleLoadSCIN",
            display_name="Load SCIN Model",
            category=CATEGORY,
            description="The network of the SCIN Transformer Stylizer.",
            inputs=[_name_input([models.STARTER], tooltip)],
            outputs=[SCIN.Output(display_name="model")],
        )

    @classmethod
    def execute(cls, name: str) -> io.NodeOutput:
        return io.NodeOutput(models.get_scin(name))


class ExamplePicture(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleExample",
            display_name="Example Picture",
            category=CATEGORY,
            description="A shipped picture, so that a workflow runs as opened. Swap in Load Image.",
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
