"""The only code that imports ComfyUI. A node converts, calls the library and converts back."""

from comfy_api.latest import ComfyExtension, io

from . import (
    audition,
    checkpoints,
    controls,
    faces,
    grade,
    loaders,
    looks,
    losses,
    metrics,
    pictures,
    references,
    samplers,
    windows,
)


class GeodesicStyleExtension(ComfyExtension):
    async def on_load(self) -> None:
        pictures.offer_examples()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            samplers.TextStyleTransfer,
            references.SCINStylizer,
            references.StyleRefine,
            references.StyleReference,
            controls.StyleControls,
            audition.StyleAudition,
            grade.StyleGrade,
            looks.SaveLook,
            looks.ApplyLook,
            samplers.GuidedSampler,
            windows.SWCCrop,
            windows.GeodesicAugmenter,
            windows.SurfacePreview,
            losses.FAGSLoss,
            losses.PreShapeLoss,
            losses.ContentLossNode,
            losses.ReferenceLossNode,
            checkpoints.ApplyGuidance,
            metrics.StyleMetrics,
            faces.FindFaces,
            pictures.LoadPicture,
            pictures.ExamplePicture,
            *loaders.LOADERS,
        ]
