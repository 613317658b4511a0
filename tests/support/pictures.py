import torch
import torch.nn.functional as F

from geodesic_style.imaging.examples import EXAMPLES
from geodesic_style.imaging.files import read_picture
from geodesic_style.imaging.filters import blur
from geodesic_style.imaging.sizes import resize


def photo(height=96, width=96, name="astronaut"):
    return resize(read_picture(EXAMPLES[name]), (height, width)).clamp(0, 1)


def noise(*shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


def difference(a, b):
    return float((a - b).abs().mean())


def band(picture, finest, broadest):
    """The lightness between two blurs."""
    return ((blur(picture, finest) if finest else picture) - blur(picture, broadest)).mean(1)


def correlation(a, b):
    return float(torch.corrcoef(torch.stack([a.flatten(), b.flatten()]))[0, 1])


def painting(name="church"):
    return read_picture(EXAMPLES[f"van-gogh-{name}"])


def wash():
    return 0.6 + 0.4 * resize(noise(1, 3, 3, 3), (512, 512), "bilinear")


def line_drawing():
    lines = (blur(noise(1, 1, 512, 512), 12) - 0.5).abs() > 0.0003
    return blur(lines * wash(), 0.7)


def backdrop(kind, side=128):
    """A studio's, in 8 bits: even behind a subject, graded, or tinted two ways."""
    y, x = torch.meshgrid(*[torch.linspace(0, 192, side)] * 2, indexing="ij")
    radius = torch.hypot(x - 96, y - 96).expand(1, 3, -1, -1)
    levels = {
        "even": torch.where(radius < 30, 255 * photo(side, side, "coffee"), 235),
        "graded": 200 - radius / 6,
        "tinted": torch.stack([180 + x / 16, 180 + y / 16, 190 + 0 * x])[None],
    }
    return levels[kind].round() / 255


def flat(colour, height=64, width=64):
    return torch.tensor(colour).float().view(1, -1, 1, 1).repeat(1, 1, height, width)


def left_half(height, width):
    return (torch.arange(width) < width // 2).float().expand(height, -1)


def pan(picture, frames, shift=3, sigma=2 / 255):
    """Frames that move left by `shift` px each, with fresh noise."""
    width = picture.shape[-1] - shift * (frames - 1)
    clip = torch.cat([picture[..., shift * i : shift * i + width] for i in range(frames)])
    grain = torch.randn(clip.shape, generator=torch.Generator().manual_seed(0))
    return (clip + sigma * grain).clamp(0, 1)


def flicker(clip, shift=3):
    """The mean difference between frames of a `pan`, with the motion taken out."""
    return difference(clip[1:, ..., : clip.shape[-1] - shift], clip[:-1, ..., shift:])


INKS = torch.tensor([[30, 38, 90], [200, 35, 48], [20, 140, 110], [250, 242, 200]]) / 255


def cartoon(picture):
    """Four flat inks by lightness, and black lines."""
    lightness = picture.mean(1, keepdim=True)
    flats = INKS[(4 * blur(lightness, 1.5)[:, 0]).long().clamp(0, 3)].movedim(3, 1)
    return flats * (1 - ((blur(lightness, 2) - blur(lightness, 1) - 0.02) / 0.01).clamp(0, 1))


def moved(picture, zoom=(0.92, 0.94), shift=(0.06, -0.04), drift=0.0, size=None):
    """As an editing model returns a picture: zoomed, stretched, shifted and a little bent."""
    view = torch.tensor([[[zoom[0], 0, shift[0]], [0, zoom[1], shift[1]]]])
    size = size or picture.shape[2:]
    grid = F.affine_grid(view, [1, 1, *size], align_corners=False)
    grid += resize(2 * drift * (2 * noise(1, 2, 3, 3) - 1), size).movedim(1, 3)
    return F.grid_sample(picture, grid, "bicubic", "reflection", align_corners=False).clamp(0, 1)
