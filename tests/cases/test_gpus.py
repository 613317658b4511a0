"""What can be known of the GPU path without one."""

import re
from functools import partial

import pytest
import torch
from support.gpu import CUDA, stand_in
from support.gpu_cases import CASES, FRAMES, MASKED, PHOTO, SMALL, STYLE, one_pass, refined, words
from support.pictures import difference, pan, photo

from geodesic_style.api.specs import ROLES
from geodesic_style.backbones.store import VGG, ModelStore
from geodesic_style.cli import main
from geodesic_style.evaluation import doctor
from geodesic_style.runtime import memory
from geodesic_style.scin_transfer.refine import refiner

full = partial(pytest.param, marks=pytest.mark.full)
pytestmark = [pytest.mark.models, pytest.mark.usefixtures("models")]
ON_APPLE = ["refined", "words"]  # between them, they run every network that ships or downloads


@pytest.fixture(scope="module")
def models():
    """Keep each default model on the stand-in, so that the store loads it once."""
    with stand_in():
        return [ModelStore(CUDA).get(role) for role in ROLES.values()]


@pytest.mark.parametrize(
    ("case", "apple"), [*((case, False) for case in CASES), *((case, True) for case in ON_APPLE)]
)
def test_nothing_would_fail_or_vary_on_the_device(case, apple, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with stand_in(apple) as gpu:
        result = CASES[case]()
    assert gpu.faults == set()
    assert gpu.operations.total() > 100
    assert result.is_cpu and result.isfinite().all()
    assert result.shape != PHOTO.shape or difference(result, PHOTO) > 0.001


@pytest.mark.parametrize("method", [one_pass, full(refined), full(words)])
def test_a_picture_too_large_for_the_device_visits_it_in_tiles(method, monkeypatch):
    monkeypatch.setattr(memory, "TILES", [128])
    picture = photo(352, 384)
    with stand_in() as gpu:
        method()(picture)
    assert gpu.faults == set()
    assert gpu.operations["convolution"] and picture.shape not in gpu.uploads


def test_a_broad_brush_on_a_large_photo_stays_within_the_resizing_kernel():
    def stop(*_):
        raise InterruptedError  # the first step is the smallest, at a 49th of the size

    with stand_in() as gpu, pytest.raises(InterruptedError):
        refiner([STYLE], ModelStore(CUDA).get(VGG), controls=SMALL())(photo(1560, 1560), stop)
    assert gpu.faults == set()


@pytest.mark.parametrize("method", [refined, words])
def test_a_picture_is_uploaded_once_and_downloaded_once(method):
    with stand_in() as gpu:
        paint = method()
        paint(FRAMES[:1])
        gpu.uploads, gpu.downloads = [], []
        paint(FRAMES[1:])
    assert gpu.faults == set()
    assert gpu.uploads.count(FRAMES[1:].shape) == 1
    assert [shape for shape in gpu.downloads if shape[-2:].numel() > 64**2] == [FRAMES[1:].shape]


def test_a_frame_between_keys_is_tracked_and_carried_on_the_device():
    counts = []
    for length in (3, 7):
        with stand_in() as gpu:
            one_pass(controls=SMALL(frames="sequence"))(pan(photo(96, 111 + length), length, 1))
        moves = gpu.uploads.count(PHOTO.shape), gpu.downloads.count(PHOTO.shape)
        counts.append(torch.tensor([*moves, gpu.operations["grid_sampler_2d"]]))
        assert gpu.faults == set()
    uploads, downloads, warps = (counts[1] - counts[0]) / 4
    assert (uploads, downloads) == (1, 1) and warps > 10


@pytest.mark.parametrize(
    ("method", "steps"),
    [(partial(refined, 1), 4), (partial(words, 3), 1)],
    ids=["refined", "words"],
)
def test_a_step_waits_for_the_device_only_to_report(method, steps):
    def note(*_):
        if gpu.operations["convolution_backward"]:
            waits.append(gpu.waits.copy())
        if len(waits) > steps:
            raise InterruptedError

    waits = []
    with stand_in() as gpu, pytest.raises(InterruptedError):
        method(controls=MASKED)(PHOTO, note)
    since_first = waits[-1] - waits[0]
    assert all(line.startswith("objective.py: *numbers") for line in since_first), since_first
    assert since_first.total() == (method.func is words)  # the losses, for the plot


@pytest.mark.parametrize("methods", [["one pass", "grade"], full([*doctor.CHECKS])], ids=len)
def test_the_doctor_finds_a_sound_card_well(methods, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "CHECKS", {name: doctor.CHECKS[name] for name in methods})
    with stand_in() as gpu:
        status = main(["doctor", "--device", "cuda:0"])
    print(report := capsys.readouterr().out)
    assert (status, gpu.faults) == (0, set()), report
    assert report.count("; repeats") == len(doctor.CHECKS)
    assert "Stand-in, 8 GB, bfloat16" in report and "all is well" in report


def mirrored(gradients):
    return tuple(x if x is None else x.flip(-1) for x in gradients)


@pytest.mark.parametrize(
    ("method", "broken", "symptom"),
    [
        full("refined", {"convolution_backward": mirrored}, "repeats"),
        full("words", {"convolution_backward": mirrored}, "repeats"),
        ("one pass", {"avg_pool2d": lambda x: x.roll(1, 1)}, "repeats"),
        ("one pass", {"mean": lambda x: x * (1 + 1e-4 * torch.rand(()))}, "a rerun differs"),
    ],
)
def test_the_doctor_finds_a_wrong_or_unsteady_kernel(method, broken, symptom, monkeypatch):
    monkeypatch.setattr(doctor, "CHECKS", {method: doctor.CHECKS[method]})
    with stand_in() as gpu:
        gpu.broken = broken
        (finding,) = (each for each in doctor.examine(CUDA) if not each.good)
    assert finding.subject == method and symptom in finding.text


@pytest.mark.full
def test_bench_finds_little_of_the_work_left_on_the_cpu(capsys):
    with stand_in():
        assert main(["bench", "--only", "launches", "--device", "cuda:0"]) == 0
    print(report := capsys.readouterr().out)
    shares = [float(share) for share in re.findall(r"([\d.]+)% of the values", report)]
    assert len(shares) == 4 and max(shares) < 15
