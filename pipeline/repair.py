"""A repair repaints one place of an approved result, in the time that this place takes."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from ..imaging.channels import check_pictures, to_rgb
from ..imaging.colour.spaces import keep_chroma
from ..imaging.controls import MAX_STROKE, Controls
from ..imaging.filters import blur, cross_fade
from ..imaging.masks import item
from ..imaging.sizes import STROKE_SIDE, Size, mean_side, resize, shrink, size_of
from ..imaging.tiles import Box
from ..runtime.errors import InputError
from ..runtime.progress import Progress
from .frame import FrameInputs
from .series import fit_mappings, swap_mappings

# In pixels of the first scale: the surroundings that are painted too, the cross-fade inside the
# mask, and how far into it the colours at its edge are matched.
MARGIN, FEATHER, BLEED = 14, 2.5, 10


def approved_result(controls: Controls, index: int, size: Size) -> Tensor | None:
    """Return frame `index` of `controls.onto` as RGB or RGBA, or refuse it."""
    if controls.onto is None:
        return None
    check_pictures(onto := item(controls.onto, index))
    if controls.mask is None:
        raise InputError("onto needs a mask, which is white where the result is to be repainted")
    if controls.frames != "independent":
        raise InputError("onto repairs single pictures: in a clip, retouch a keyframe instead")
    if size_of(onto) != size:
        raise InputError(
            f"onto is {onto.shape[3]}x{onto.shape[2]}, and its photo {size[1]}x{size[0]}: give "
            "the photo that it was made from"
        )
    return onto.cpu().float().expand(-1, max(3, onto.shape[1]), -1, -1)


def repair(inputs: FrameInputs, progress: Progress) -> Tensor:
    """Paint around the mask, and blend that into the approved result. Return it as RGB."""
    assert inputs.onto is not None
    controls, size, result = inputs.controls, size_of(inputs.mask), inputs.onto[:, :3].clone()
    if not inputs.mask.any():
        return result
    unit = mean_side(size) * controls.stroke_size / STROKE_SIDE
    local = all(stage.local for stage in inputs.stages) and not controls.seamless
    box = _around(inputs.mask, MARGIN * unit, controls.stroke_size / MAX_STROKE if local else 1)
    part = FrameInputs.map_tensors([inputs], lambda x: x[box])
    strokes = min(
        MAX_STROKE, controls.stroke_size * mean_side(size) / mean_side(size_of(part.mask))
    )
    mask, old = part.mask, to_rgb(inputs.onto[box])
    part = replace(
        part, mask=torch.ones_like(mask), controls=replace(controls, stroke_size=strokes)
    )
    painted = part.paint(progress)
    # Alone, a part is stretched to the style's whole range. The result shows what it should get.
    if not inputs.pointwise:
        painted = swap_mappings(part, painted, fit_mappings(part, old))
        painted = keep_chroma(painted, part.photo, controls.keep_colours)
    outside = (mask == 0).float()
    rim = _wide_blur(torch.cat([outside * (old - painted), outside], dim=1), BLEED * unit)
    painted = (painted + rim[:, :3] / rim[:, 3:].clamp_min(0.4)).clamp(0, 1)
    inner = 1 - _wide_blur(outside, FEATHER * unit)
    share = ((inner - 0.5) / (inner.max() - 0.5).clamp_min(1e-3)).clamp(0, 1)
    result[box] = cross_fade(old, painted, share if inner.max() > 0.6 else 1 - outside)
    return result


def _around(mask: Tensor, margin: float, least_share: float) -> Box:
    """Box the white of `mask` with a `margin`. Each side is at least a share of the picture's."""
    spans = []
    for used in (mask[0, 0].any(1), mask[0, 0].any(0)):
        (places,) = used.nonzero(as_tuple=True)
        first, last = int(places[0]), int(places[-1]) + 1
        length = min(len(used), math.ceil(max(last - first + 2 * margin, least_share * len(used))))
        start = min(max(0, (first + last - length) // 2), len(used) - length)
        spans.append(slice(start, start + length))
    return ..., spans[0], spans[1]


def _wide_blur(picture: Tensor, sigma: float) -> Tensor:
    """At print size, this is far faster than `blur`."""
    size = size_of(picture)
    small = shrink(picture, mean_side(size) * min(1, 4 / sigma))
    return resize(blur(small, max(0.5, min(4, sigma))), size, "bilinear")
