"""What `import geodesic_style` offers. The nodes and the command call the same two functions."""

from ..fagstyle.guidance import Prompt, Terms
from ..imaging.controls import Controls
from ..imaging.files import read_picture, write_picture
from ..imaging.masks import read_mask
from ..imaging.references import Reference
from ..runtime.errors import StyleError
from .pipelines import from_painting, from_text

__all__ = [
    "Controls",
    "Prompt",
    "Reference",
    "StyleError",
    "Terms",
    "from_painting",
    "from_text",
    "read_mask",
    "read_picture",
    "write_picture",
]
