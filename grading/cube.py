"""A grade as a .cube file, which video editors and ffmpeg's `lut3d` read."""

from pathlib import Path

from torch import Tensor

from ..imaging.channels import check_pictures
from ..imaging.colour.lut import identity_lut
from ..imaging.colour.spaces import keep_chroma
from ..pipeline.core import Pipeline
from ..runtime.atomic import atomic_write
from ..runtime.errors import InputError
from .method import KNOTS, GradeMethod
from .transfer import colours_of


def cube_of(grade: Pipeline, photo: Tensor | None = None) -> bytes:
    """Encode the LUT that `grade` takes `photo` through, or with no photo, that of a series."""
    table, controls = identity_lut(KNOTS)[None], grade.controls
    alone = photo is not None and controls.frames == "independent"
    if grade.layers:
        (method, region, _), *others = grade.layers
        if others or region is not None or not isinstance(method, GradeMethod):
            raise InputError("a LUT holds one grade for the whole picture: no strokes or regions")
        if grade.count(("pictures", photo if alone else None)) > 1 and (alone or method.changing):
            raise InputError(
                "each picture has a grade of its own: for one LUT, set frames to series"
            )
        own = None
        if photo is not None and alone:
            check_pictures(photo)
            inputs = grade.frame_inputs(photo)
            own = colours_of(
                inputs.photo, inputs.mask * (inputs.picture[:, 3:] > 0).all(1, keepdim=True)
            )
        graded = method.table(own, 0, controls.faces)[None]
        table = keep_chroma(graded.flatten(3), table.flatten(3), controls.keep_colours)
    rows = table[0].flatten(1).T.clamp(0, 1).tolist()  # red changes fastest
    lines = [f"LUT_3D_SIZE {KNOTS}", *("{:.6f} {:.6f} {:.6f}".format(*row) for row in rows), ""]
    return "\n".join(['TITLE "Geodesic Style"', *lines]).encode()


def save_lut(grade: Pipeline, path: str | Path, photo: Tensor | None = None) -> None:
    """Write that LUT. A failed write leaves whatever was at `path` before."""
    data = cube_of(grade, photo)
    with atomic_write(Path(path)) as file:
        file.write(data)
