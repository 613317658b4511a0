"""The only code that imports ComfyUI. A node converts, calls the library and converts back."""

from comfy_api.latest import ComfyExtension, io

from . import (
    analogy,
    audition,
    controls,
    faces,
    grade,
    input_files,
    loaders,
    looks,
    losses,
    metrics,
    model_patch,
    painting,
    pictures,
    saving,
    text,
    video,
    windows,
)


class GeodesicStyleExtension(ComfyExtension):
    async def on_load(self) -> None:
        pictures.offer_examples()
        input_files.add_routes()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            text.TextStyleTransfer,
            painting.SCINStylizer,
            painting.StyleRefine,
            painting.StyleReference,
            controls.StyleControls,
            audition.StyleAudition,
            audition.ChooseLook,
            grade.StyleGrade,
            analogy.FitEdit,
            analogy.LearnLook,
            looks.SaveLook,
            looks.ApplyLook,
            video.PaintVideo,
            video.VideoFrame,
            text.GuidedSampler,
            windows.SWCCrop,
            windows.GeodesicAugmenter,
            windows.SurfacePreview,
            losses.FAGSLoss,
            losses.PreShapeLoss,
            losses.ContentLossNode,
            losses.ReferenceLossNode,
            model_patch.ApplyGuidance,
            metrics.StyleMetrics,
            faces.FindFaces,
            pictures.LoadPicture,
            saving.SavePicture,
            pictures.ExamplePicture,
            *loaders.LOADERS,
        ]
