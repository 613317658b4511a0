"""Pictures of what the windows and the surface do."""

import torch
from torch import Tensor

from ..backbones.clip import SIDE, Clip
from ..imaging.channels import check_pictures, to_rgb
from ..imaging.plots import scatter, with_squares
from ..imaging.sizes import resize, size_of, with_mean_side
from ..runtime.seeds import stream
from .geometry import dirichlet, project, surface
from .windows import Surface, Windows, cut

SHOWN_SIDE = 512
PATCH_SIDE = 128


def _laid_out(pictures: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
    """The first frame at the usual working size, and its squares."""
    check_pictures(pictures)
    size = with_mean_side(size_of(pictures), SHOWN_SIDE)
    picture = resize(to_rgb(pictures[:1]), size).clamp(0, 1)
    return picture, windows.layout(size, stream(0, "inspection"))


def show_windows(pictures: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
    """The first frame's patches [N, 3, 128, 128], and the frame with their outlines."""
    picture, squares = _laid_out(pictures, windows)
    return cut(picture, squares, PATCH_SIDE).clamp(0, 1), with_squares(picture, squares.tolist())


@torch.no_grad()
def show_surface(pictures: Tensor, windows: Windows, clip: Clip) -> Tensor:
    """The windows' pre-shapes and one step's samples, on the windows' two principal axes."""
    picture, squares = _laid_out(pictures, windows)
    views = cut(picture.to(next(clip.parameters()).device), squares, SIDE)
    patches = project(clip.embed_pictures(views)).cpu()
    shape, random = windows.surface or Surface(), stream(0, "surface preview")
    step = patches[torch.randperm(len(patches), generator=random)[: windows.per_step]]
    samples = surface(step, dirichlet(shape.samples, len(step), shape.concentration, random))

    centre = patches.mean(0)
    axes = torch.linalg.svd(patches - centre).Vh[:2].T
    spread = (samples - samples.mean(0)).norm(dim=1).mean() / (step - step.mean(0)).norm(
        dim=1
    ).mean()
    groups = {"all windows": patches, "one step's windows": step, "their surface samples": samples}
    return scatter(
        {
            f"{name} ({len(rows)})": ((rows - centre) @ axes).tolist()
            for name, rows in groups.items()
        },
        f"The samples spread {spread.nan_to_num(0, 0):.2f} as widely as their windows.",
    )
