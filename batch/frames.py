"""Files that belong to single frames of a clip: masks, and the artist's keyframes."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from torch import Tensor

from ..imaging.files import read_picture
from ..imaging.masks import FAINT, MaskFrames, Masks, read_mask, to_mask
from ..imaging.video.reading import is_clip, open_clip
from ..runtime.errors import InputError
from ..runtime.lazy import Lazy
from .folders import fold_name, pictures_at

log = logging.getLogger(__name__)


def read_masks(place: Path) -> Masks:
    """Read one mask, or open a clip or a folder that has one for each frame."""
    if place.is_dir():
        files = pictures_at(place)
        return MaskFrames(place, len(files), lambda number: read_mask(files[number]))
    if not is_clip(place):
        return read_mask(place)
    clip = open_clip(place)

    def read(number: int) -> Tensor:
        frame = clip.frame(number)  # in which compression leaves black not quite black
        return to_mask(frame.masked_fill(frame < FAINT, 0), f"frame {number} of {place}")

    return MaskFrames(place, len(clip), read)


def read_keyframes(place: Path | None, stems: Sequence[str], span: range) -> Mapping[int, Tensor]:
    """Key the pictures at `place` by frame, given the `stems` of all frames' names."""
    files: dict[int, Path] = {}
    for path in pictures_at(place) if place else ():
        if (frame := frame_of(path, stems)) in files:
            raise InputError(f"the keyframes {files[frame]} and {path} are of one frame")
        files[frame] = path
        if frame in span:
            log.info("%s is the keyframe of frame %s", path, stems[frame])
        else:
            log.warning("%s is not used: frame %s is outside the start and end", path, stems[frame])
    return Lazy(files, lambda frame: read_picture(files[frame]))


def frame_of(key: Path, stems: Sequence[str]) -> int:
    """Find the frame whose name begins the key's, or else the one with the key's only number."""
    name, folded = fold_name(key.stem), list(map(fold_name, stems))
    fitting = [
        i for i, x in enumerate(folded) if name.startswith(x) and not name[len(x) :][:1].isalnum()
    ]
    if fitting:
        return max(fitting, key=lambda frame: len(folded[frame]))
    if len(numbers := _numbers(name)) == 1:
        fitting = [frame for frame, stem in enumerate(stems) if _numbers(stem)[-1:] == numbers]
    if len(fitting) != 1:
        raise InputError(
            f"it is unclear which frame the keyframe {key} is: name it like its frame, "
            f"from {stems[0]} to {stems[-1]}"
        )
    return fitting[0]


def _numbers(stem: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", stem)))
