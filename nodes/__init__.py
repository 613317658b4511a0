"""The only code that imports ComfyUI. A node converts, calls the library and converts back."""

from comfy_api.latest import ComfyExtension, io

from . import checkpoints, controls, loaders, losses, metrics, references, samplers, windows


class GeodesicStyleExtension(ComfyExtension):
    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            samplers.TextStyleTransfer,
            references.SCINStylizer,
            references.StyleRefine,
            references.StyleReference,
            controls.StyleControls,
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
            loaders.ExamplePicture,
            *loaders.LOADERS,
        ]
