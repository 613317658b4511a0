"""Previews of the sliding windows and of the geodesic surface."""

import torch
from torch import Tensor

from ..backbones.clip import SIDE, Clip
from ..imaging.channels import check_pictures, to_rgb
from ..imaging.plots import scatter, with_squares
from ..imaging.sizes import resize, size_of, with_mean_side
from ..runtime.devices import device_of
from ..runtime.seeds import stream
from .geometry import dirichlet, project, surface
from .windows import Surface, Windows, cut

SHOWN_SIDE = 512
PATCH_SIDE = 128


def _lay_out(pictures: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
    """Resize the first frame to the usual working size, and lay the windows out on it."""
    check_pictures(pictures)
    size = with_mean_side(size_of(pictures), SHOWN_SIDE)
    picture = resize(to_rgb(pictures[:1]), size).clamp(0, 1)
    return picture, windows.layout(size, stream(0, "inspection"))


def show_windows(pictures: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
    """Return the first frame's windows [N, 3, 128, 128], and the frame with their outlines."""
    picture, squares = _lay_out(pictures, windows)
    return cut(picture, squares, PATCH_SIDE).clamp(0, 1), with_squares(picture, squares.tolist())


@torch.no_grad()
def show_surface(pictures: Tensor, windows: Windows, clip: Clip) -> Tensor:
    """Plot the windows' pre-shapes and one step's samples on their two principal components."""
    picture, squares = _lay_out(pictures, windows)
    views = cut(picture.to(device_of(clip)), squares, SIDE)
    patches = project(clip.embed_pictures(views)).cpu()
    shape, random = windows.surface or Surface(), stream(0, "surface preview")
    step = patches[torch.randperm(len(patches), generator=random)[: windows.per_step]]
    samples = surface(step, dirichlet(shape.samples, len(step), shape.concentration, random))

    centre = patches.mean(0)
    axes = torch.linalg.svd(patches - centre).Vh[:2].T
    sampled, given = ((x - x.mean(0)).norm(dim=1).mean() for x in (samples, step))
    spread = (sampled / given).nan_to_num(0, 0)
    groups = {"all windows": patches, "one step's windows": step, "their surface samples": samples}
    points = {f"{name} ({len(x)})": ((x - centre) @ axes).tolist() for name, x in groups.items()}
    return scatter(points, f"The samples spread {spread:.2f} as widely as their windows.")
