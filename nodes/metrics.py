"""The node that scores a result."""

import json

from comfy_api.latest import io, ui
from torch import Tensor

from ..backbones.clip import WORKING_MEMORY, Clip, check_prompt
from ..backbones.store import CLIP, VGG
from ..backbones.vgg import Vgg
from ..evaluation.metrics import as_lines, mean_scores, score
from ..imaging.plots import card
from ..settings.names import JUDGE
from . import sockets
from .models import STORE
from .progress import host_progress
from .sockets import CATEGORY, aliases, from_image, to_image, validation_result


class StyleMetrics(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleMetrics",
            display_name="Style Metrics",
            category=CATEGORY,
            description="Score a result against its photo, and its prompt or painting.",
            search_aliases=aliases("score", "compare", "SSIM"),
            is_output_node=True,
            inputs=[
                io.Image.Input("result", tooltip="The restyled picture."),
                io.Image.Input("original", tooltip="The photo, to score how much of it is left."),
                io.String.Input(
                    "prompt",
                    default="",
                    dynamic_prompts=True,
                    tooltip="If given, scores how well the result fits these words.",
                ),
                io.Image.Input(
                    "style",
                    optional=True,
                    tooltip="A painting, to score how near the result comes to it.",
                ),
                sockets.model_input("clip", JUDGE),
                sockets.model_input("vgg"),
            ],
            outputs=[io.String.Output(display_name="scores", tooltip="JSON, for each frame.")],
        )

    @classmethod
    def validate_inputs(cls, prompt: str | None = None) -> bool | str:
        return validation_result(lambda prompt: check_prompt(prompt), prompt=prompt)

    @classmethod
    def execute(
        cls,
        result: Tensor,
        original: Tensor,
        prompt: str,
        style: Tensor | None = None,
        clip: Clip | None = None,
        vgg: Vgg | None = None,
    ) -> io.NodeOutput:
        check_prompt(prompt)
        words = (prompt, STORE.get(CLIP, clip or JUDGE)) if prompt.strip() else None
        pictures = None if style is None else (from_image(style), STORE.get(VGG, vgg))
        judges = [each[1] for each in (words, pictures) if each]
        STORE.prepare(judges, WORKING_MEMORY)
        rows = score(
            from_image(result), from_image(original), words, pictures, host_progress(previews=False)
        )
        shown = ui.PreviewImage(to_image(card(as_lines(mean_scores(rows)))), cls=cls)
        return io.NodeOutput(json.dumps(rows), ui=shown.as_dict() | {"scores": rows})
