"""A lay-in is a photo simplified in the manner of a medium, before any detail is painted.

Each takes a photo at its first scale, that photo's maps and a seed. Lengths are in its pixels.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..imaging.colour.spaces import fit_gamut, join, ramp, split
from ..imaging.filters import blur, guided_blur, joint_bilateral_upsample, value_noise
from ..imaging.orientation import pixel_centres, sample, structure_tensor
from ..imaging.sizes import resize, shrink, size_of
from ..runtime.devices import to_device
from ..runtime.seeds import stream
from .abstraction import abstract, follow_flow, line_strength, outlines, posterise
from .brush import Brush, plain_brush
from .maps import StrokeMaps
from .painterly import Painter, contrast_of
from .tessellation import tessellate

INK, PAPER = 0.06, 0.96
OUTLINED, SKETCHED = (0.012, 0.024), (0.003, 0.025)  # line strengths that give no ink, and full ink
DOT, TILE, PANE = 4.5, 9, 44  # pitches
FAINT = 0.06  # the contrast of lettering that a lay-in would lose
LOOSE = 0.55  # of the care that strokes from a painting take
GRANULATION = {2: 0.07, 12: 0.07, 50: 0.14}  # how far pigment varies, in patches of each width
PIGMENTS = torch.tensor(
    [
        (0.1, 0.1, 0.13),  # soot
        (0.13, 0.25, 0.42),  # Prussian blue
        (0.45, 0.6, 0.66),  # and thinned
        (0.3, 0.42, 0.32),  # green
        (0.6, 0.66, 0.48),  # and thinned
        (0.45, 0.35, 0.28),  # brown
        (0.78, 0.32, 0.22),  # vermilion
        (0.86, 0.7, 0.38),  # ochre
        (0.72, 0.66, 0.56),  # grey
        (0.93, 0.87, 0.73),  # the paper
    ]
)
HATCHING = 0, -4e-4, 4e-4  # a faint structure tensor, which runs diagonally


def flat_shapes(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Posterise and outline, as in a cartoon. Plain areas get no steps."""
    colours = posterise(_planes(photo, maps), 0.85 * (1 - maps.flat), steepness=7)
    return colours.lerp(torch.full_like(colours, INK), ramp(line_strength(photo, 1.1), *OUTLINED))


def halftone(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Print flat shapes in loud inks, with a screen of dots on their lighter tones."""
    flat = flat_shapes(_vivid(photo, maps), maps, seed)
    turned = pixel_centres(photo) * (1 + 1j) * (math.pi / DOT)
    screen = 0.5 - 1.6 * ramp(turned.real.cos() + turned.imag.cos(), 0.1, 0.9)
    room = flat * (1 - flat) * flat.mean(1, keepdim=True)
    return (flat + _texture(maps, photo) * room * screen).clamp(0, 1)


def woodblock(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Print a few pigments inside fine keylines. A sky is wiped into blue towards the top."""
    planes, pigments = _planes(photo, maps), to_device(PIGMENTS, photo)[..., None, None]
    shades, hues = split(planes + 0.4 * planes * (1 - planes) * ramp(planes, 0.1, 0.4) - pigments)
    distances = blur(shades.square() + 2 * hues.square().sum(1, keepdim=True), 0.7)
    colours = ((-distances / 0.004).softmax(0) * pigments).sum(0, keepdim=True).lerp(planes, 0.25)
    high = ramp(pixel_centres(photo).imag / photo.shape[2], 0.3, 0) ** 2
    colours = colours.lerp(pigments[1:2], 0.85 * high * _sky(planes))
    if maps.skin is not None:
        skin = resize(maps.skin, size_of(photo), "bilinear")
        colours = colours.lerp(_flesh(planes, skin).lerp(pigments[-1:], 0.15), skin)
    wood = resize(value_noise(photo[..., ::16], 2, stream(seed, "wood")), size_of(photo))
    colours = colours + 0.035 * wood * _texture(maps, photo) * colours * (1 - colours)
    colours = colours.lerp(pigments[:1], 0.9 * outlines(photo, _care(maps, photo)))
    return _grey_if(photo, colours.clamp(0, 1))


def broad_strokes(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    return _paint(photo, maps, plain_brush(11, 2.2, bristles=0.025, scatter=0.055), seed)


def dabs(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    return _paint(photo, maps, plain_brush(3, 1.2, bristles=0, scatter=0.16), seed)


def washes(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Thin the paint, and let its pigment settle unevenly and at edges (Bousseau et al. 2006)."""
    random, layers = stream(seed, "washes"), posterise(_planes(photo, maps), 0.6, steepness=12)
    wobble = torch.complex(*(value_noise(photo, 7, random) for _ in "xy")) / _care(maps, photo) ** 2
    layers = sample(layers, pixel_centres(photo) + 0.8 * wobble[0, 0], size_of(photo))[None]
    paint = 0.07 + 0.93 * layers.relu() ** 0.95
    rims = 16 * (paint - blur(paint, 1.2)).abs().mean(1, keepdim=True)
    grain = sum(x * value_noise(photo, width, random) for width, x in GRANULATION.items())
    density = rims.clamp(max=0.6) + grain * _texture(maps, photo)
    return (paint - density * paint * (1 - paint) * (0.5 + paint)).clamp(0, 1)


def tiles(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Lay a mosaic. Eyes and lips, which are smaller than a tile, show through."""
    reference = abstract(photo, rounds=1)
    colours, shades, margins = tessellate(reference, TILE, 0.13, stream(seed, "tiles"))
    laid = colours + shades * (0.07 * colours + 0.02)
    laid = laid.lerp(reference, ramp(_care(maps, photo), 1, 1.7).clamp(max=0.7))
    return laid.lerp(0.5 * laid + 0.06, 0.8 * (1 - ramp(margins, 0.3, 1.8))).clamp(0, 1)


def panes(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Cut flat shapes into pieces of glass, with lead between them. A face is one piece."""
    vivid, cut = _vivid(photo, maps), 1 - ramp(_care(maps, photo), 1, 1.3)
    colours, shades, margins = tessellate(blur(vivid, 1.5), PANE, 0.24, stream(seed, "panes"))
    glass = flat_shapes(vivid, maps, seed).lerp(colours, 0.3 * cut) * (1 + 0.1 * cut * shades)
    return (glass * (1 - 0.9 * cut * (1 - ramp(margins, 1.5, 3.5)))).clamp(0, 1)


def lines_on_paper(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Draw the edges, and hatch the shadows."""
    shade, chroma = _shade(photo)
    streaks = _streaks(photo, maps, 1.5, seed)
    tone = (0.8 * shade**1.7 + 0.22 * streaks * ramp(shade, 0.05, 0.5)).clamp(0, 1)
    bare = (1 - tone) * (1 - 0.85 * ramp(line_strength(photo, 0.7), *SKETCHED))
    return fit_gamut(join(INK + (PAPER - INK) * bare, chroma * (0.7 + 0.3 * streaks).clamp(0, 1)))


def smudges(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Rub in broad tones, and drag a soft stick over the paper's tooth."""
    shade, chroma = _shade(photo)
    rubbed = follow_flow(guided_blur(shade, shade, 4, 0.15), _hatching(photo), 8)
    rubbed = rubbed.lerp(shade, ramp(_care(maps, photo), 1, 2))
    tone = 0.08 + rubbed**1.15 + (0.035 + 0.08 * rubbed) * _streaks(photo, maps, 4, seed, 20)
    tone = (tone + 0.35 * blur(ramp(line_strength(photo, 1.3), *SKETCHED), 0.8)).clamp(0, 1)
    tooth = value_noise(photo, 1.6, stream(seed, "tooth")) * _texture(maps, photo)
    tone = (tone + 0.35 * tooth * tone * (1.15 - tone)).clamp(0, 1)
    return fit_gamut(join(PAPER + (INK - PAPER) * tone, chroma))


def relief(photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Print in one ink from a block, whose middle tones are cut with a gouge."""
    shade, chroma = _shade(photo)
    shade = shade + 0.5 * (shade - blur(shade, 10)) + 16 * line_strength(photo, 1.1).relu()
    bare = ramp(shade + 0.13 * _streaks(photo, maps, 3, seed), 0.66, 0.58)
    return fit_gamut(join(INK + (PAPER - INK) * bare, 0.4 * bare * chroma))


LAY_INS: dict[str, Callable[[Tensor, StrokeMaps, int], Tensor]] = {
    "none": lambda photo, maps, seed: photo,
    "flat": flat_shapes,
    "halftone": halftone,
    "woodblock": woodblock,
    "strokes": broad_strokes,
    "dabs": dabs,
    "washes": washes,
    "tiles": tiles,
    "panes": panes,
    "lines": lines_on_paper,
    "smudges": smudges,
    "relief": relief,
}


def lay_in(name: str, photo: Tensor, maps: StrokeMaps, seed: int) -> Tensor:
    """Apply one of `LAY_INS`. Faint lettering is darkened first, so that the medium draws it."""
    if name != "none":
        darker = (blur(photo, 6) - photo).mean(1, keepdim=True).clamp(0, FAINT)
        photo = (photo - 3 * resize(maps.lettering, size_of(photo), "bilinear") * darker).relu()
    return LAY_INS[name](photo, maps, seed)


def _vivid(photo: Tensor, maps: StrokeMaps) -> Tensor:
    """Lighten the shadows and raise the chroma, that of pale colours most, and of skin least."""
    lightness, chroma = split(photo)
    chroma = guided_blur(chroma, lightness, 4, 0.05)
    gain = 1 + 0.2 / (chroma.square().sum(1, keepdim=True).sqrt() + 0.1)
    vivid = fit_gamut(join(lightness.relu() ** 0.8, gain * chroma))
    return photo.lerp(vivid, ramp(_texture(maps, photo), 0.25, 0.85))


def _sky(picture: Tensor) -> Tensor:
    """Find what is light, and of the colour of a wide area with little detail."""
    detail = shrink((picture - blur(picture, 2)).abs().mean(1, keepdim=True), 24)
    plain = joint_bilateral_upsample(ramp(detail, 0.012, 0.006), picture, 0.1, 0.12)
    return ramp(plain, 0.2, 0.6) * ramp(picture.amax(1, keepdim=True), 0.35, 0.55)


def _flesh(picture: Tensor, skin: Tensor) -> Tensor:
    """Flatten the shading of `skin`. Brows, beards and lips, which differ more, stay."""
    flesh = blur(skin * picture, 30) / (blur(skin, 30) + 1e-3)
    darker, redder = split(flesh - picture)
    features = ramp(darker, 0.1, 0.22).maximum(ramp(redder[:, 1:], 0.02, 0.05))
    return (1.1 * flesh).lerp(picture, 0.2 + 0.7 * features)


def _shade(photo: Tensor) -> tuple[Tensor, Tensor]:
    """Return the darkness, from 0 on what will be bare paper to 1, and the chroma."""
    lightness, chroma = split(abstract(photo, rounds=1))
    deviation, mean = torch.std_mean(lightness, correction=0)
    return 1 - ramp(lightness, 0, (mean + deviation).clamp(0.35, 0.9)), chroma


def _streaks(photo: Tensor, maps: StrokeMaps, width: float, seed: int, reach: int = 8) -> Tensor:
    """Smear noise along the photo's forms. It has unit deviation where all marks show."""
    streaks = follow_flow(
        value_noise(photo, width, stream(seed, "hatching")), _hatching(photo), reach
    )
    return streaks * _texture(maps, photo) / streaks.square().mean().sqrt()


def _hatching(photo: Tensor) -> Tensor:
    return blur(structure_tensor(photo), 5) + to_device(HATCHING, photo)[:, None, None]


def _planes(photo: Tensor, maps: StrokeMaps) -> Tensor:
    care, smooth = _care(maps, photo), guided_blur(photo, photo.mean(1, keepdim=True), 3, 0.07)
    return abstract(photo.lerp(smooth, 1 / care), 1.3 / care[0, 0].sqrt())


def _paint(photo: Tensor, maps: StrokeMaps, brush: Brush, seed: int) -> Tensor:
    reference = abstract(photo, 1 / _care(maps, photo)[0, 0], 1)
    painter = Painter(brush.near(photo), 1, photo, LOOSE * maps.care, maps.texture, seed)
    return _grey_if(photo, painter.paint(reference, contrast_of(reference)).clamp_(0, 1))


def _grey_if(photo: Tensor, painted: Tensor) -> Tensor:
    """Take the colour out of `painted`, if `photo` has none."""
    coloured = ramp(split(photo)[1].abs().mean(), 0, 0.01)
    return painted.mean(1, keepdim=True).lerp(painted, coloured)


def _care(maps: StrokeMaps, photo: Tensor) -> Tensor:
    return resize(maps.care, size_of(photo), "bilinear").clamp_min(0.7)


def _texture(maps: StrokeMaps, photo: Tensor) -> Tensor:
    return resize(maps.texture, size_of(photo), "bilinear")
