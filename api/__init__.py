"""What `import geodesic_style` offers. The nodes and the command call the same functions."""

from ..batch.clips import paint_clip
from ..fagstyle.guidance import Prompt, Terms
from ..grading.cube import save_lut
from ..imaging.controls import Controls
from ..imaging.files import read_picture, write_picture
from ..imaging.masks import read_mask
from ..imaging.references import Reference
from ..runtime.errors import StyleError
from .auditions import audition
from .looks import Look, from_look, read_look, save_look
from .pipelines import from_painting, from_palette, from_text

__all__ = [
    "Controls",
    "Look",
    "Prompt",
    "Reference",
    "StyleError",
    "Terms",
    "audition",
    "from_look",
    "from_painting",
    "from_palette",
    "from_text",
    "paint_clip",
    "read_look",
    "read_mask",
    "read_picture",
    "save_look",
    "save_lut",
    "write_picture",
]
