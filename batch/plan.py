"""A request becomes a list of jobs. What can be refused is refused here, before any work."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_args

from torch import Tensor

from ..imaging.files import FORMATS, picture_format, read_picture, write_picture
from ..imaging.masks import Masks
from ..imaging.sizes import size_of
from ..imaging.video.reading import is_clip
from ..imaging.video.writing import result_suffix
from ..pipeline.core import Pipeline
from ..runtime.errors import InputError
from .folders import companions, digest_at, fold_name, pictures_at
from .frames import read_masks
from .replacing import Existing, require_replaceable

EVERYWHERE = Path("-")  # in place of a region's file
MASKS = "mask", "likeness_mask"


class Inputs(NamedTuple):
    """The files that one picture's style is made of."""

    paintings: tuple[Path, ...]
    regions: tuple[Path, ...]  # one for each style, or none

    def read_regions(self) -> list[Masks | None]:
        return [None if path == EVERYWHERE else read_masks(path) for path in self.regions]


class Job(NamedTuple):
    source: Path
    target: Path
    masks: dict[str, Path]  # by the name of their control
    inputs: Inputs
    onto: Path | None = None  # the approved result that it repairs

    @property
    def files(self) -> dict[str, Path]:
        """All that it reads beside keyframes and models, by their part in it."""
        files = {"source": self.source, **self.masks} | ({"onto": self.onto} if self.onto else {})
        for part, paths in zip(("painting", "region"), self.inputs, strict=True):
            files |= {f"{part} {n}": path for n, path in enumerate(paths, 1) if path != EVERYWHERE}
        return files

    def read(self) -> Tensor:
        """Read the picture, and refuse it if its result's format cannot hold it."""
        picture = read_picture(self.source)
        picture_format(self.target, picture.shape[1] == 4, size_of(picture))
        return picture

    def masked(self, paint: Pipeline) -> Pipeline:
        paint = paint.under(onto=read_picture(self.onto)) if self.onto else paint
        return paint.under(**{name: read_masks(path) for name, path in self.masks.items()})

    def write(self, result: Tensor, path: Path) -> None:
        write_picture(result, path, like=self.onto or self.source)


Extra = Callable[[Pipeline, Sequence[Job]], bytes]  # encodes a look or a LUT


@dataclass
class Request:
    """A mask, a painting or a region may be a folder, with a file named like each picture."""

    source: Path
    out: Path
    existing: Existing
    extras: Mapping[Path, Extra]  # written beside the results
    format: str | None = None  # of the pictures in a folder, such as "tif"
    mask: Path | None = None
    likeness_mask: Path | None = None
    keyframes: Path | None = None  # painted frames, named by their numbers
    onto: Path | None = None  # an approved result, of which only the mask's place is repainted
    paintings: Sequence[Path] = ()
    regions: Sequence[Path] = ()
    start: float = 0  # of a clip, in seconds
    end: float = math.inf

    def __post_init__(self) -> None:
        if self.existing not in get_args(Existing):
            raise InputError(f"existing must be one of {get_args(Existing)}, not {self.existing!r}")
        for name in (*MASKS, "keyframes", "onto"):
            setattr(self, name, getattr(self, name) and Path(getattr(self, name)))

    @property
    def settings(self) -> dict[str, Any]:
        """Its part of what a resumed run must have unchanged."""
        settings = {x: getattr(self, x) for x in (*MASKS, "keyframes", "regions", "start", "end")}
        return settings | {"keyframes": self.keyframes and digest_at(self.keyframes)}


def plan(request: Request, inputs: Sequence[Path] = ()) -> tuple[list[Job], set[Path]]:
    """List the jobs, and all the files that they read, which include `inputs`."""
    sources, targets = _pair(request)
    if (request.start, request.end) != (0, math.inf) and not any(map(is_clip, sources)):
        raise InputError("a start and an end need a clip")
    places = {name: place for name in MASKS if (place := getattr(request, name))}
    masks = {
        name: companions(sources, place, "mask", per_frame=True) for name, place in places.items()
    }
    paintings = [companions(sources, place, "painting") for place in request.paintings]
    regions = [companions(sources, place, "region", per_frame=True) for place in request.regions]
    if request.onto and any(map(is_clip, sources)):
        raise InputError("onto repairs single pictures: in a clip, retouch a keyframe instead")
    ontos = companions(sources, request.onto, "result") if request.onto else [None] * len(sources)
    jobs = []
    for i, (source, target) in enumerate(zip(sources, targets, strict=True)):
        style = Inputs(tuple(x[i] for x in paintings), tuple(x[i] for x in regions))
        jobs.append(Job(source, target, {name: x[i] for name, x in masks.items()}, style, ontos[i]))

    named = {*inputs, request.keyframes, *(path for job in jobs for path in job.files.values())}
    files = {path for place in named if place for path in pictures_at(place)}
    require_replaceable([*targets, *request.extras], files, "overwrite")
    single = not (request.source.is_dir() or is_clip(request.source))
    read = (
        request.source,
        request.keyframes,
        request.onto,
        *places.values(),
        *request.paintings,
        *request.regions,
    )
    folders = [place for place in read if place and place.is_dir()]
    if not single and request.out.is_dir() and any(map(request.out.samefile, folders)):
        raise InputError(
            f"{request.out} holds inputs, and the next run would take results there for more of "
            "them: choose another folder, which may be inside it"
        )
    require_replaceable(targets, files, request.existing)
    taken = {path.resolve() for path in (request.out, *targets)}
    for path in request.extras:
        if path.resolve() in taken:
            raise InputError(f"{path} is where a result goes: choose another name")
        if len({job.inputs for job in jobs}) > 1:
            raise InputError(f"{path} needs one style for all pictures, and here each has its own")
    for place in places.values():
        if not place.is_dir():
            read_masks(place)
    if single:
        jobs[0].read()
    return jobs, files


def _pair(request: Request) -> tuple[list[Path], list[Path]]:
    """List the sources, and the target of each."""
    source, out, suffix = request.source, request.out, f".{request.format or 'png'}".lower()
    if suffix not in FORMATS:
        raise InputError(f"format must be one of {', '.join(x[1:] for x in FORMATS)}")
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if source.is_dir():
        if out.is_file():
            raise InputError(f"{out} is a file, and the results of a folder need a folder")
        sources = pictures_at(source, clips=True)
        return sources, [out / name for name in result_names(sources, suffix)]
    if out.is_dir() and not is_clip(source):
        return [source], [out / f"{source.stem}{suffix}"]
    if request.format and FORMATS[suffix] != FORMATS.get(out.suffix.lower()):
        raise InputError(f"--format is for pictures in a folder: the name {out} decides its own")
    return [source], [out]


def result_names(sources: Sequence[Path], suffix: str) -> list[str]:
    """Name each result after its input. If two pictures share a stem, all keep their suffix."""
    ends = [result_suffix(path) if is_clip(path) else suffix for path in sources]
    stems = [fold_name(path.stem) for path in sources if path.suffix.lower() in FORMATS]
    whole = len({*stems}) < len(stems)
    short = Counter(fold_name(path.stem + end) for path, end in zip(sources, ends, strict=True))
    names = []
    for path, end in zip(sources, ends, strict=True):
        yields = path.suffix.lower() not in FORMATS and short[fold_name(path.stem + end)] > 1
        names.append((path.name if whole or yields else path.stem) + end)
    if len({*names}) < len(names):
        raise InputError(f"two results would be named {Counter(names).most_common()[0][0]}")
    return names


def first_pipeline(jobs: Sequence[Job], build: Callable[[Inputs], Pipeline]) -> Pipeline:
    """One picture's bad painting is its own failure. What every job is refused for is the run's."""
    errors = []
    for inputs in dict.fromkeys(job.inputs for job in jobs):
        try:
            return build(inputs)
        except InputError as error:
            errors.append(error)
    raise errors[0]
