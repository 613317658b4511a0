"""Benchmarks at 512 px. Each times the pack and a yardstick in one run, and gives their ratio."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..api import from_painting, from_text
from ..backbones.clip import SIDE, load_clip
from ..backbones.vgg import Vgg, load_vgg
from ..fagstyle.geometry import curve, dirichlet, project, surface
from ..imaging.examples import example
from ..imaging.references import Reference
from ..imaging.sizes import resize
from ..imaging.video.reading import open_clip
from ..runtime.devices import mixed_precision
from ..scin_transfer.refine import refiner
from ..scin_transfer.weights import load_scin

DECODER = [(512, 256), (256, 256), (256, 256), (256, 128), (128, 128), (128, 64), (64, 64), (64, 3)]
MAX_FRAMES = 60


class Ratio(NamedTuple):
    work: str
    seconds: float
    yardstick: str
    yardstick_seconds: float


def _time_best(device: torch.device, rounds: int, *works: Callable[[], object]) -> list[float]:
    """Time the `works` in turns, and return the shortest time of each."""
    rounds += device.type != "cpu"  # a GPU loads its kernels in the first
    times = torch.empty(rounds, len(works))
    for turn in range(rounds):
        for number, work in enumerate(works):
            began = time.perf_counter()
            work()
            torch.get_device_module(device).synchronize()
            times[turn, number] = time.perf_counter() - began
    return times.amin(0).tolist()


def _load_pair() -> tuple[Tensor, Tensor]:
    return example("astronaut"), resize(example("van-gogh-church"), (512, 512)).clamp(0, 1)


def time_surface(device: torch.device) -> Iterator[Ratio]:
    random = torch.Generator()
    points = project(torch.randn(49, 512, generator=random)).to(device).requires_grad_()
    weights = dirichlet(49, 49, 1, random).to(device)

    def double_loop() -> None:
        samples = []
        for row in weights / weights.cumsum(1):
            sample, *others = points
            for point, fraction in zip(others, row[1:], strict=True):
                sample = curve(sample, point, fraction)
            samples.append(sample)
        torch.stack(samples).square().sum(0)[0].backward()

    def batched() -> None:
        surface(points, weights).square().sum(0)[0].backward()

    loop, batch = _time_best(device, 5, double_loop, batched)
    yield Ratio("a double loop", loop, "the geodesic surface", batch)


def _build_adain(vgg: Vgg, photo: Tensor, painting: Tensor) -> Callable[[], None]:
    """Build AdaIN, in SCIN's precision: two VGG passes to relu4_1 and a mirrored decoder."""
    decoder = nn.Sequential()
    for inputs, outputs in DECODER:
        decoder.append(nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect"))
        decoder.append(nn.ReLU(inplace=True))
        if inputs == 2 * outputs:
            decoder.append(nn.Upsample(scale_factor=2))
    decoder.to(photo.device).to(memory_format=torch.channels_last)

    @torch.no_grad()
    def run() -> None:
        content, style = (vgg(picture, 4)[3] for picture in (photo, painting))
        deviation, mean = torch.std_mean(style, (2, 3), keepdim=True)
        with mixed_precision(photo.device):
            decoder(nn.functional.instance_norm(content) * deviation + mean)

    return run


def time_scin(device: torch.device) -> Iterator[Ratio]:
    vgg, network, (photo, painting) = load_vgg().to(device), load_scin().to(device), _load_pair()
    build = partial(from_painting, painting, model=network, vgg=vgg)
    ready = build()
    yardstick = _build_adain(vgg, photo.to(device), painting.to(device))
    works = yardstick, lambda: build()(photo), lambda: ready(photo)
    adain, whole, encoded = _time_best(device, 3, *works)
    yield Ratio("SCIN", whole, "AdaIN", adain)
    yield Ratio("SCIN, style encoded", encoded, "AdaIN", adain)


def time_refinement(device: torch.device) -> Iterator[Ratio]:
    vgg, (photo, painting) = load_vgg().to(device), _load_pair()
    draft = from_painting(painting, vgg=vgg)(photo)
    leaf = photo.to(device).clone().requires_grad_()
    (one,) = _time_best(device, 3, lambda: vgg.features(leaf).sum().backward())
    refine = refiner([Reference(painting)], vgg)
    (seconds,) = _time_best(device, 1, lambda: refine(draft, originals=photo))
    yield Ratio("refinement", seconds, "a VGG pass and its gradient", one)


def time_text(device: torch.device) -> Iterator[Ratio]:
    clip, vgg = load_clip().to(device), load_vgg().to(device)
    views = torch.rand(18, 3, SIDE, SIDE, device=device, requires_grad=True)
    (one,) = _time_best(device, 3, lambda: clip.net.encode_image(views).sum().backward())

    def run(fast: bool) -> None:
        from_text("Mosaic", fast=fast, clip=clip, vgg=vgg)(example("astronaut"))

    fast, default = _time_best(device, 1, lambda: run(True), lambda: run(False))
    yield Ratio("text", default, "25 CLIP passes of 18 views", 25 * one)
    yield Ratio("text, fast", fast, "25 CLIP passes of 18 views", 25 * one)


def time_video(device: torch.device, footage: Path) -> Iterator[Ratio]:
    clip, (_, painting) = open_clip(footage), _load_pair()
    frames = torch.cat([clip.frame(n) for n in range(min(len(clip), MAX_FRAMES))])
    for name, paint in (
        ("refined", from_painting(painting, refine=True, device=device)),
        ("text", from_text("an oil painting with thick brush strokes", device=device)),
    ):
        works = partial(paint, frames[:1]), partial(paint.under(frames="sequence"), frames)
        still, whole = _time_best(device, 1, *works)
        yield Ratio(f"a frame of {name} video", whole / len(frames), "a still", still)


BENCHMARKS: dict[str, Callable[..., Iterator[Ratio]]] = {
    "surface": time_surface,
    "scin": time_scin,
    "refine": time_refinement,
    "text": time_text,
    "video": time_video,
}
