"""Peak memory, each case in a process of its own."""

import os
import subprocess
import sys

import pytest
import torch
from support import ROOT
from support.clips import encode
from support.pictures import photo

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak in KiB")
PRELUDE = """
import resource, sys, time
sys.path.insert(0, sys.argv[1])
from support.pictures import *
from geodesic_style.backbones.clip import load_clip
from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.fagstyle.guidance import text_guidance
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.fagstyle.restyle import restyler
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.references import Reference
from geodesic_style.scin_transfer.refine import refiner
from geodesic_style.scin_transfer.stylize import stylizer
from geodesic_style.scin_transfer.weights import load_scin
vgg = load_vgg()
def peak(*_):
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
"""


def peaks(code, folder):
    command = [sys.executable, "-c", PRELUDE + code, ROOT / "tests"]
    # An allocator that is tuned for speed keeps what was freed.
    env = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return list(map(float, done.stdout.split()))


@pytest.mark.full
@pytest.mark.parametrize(
    "pipeline",
    [
        "stylizer([Reference(photo(4000, 6000, 'van-gogh-road'))], load_scin(), vgg)",
        "refiner([Reference(photo(4000, 6000, 'van-gogh-road'))], vgg, effort=0.16)",
        "restyler(text_guidance('Mosaic', load_clip(), vgg), load_prior(), Sampling(steps=10))",
    ],
    ids=lambda code: code.partition("(")[0],
)
def test_4k_comes_back_at_its_size_within_6_gb(pipeline, tmp_path):
    code = f"""
paint, picture, began = {pipeline}, photo(2160, 3840), time.time()
result = paint(picture)
assert result.shape == picture.shape and difference(result, picture) > 0.005
peak()
print(time.time() - began)"""
    peak, seconds = peaks(code, tmp_path)
    print(f"{peak:.1f} GB, {seconds:.0f} s")
    assert peak < 6


@pytest.mark.parametrize(
    ("frames", "side"), [(24, 128), pytest.param(100, 512, marks=pytest.mark.full)]
)
def test_memory_does_not_grow_with_the_frames(frames, side, tmp_path):
    code = f"""
controls = Controls(stroke_size=512 / {side}, frames="sequence")
paint = stylizer([Reference(painting(), scale=0.25)], load_scin(), vgg, 1, controls)
for frame in pan(photo({side}, {side} + 3 * {frames}), {frames}).split(1):
    paint(frame)
    peak()"""
    by_frame = peaks(code, tmp_path)
    assert by_frame[-1] < by_frame[10] + 0.1


@pytest.mark.full
def test_a_long_clip_takes_no_more_memory_than_a_short_one(tmp_path):
    scene = photo(270, 1480)
    encode(tmp_path / "in.mp4", torch.cat([scene[..., 2 * i : 2 * i + 480] for i in range(500)]))
    code = """
from support.painters import brush, pipeline
from geodesic_style import paint_clip
for end in (2, 20):
    paint_clip(pipeline(brush), "in.mp4", "out.mp4", end=end)
    peak()"""
    short, long = peaks(code, tmp_path)
    print(f"{short:.2f} GB, {long:.2f} GB")
    assert long < short + 0.1
