"""What can be known of the GPU path without one."""

import copy
from contextlib import nullcontext

import pytest
import torch
from support.gpu import StandIn
from support.pictures import left_half, painting, pan, photo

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
    }[method]


@pytest.mark.parametrize("method", ["forward", "refined", "words"])
def test_no_method_mixes_devices_or_asks_for_what_mps_lacks(pipeline, monkeypatch):
    monkeypatch.setattr(memory, "TILES", [256])
    controls = Controls(0.5, 4, "sequence", left_half(70, 90))
    with StandIn() as gpu:
        pipeline(controls, 2)(pan(photo(260, 303), 2))
    assert gpu.operations > 1000
    assert gpu.faults == set()


@pytest.mark.parametrize("method", ["refined", "words"])
def test_a_step_waits_for_the_device_only_to_report(pipeline, method):
    def waits(steps):
        with StandIn() as gpu:
            pipeline(Controls(stroke_size=4, mask=left_half(70, 90)), steps)(photo(128, 128))
        return gpu.waits

    each_step = waits(3) - waits(2)
    assert all(line.startswith("objective.py: *numbers") for line in each_step), each_step
    assert each_step.total() == (method == "words")  # the losses, for the plot
