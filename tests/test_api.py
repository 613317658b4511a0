"""`import geodesic_style as gs`."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support.adm import TINY, generated_weights
from support.pictures import photo

import geodesic_style as gs
from geodesic_style import api
from geodesic_style.cli import main
from geodesic_style.fagstyle.windows import Surface, Windows


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gs.write_picture(photo(64, 80), "photo.jpg")
    gs.write_picture(photo(name="van-gogh-road"), "painting.jpg")


def is_the_commands(paint, *arguments):
    gs.write_picture(paint(gs.read_picture("photo.jpg")), "python.png")
    assert main([*arguments, "-o", "command.png"]) == 0
    return Path("python.png").read_bytes() == Path("command.png").read_bytes()


def test_importing_loads_neither_comfyui_nor_torch():
    code = "import sys, geodesic_style; print({'comfy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert all(getattr(gs, name) is getattr(api, name) for name in gs.__all__)


@pytest.mark.models
def test_from_painting_gives_the_commands_picture():
    settings = {"strength": 0.6, "effort": 0.1, "controls": gs.Controls(stroke_size=4)}
    paint = gs.from_painting("painting.jpg", refine=True, **settings)
    options = "--refine", "--strength=0.6", "--effort=0.1", "--stroke-size=4"
    assert is_the_commands(paint, "image", "photo.jpg", "painting.jpg", *options)


@pytest.mark.models
def test_from_text_gives_the_commands_picture():
    terms = gs.Terms(source_prompt="a snapshot", palette=0.5, per_step=2, concentration=0.2)
    style = gs.Reference(gs.read_picture("painting.jpg"), scale=2)
    paint = gs.from_text("Ukiyo-e", seed=1, steps=2, working_size=64, terms=terms, style=style)
    options = ["--seed=1", "--steps=2", "--working-size=64", "--reference=painting.jpg"]
    options += ["--scales=2", "--source-prompt=a snapshot", "--palette=0.5", "--per-step=2"]
    assert is_the_commands(paint, "text", "photo.jpg", "Ukiyo-e", *options, "--concentration=0.2")


def test_an_adm_brings_the_papers_settings_and_fast_takes_fewer_steps_and_windows(clip, vgg):
    def settings(**options):
        layer = gs.from_text("Mosaic", clip=clip, vgg=vgg, **options).layers[0]
        losses = {type(loss).__name__: loss for loss in layer.method.guidance.losses}
        steps, detail = layer.method.sampling.steps, losses["SelfCorrelationLoss"].detail
        return losses["StyleLoss"].windows, detail, steps

    torch.save(generated_weights(TINY), "adm.pt")
    assert settings(prior="adm.pt") == (Windows(7, 49, surface=Surface()), "fine", 25)
    assert settings(fast=True) == (Windows(5, 3, surface=Surface()), "medium", 8)


@pytest.mark.models
def test_pipelines_share_their_models():
    first, second = (gs.from_painting(Path("painting.jpg"), strength=s) for s in (0.5, 1))
    assert first.models == second.models


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gs.from_text(" "), "empty"),
        (lambda: gs.from_text([]), "empty"),
        (lambda: gs.from_painting("none.jpg"), "none.jpg"),
        (lambda: gs.from_painting([]), "at least one reference"),
        (lambda: gs.from_painting("painting.jpg", refine=True, effort=-1), "effort"),
    ],
)
def test_a_mistake_is_refused_before_a_model_loads(make, cause, monkeypatch):
    monkeypatch.delattr("geodesic_style.backbones.store.ModelStore.get")
    with pytest.raises(gs.StyleError, match=cause):
        make()
