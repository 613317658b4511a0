"""Checking an installation: each method runs on the user's device, and on the CPU to compare."""

import platform
import re
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

from ..api import Controls, Reference, Terms, from_painting, from_palette, from_text
from ..imaging.examples import EXAMPLES
from ..imaging.files import from_pil
from ..imaging.filters import blur
from ..pipeline.core import Pipeline
from ..runtime import devices
from ..runtime.imports import lazy_import
from ..runtime.memory import peak_memory

ROOT = Path(__file__).parents[1]
SIDE = 128
LIBRARIES = {  # and the packages that hold them
    **{name: name for name in ("numpy", "timm", "huggingface_hub", "av")},
    **{"PIL": "pillow", "open_clip": "open_clip_torch", "pyvips": "pyvips-binary pyvips"},
}
FOLDERS = re.compile(r"""(?:\b[A-Za-z]:|~|(?<![\w:/\\.]))[\\/]+(?:[^\\/\n:"]+[\\/]+)+""")


class Finding(NamedTuple):
    subject: str
    text: str
    good: bool = True


class Check(NamedTuple):
    build: Callable[..., Pipeline]  # from `controls` and `device`
    bound: float  # on the `distance` from the CPU's result


def _example(name: str) -> Tensor:
    return from_pil(Image.open(EXAMPLES[name]).resize((SIDE, SIDE)))


def _from_example(**settings: object) -> Pipeline:
    return from_painting(Reference(_example("van-gogh-church"), scale=0.5), **settings)


# bfloat16 alone moves these by 0.3, 5.5, 1.2 and 0 levels. A wrong layer moves each by over 9.
CHECKS = {
    "one pass": Check(_from_example, 2),
    "refined": Check(partial(_from_example, refine=True, effort=0.05), 8.5),
    "words": Check(partial(from_text, "a mosaic", fast=True, steps=2, terms=Terms(per_step=2)), 5),
    "grade": Check(partial(from_palette, prompt="a sunset"), 1),
}


def distance(result: Tensor, reference: Tensor) -> float:
    """Measure the mean difference in levels of 255, blurred to forgive the rounding of strokes."""
    return 255 * float(blur(result - reference, 1).abs().mean())


def examine(device: torch.device) -> Iterator[Finding]:
    """Yield the versions, and then a finding for each method. A failure stops no other."""
    yield _attempt("Geodesic Style", _own_version)
    yield Finding("system", f"{platform.platform()}, Python {platform.python_version()}")
    yield Finding("torch", torch.__version__)
    # No repair is named for it: pip's own build may not be the one that goes with this torch.
    yield _attempt("torchvision", lambda: (import_module("torchvision").__version__, True))
    yield _attempt("device", partial(_describe, device))
    for name, package in LIBRARIES.items():
        yield _attempt(name, partial(_version, name, package))
    built: list[Pipeline] = []  # the methods share the models that these hold
    for name, check in CHECKS.items():
        yield _attempt(name, partial(_compare, check, device, built))
    if peak := peak_memory(device):
        yield Finding("peak memory", f"{peak / 1e9:.1f} GB")


def _attempt(subject: str, find: Callable[[], tuple[str, bool]]) -> Finding:
    try:
        return Finding(subject, *find())
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        *_, last = (frame for frame in frames if Path(frame.filename).is_relative_to(ROOT))
        cause = f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}: {error}"
        return Finding(subject, " ".join(without_paths(cause).split())[:600], False)


def without_paths(text: str) -> str:
    """Keep only the last name of each path, and drop the credentials of any address."""
    for home in (str(Path.home()), repr(str(Path.home()))[1:-1], Path.home().as_posix()):
        text = text.replace(home, "~") if len(home) > 1 else text
    return FOLDERS.sub("", re.sub(r"://[^/\s]*@", "://", text.replace("file://", "")))


def _own_version() -> tuple[str, bool]:
    if not (project := ROOT / "pyproject.toml").exists():  # a checkout need not be installed
        return metadata.version("geodesic-style"), True
    return re.findall(r'\nversion = "(.+)"', project.read_text(encoding="utf-8"))[0], True


def _version(name: str, package: str) -> tuple[str, bool]:
    return lazy_import(name, package).__version__, True


def _describe(device: torch.device) -> tuple[str, bool]:
    if device.type != "cuda":
        return f"{device}, {torch.get_num_threads()} threads", True
    card = torch.cuda.get_device_properties(device)
    precision = "bfloat16" if devices.use_bfloat16(device) else "float32"
    return f"{device}, {card.name}, {card.total_memory / 2**30:.0f} GB, {precision}", True


def _compare(check: Check, device: torch.device, built: list[Pipeline]) -> tuple[str, bool]:
    """Paint on the CPU once and on the device twice. The first run there also warms it up."""
    photo, controls, runs = _example("astronaut"), Controls(stroke_size=512 / SIDE), []
    for place in ("cpu", device, device):
        built.append(check.build(controls=controls, device=place))
        began = time.perf_counter()
        runs.append((built[-1](photo), time.perf_counter() - began))
    (reference, on_cpu), (first, cold), (second, warm) = runs
    apart, repeats = distance(first, reference), first.equal(second)
    return (
        f"{cold:.1f} s, then {warm:.1f} s (CPU {on_cpu:.1f} s); "
        f"{apart:.2f} levels from the CPU (at most {check.bound:g}); "
        + ("repeats" if repeats else f"a rerun differs by {distance(first, second):.2g} levels"),
        repeats and apart <= check.bound,
    )
