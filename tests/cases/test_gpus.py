"""What can be known of the GPU path without one."""

import copy
from contextlib import nullcontext

import pytest
import torch
from support import REFERENCE
from support.gpu import StandIn
from support.pictures import left_half, painting, pan, photo

from geodesic_style.api import from_painting
from geodesic_style.fagstyle.guidance import text_guidance
from geodesic_style.fagstyle.restyle import restyler
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.references import Reference
from geodesic_style.runtime import memory
from geodesic_style.scin_transfer.refine import refiner
from geodesic_style.scin_transfer.stylize import stylizer

STYLE = [Reference(painting(), scale=0.25)]


@pytest.fixture
def pipeline(method, monkeypatch, clip, vgg, prior, scin):
    """A function from controls and a number of steps to the pipeline of the method asked for."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    clip, vgg, prior, scin = (copy.deepcopy(m).to("meta") for m in (clip, vgg, prior, scin))

    def words(controls, steps):
        guidance = text_guidance("Mosaic", clip, vgg, negative="blurry", style=STYLE)
        return restyler(guidance, prior, Sampling(steps=steps), controls)

    return {
        "forward": lambda controls, steps: stylizer(STYLE, scin, vgg, 0.5, controls),
        "refined": lambda controls, steps: refiner(STYLE, vgg, (steps - 1) / 30, 1, controls),
        "words": words,
        "both": lambda controls, steps: from_painting(
            STYLE, refine=True, effort=0.03, controls=controls, model=scin, vgg=vgg
        ),
    }[method]


@pytest.mark.parametrize("method", ["forward", "refined", "words"])
def test_no_method_mixes_devices_or_asks_for_what_mps_lacks(pipeline, monkeypatch):
    monkeypatch.setattr(memory, "TILES", [256])
    controls = Controls(0.5, 4, "sequence", left_half(70, 90))
    with StandIn() as gpu:
        pipeline(controls, 2)(pan(photo(260, 303), 2))
    assert gpu.operations.total() > 1000
    assert gpu.faults == set()


@pytest.mark.parametrize("method", ["both", "words"])
def test_a_frame_is_uploaded_once_and_downloaded_once(pipeline):
    paint, clip = pipeline(Controls(0.5, 4, "sequence"), 2), pan(photo(260, 303), 2)
    with StandIn():
        paint(clip[:1])
    with StandIn() as gpu:
        paint(clip[1:])
    assert gpu.uploads.count(clip[1:].shape) == 1
    assert [shape for shape in gpu.downloads if shape[-2:].numel() > 64**2] == [clip[1:].shape]


@pytest.mark.parametrize("method", ["both", "words"])
def test_an_apple_gpu_gets_no_operator_that_it_lacks_forward_or_backward(pipeline, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_mps", property(lambda x: x.is_meta), raising=False)
    with StandIn() as gpu:
        pipeline(Controls(0.5, 4, "sequence", left_half(70, 90)), 2)(pan(photo(200, 233), 2))
    assert "convolution_backward" in gpu.operations
    assert gpu.operations.keys() & (REFERENCE / "mps_lacks.txt").read_text().split() == set()
    assert gpu.faults == set()


@pytest.mark.parametrize("method", ["refined", "words"])
def test_a_step_waits_for_the_device_only_to_report(pipeline, method):
    def waits(steps):
        with StandIn() as gpu:
            pipeline(Controls(stroke_size=4, mask=left_half(70, 90)), steps)(photo(128, 128))
        return gpu.waits

    waits(2)  # the first call loads DINOv2
    each_step = waits(3) - waits(2)
    assert all(line.startswith("objective.py: *numbers") for line in each_step), each_step
    assert each_step.total() == (method == "words")  # the losses, for the plot
