"""What `import geodesic_style` offers. The nodes and the command call the same code."""

# ruff: noqa: F401
from ..batch.run import BatchReport
from ..fagstyle.guidance import Prompt
from ..grading.cube import save_lut
from ..imaging.controls import Controls
from ..imaging.files import read_picture, write_picture
from ..imaging.masks import read_mask
from ..imaging.references import Reference
from ..runtime.errors import StyleError
from ..settings.words import Terms
from .auditions import audition
from .files import paint_clip, paint_files
from .functions import from_edit, from_look, from_painting, from_pairs, from_palette, from_text
from .look_file import read_look, save_look
from .looks import Look
