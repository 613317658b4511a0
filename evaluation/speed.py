"""Benchmarks. Each times the pack and a yardstick in one run, and gives their ratio."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

from ..analogy.fit import Unpainted
from ..api import (
    Controls,
    Reference,
    audition,
    from_edit,
    from_look,
    from_pairs,
    from_palette,
    save_look,
    write_picture,
)
from ..backbones.store import CLIP, DINO, VGG
from ..fagstyle.geometry import curve, dirichlet, project, surface
from ..imaging.examples import example
from ..imaging.registration import register
from ..imaging.video.reading import open_clip
from ..imaging.video.writing import write_clip
from ..pipeline.core import Pipeline
from ..pipeline.stages import Layer, Stage
from ..scin_transfer.refine import refiner
from . import yardsticks
from .bench import Bench, Ratio, sized
from .launches import Launches
from .yardsticks import Work

MAX_FRAMES, HD, PRINT = 60, (1080, 1920), (4000, 6000)


def time_start(bench: Bench) -> Iterator[Ratio]:
    def python(*arguments: str | Path) -> Work:
        return partial(
            subprocess.run, [sys.executable, *arguments], capture_output=True, check=True
        )

    photo, painting, out = (bench.folder / f"{x}.png" for x in ("photo", "painting", "out"))
    write_picture(bench.photo, photo)
    write_picture(bench.painting, painting)
    command = partial(python, "-m", "geodesic_style.cli")
    image = command("image", photo, painting, "-o", out, "--overwrite", f"--device={bench.device}")
    works = python("-c", "import torch"), command("--help"), image
    bare, asked, painted = bench.time(2, *works)
    yield Ratio("--help", asked, "importing torch", bare)
    yield Ratio("one pass by the command", painted, "importing torch", bare)


def time_surface(bench: Bench) -> Iterator[Ratio]:
    device, random = bench.device, torch.Generator()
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

    loop, batch = bench.time(5, double_loop, batched)
    yield Ratio("a double loop", loop, "the geodesic surface", batch)


def time_scin(bench: Bench) -> Iterator[Ratio]:
    photo, ready, plain = bench.photo, bench.painted(), bench.painted(brushwork=0)
    works: dict[str, Work] = {
        "one pass, with encoding the style": lambda: bench.painted()(photo),
        "one pass": partial(ready, photo),
        "one pass, brushwork 0": partial(plain, photo),
        "the starter, brushwork 0": partial(bench.painted(model="starter", brushwork=0), photo),
        "one pass at 256 px": partial(ready, sized(photo, 256)),
    }
    yardstick = yardsticks.adain(bench.store.get(VGG), photo, bench.painting)
    adain, *times, small = bench.time(3, yardstick, *works.values())
    yield from (Ratio(name, x, "AdaIN", adain) for name, x in zip(works, times, strict=False))
    yield Ratio("one pass at 256 px", small, "512 px", times[1])


def time_refine(bench: Bench) -> Iterator[Ratio]:
    vgg, photo, small = bench.store.get(VGG), bench.photo, sized(bench.photo, 256)
    refine = refiner([Reference(bench.painting)], vgg)
    (one,) = bench.time(3, yardsticks.vgg_pass(vgg, photo))
    works = (partial(refine, bench.painted()(x), originals=x) for x in (photo, small))
    whole, quarter = bench.time(1, *works)
    yield Ratio("refinement", whole, "a VGG pass and its gradient", one)
    yield Ratio("refinement at 256 px", quarter, "512 px", whole)


def time_text(bench: Bench) -> Iterator[Ratio]:
    (one,) = bench.time(2, yardsticks.clip_pass(bench.store.get(CLIP)))
    photos = (sized(bench.photo, *size) for size in ((512,), (256,), (2160, 3840)))
    works = (
        partial(bench.worded(fast=True), bench.photo),
        *(partial(bench.worded(), x) for x in photos),
    )
    fast, usual, small, large = bench.time(1, *works)
    yield Ratio("words", usual, "25 CLIP passes of 18 views", 25 * one)
    yield Ratio("words, fast", fast, "25 CLIP passes of 18 views", 25 * one)
    yield Ratio("words at 256 px", small, "512 px", usual)
    yield Ratio("words at 4K", large, "512 px", usual)


def time_grade(bench: Bench) -> Iterator[Ratio]:
    grade, large = from_palette(bench.painting), sized(bench.photo, *PRINT)
    works = {"a grade": bench.photo, "a grade of 24 megapixels": large}
    yield from bench.against_one_pass({name: partial(grade, x) for name, x in works.items()})


def time_fit(bench: Bench) -> Iterator[Ratio]:
    edit = bench.painted()(bench.photo)[..., 10:-20, 25:-5]
    fit = from_edit(edit, device=bench.device)
    works: dict[str, Work] = {
        "registration": partial(register, bench.photo, edit),
        "a fit": partial(fit, bench.photo),
    }
    yield from bench.against_one_pass(
        {**works, "a fit at 4K": partial(fit, sized(bench.photo, 2880))}
    )


def time_learn(bench: Bench) -> Iterator[Ratio]:
    after, look = bench.painted()(bench.photo), bench.folder / "mine.look"
    works: dict[str, Work] = {
        "learning": lambda: save_look(from_pairs(bench.photo, after, device=bench.device), look),
        "a learned look": lambda: from_look(look, device=bench.device)(bench.photo),
    }
    yield from bench.against_one_pass(works)


def time_repair(bench: Bench) -> Iterator[Ratio]:
    (mask := torch.zeros(512, 512))[60:196, 180:316] = 1
    paints = {
        "one pass": bench.painted(),
        "refined": bench.painted(refine=True),
        "words": bench.worded(),
    }
    for name, paint in paints.items():
        repair = paint.under(mask=mask, onto=bench.photo)
        whole, part = bench.time(
            1 + (name == "one pass"), *(partial(x, bench.photo) for x in (paint, repair))
        )
        yield Ratio(f"a repair of 7%, {name}", part, "the whole", whole)


def time_audition(bench: Bench) -> Iterator[Ratio]:
    paintings = [example(f"van-gogh-{name}") for name in ("church", "harvest", "road", "terrace")]
    work = partial(audition, bench.photo, paintings, models=bench.store)
    yield from bench.against_one_pass({"a cell of an audition": work}, len(paintings))


def time_folder(bench: Bench) -> Iterator[Ratio]:
    for number in range(count := 6):
        write_picture(bench.photo.roll(40 * number, 3), bench.folder / f"photos/{number}.jpg")
    work = bench.deliver(bench.painted(), "photos", "painted")
    yield from bench.against_one_pass({"a picture of a folder": work}, count)


def time_video(bench: Bench) -> Iterator[Ratio]:
    clip = open_clip(bench.footage)
    frames = torch.cat([clip.frame(n) for n in range(min(len(clip), MAX_FRAMES))])
    for name, paint in (("refined", bench.painted(refine=True)), ("text", bench.worded())):
        works = partial(paint, frames[:1]), partial(paint.under(frames="sequence"), frames)
        still, whole = bench.time(1, *works)
        yield Ratio(f"a frame of {name} video", whole / len(frames), "a still", still)


def time_clip(bench: Bench) -> Iterator[Ratio]:
    clip = open_clip(bench.footage)
    span = range(min(len(clip), 25))
    write_clip(
        (sized(clip.frame(n), *HD) for n in span), bench.folder / "hd.mp4", clip, span, False
    )
    free = Unpainted((bench.store.get(DINO),))  # so that keys cost nothing
    carried = Pipeline([Stage([Layer(free)])], Controls())
    paints = {
        "a frame at 1080p between keys": carried,
        "a frame at 1080p in one pass": bench.painted(),
    }
    works = {name: bench.deliver(x, "hd.mp4", "out.mp4") for name, x in paints.items()}
    yield from bench.against_one_pass(works, len(span))


def time_print(bench: Bench) -> Iterator[Ratio]:
    write_picture(sized(bench.photo, *PRINT), bench.folder / "large.tif")
    work = bench.deliver(bench.painted(refine=True), "large.tif", "print.tif")
    yield from bench.against_one_pass({"24 megapixels, refined": work})


def time_launches(bench: Bench) -> Iterator[str]:
    frames = torch.cat([bench.photo.roll(3 * number, 3) for number in range(12)])
    for name, paint, pictures in (
        ("one pass", bench.painted(), bench.photo),
        ("refined", bench.painted(refine=True), bench.photo),
        ("words", bench.worded(), bench.photo),
        ("12 frames in one pass", bench.painted(controls=Controls(frames="sequence")), frames),
    ):
        with Launches() as count:
            paint(pictures)
        shares = f"{count.waits} waits, {count.on_cpu:.1%} of the values on the CPU"
        yield f"{name}: {count.operators} operators, {shares}"
