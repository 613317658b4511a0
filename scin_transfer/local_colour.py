"""A thing's local colour is its own: a yellow dog stays the yellowest thing in a blue painting.

The studio network deals out a palette by texture, so its result is moved towards a colour grade.
"""

from torch import Tensor

from ..grading.transfer import as_colours, as_picture, colours_of, palette_of
from ..imaging.colour.spaces import join, split
from ..imaging.filters import joint_bilateral_upsample
from ..imaging.masks import item
from ..imaging.references import Style
from ..imaging.sizes import resize, shrink, size_of
from ..pipeline.stages import Frame
from ..runtime.devices import to_device

CELLS = 32
LIGHTNESS, CHROMA = 0.25, 0.5  # how far each goes to the grade's
SIGMAS = 0.06, 0.1  # of the upsampling: in space, as a share of the side, and in colour


def local_colour_shift(
    frame: Frame, picture: Tensor, painted: Tensor, style: Style, amount: float, drawn: float
) -> Tensor:
    """Return the colour shift to add to `painted`, which is `picture` stylized by `amount`.

    As far as the style is `drawn`, tones are left alone, so that its paper stays clean.
    """
    small = shrink(picture, 2 * CELLS).cpu()
    own, cells = colours_of(small, frame.area), shrink(small, CELLS)
    graded = (1 - amount) * cells
    for each in style:
        palette = palette_of(colours_of(item(each.pictures, frame.index)), own)
        colours = as_picture(palette.recolouring(as_colours(cells)))
        graded += amount * each.weight * colours.reshape(cells.shape)
    change = to_device(graded, painted) - resize(painted, size_of(cells), "bilinear")
    lightness, chroma = split(amount * change)
    lightness = LIGHTNESS * (1 - drawn) * (lightness - lightness.mean())
    return joint_bilateral_upsample(join(lightness, CHROMA * chroma), picture, *SIGMAS)
