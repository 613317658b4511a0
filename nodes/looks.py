"""The look that every stylizing node gives, and the nodes that save and apply one."""

import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

from comfy_api.latest import io
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from ..api.looks import Look, look_bytes, look_of, read_look, rebuilt
from ..api.models import NAMES, ROLES
from ..imaging.controls import Controls
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError
from . import models, sockets
from .output_folders import LOOKS
from .running import run
from .sockets import CATEGORY, CONTROLS, RARE, aliases, from_image, validation_result

LOOK = io.Custom("GEOSTYLE_LOOK")
WIRED = "(the wired look)"
GETTERS: dict[str, Callable[[str], nn.Module]] = {
    "model": models.get_scin,
    "prior": models.get_prior,
    "clip": models.get_clip,
    "vgg": models.get_vgg,
    "dino": models.get_dino,
}
# From a result to its photo and its look. ComfyUI hands the next node the very same tensor, so
# Style Refine can tell a draft that nothing has touched.
_origins = WeakIdKeyDictionary()


def look_output() -> io.Output:
    return LOOK.Output(display_name="look", tooltip="All but the photo and masks: for Save Look.")


def painted(paint: Pipeline, image: Tensor) -> tuple[Tensor, Look]:
    result, look = run(paint, image), _look_of(paint)
    _origins[result] = weakref.ref(image), look
    return result, look


def refined(paint: Pipeline, draft: Tensor, original: Tensor) -> tuple[Tensor, Look]:
    """With the look that leads from `original` to the result."""
    result, (photo, look) = run(paint, draft, original), _origins.get(draft, (lambda: None, None))
    if photo() is original:
        look = look.then(_look_of(paint), from_image(draft), from_image(original))
    else:
        look = Look(obstacle="the draft does not come straight from a node that stylized original")
    _origins[result] = weakref.ref(original), look
    return result, look


def _look_of(paint: Pipeline) -> Look:
    NAMES.update(models.file_names())
    return look_of(paint)


class SaveLook(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleSaveLook",
            display_name="Save Look",
            category=CATEGORY,
            description="Keep a look in one file, to repeat it on other photos or to share it.",
            search_aliases=aliases("preset", "export style", "recipe", "share"),
            is_output_node=True,
            inputs=[
                LOOK.Input("look", tooltip="The last output of the node that made your picture."),
                io.String.Input(
                    "name",
                    default="my look",
                    tooltip="The file appears in output/looks. A name that is taken gets a number.",
                ),
            ],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def validate_inputs(cls, name: str | None = None) -> bool | str:
        return name is None or validation_result(LOOKS.path, name=name)

    @classmethod
    def execute(cls, look: Look, name: str) -> io.NodeOutput:
        return io.NodeOutput(ui=LOOKS.save(name, look_bytes(look), cls.hidden.unique_id))


class ApplyLook(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        own = "Only for a look that was made with a file of your own, since renamed."
        kinds = sockets.SCIN, sockets.PRIOR, sockets.CLIP, sockets.VGG, sockets.DINO
        return io.Schema(
            node_id="GeoStyleApplyLook",
            display_name="Apply Look",
            category=CATEGORY,
            description="Paint a photo, a set or a clip with a saved look. It needs no painting.",
            search_aliases=aliases("load look", "preset", "restyle", "repeat style", "series"),
            inputs=[
                sockets.image_input(),
                io.Combo.Input(
                    "name",
                    options=[WIRED, *LOOKS.names()],
                    tooltip="A file in output/looks. Press R to list one that was just saved.",
                ),
                LOOK.Input("look", optional=True, tooltip="From a stylizing node, for no file."),
                CONTROLS.Input(
                    "controls",
                    optional=True,
                    tooltip="This photo's masks. A setting off its default replaces the look's.",
                ),
                io.Boolean.Input(
                    "any_models",
                    default=False,
                    tooltip="Go on with other weights than the look's, and get another picture.",
                    **RARE,
                ),
                *(
                    kind.Input(role, optional=True, tooltip=own)
                    for role, kind in zip(GETTERS, kinds, strict=True)
                ),
            ],
            outputs=[io.Image.Output(), look_output()],
        )

    @classmethod
    def validate_inputs(cls, name: str | None = None, look: str | None = "unwired") -> bool | str:
        """What comes by wire is None here, and is checked when the node runs."""
        return name is None or validation_result(_file, name=name, wired=look is None)

    @classmethod
    def fingerprint_inputs(cls, name: str | None = None, **others: object) -> int:
        return LOOKS.path(name).stat().st_mtime_ns if name and name != WIRED else 0

    @classmethod
    def execute(
        cls,
        image: Tensor,
        name: str,
        look: Look | None = None,
        controls: Controls = Controls(),
        any_models: bool = False,
        **wired: nn.Module,
    ) -> io.NodeOutput:
        def candidates(role: str, wanted: str) -> Iterator[nn.Module]:
            if role in wired:
                yield wired[role]
            files = [file for file in models.files() if Path(file).name == wanted]
            yield from map(GETTERS[role], [*files, ROLES[role].nearest(wanted)])

        path = _file(name, look is not None)
        look = read_look(path) if path else look
        assert look is not None
        return io.NodeOutput(*painted(rebuilt(look, controls, candidates, any_models), image))


def _file(name: str, wired: bool) -> Path | None:
    if wired != (name == WIRED):
        raise InputError(f"choose a file as name, or else wire look and set name to {WIRED}")
    if not wired and not LOOKS.path(name).is_file():
        raise InputError(f"there is no {name} in ComfyUI's output/looks: put the file there")
    return None if wired else LOOKS.path(name)
