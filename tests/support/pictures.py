import torch

from geodesic_style.imaging.examples import EXAMPLES
from geodesic_style.imaging.files import read_picture
from geodesic_style.imaging.sizes import resize


def photo(height=96, width=96, name="astronaut"):
    return resize(read_picture(EXAMPLES[name]), (height, width)).clamp(0, 1)


def noise(*shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


def difference(a, b):
    return float((a - b).abs().mean())
