"""What users wrote or stored with 0.1.0. tests/release/README.md says where the files come from."""

import csv
import runpy
import shutil
from pathlib import Path

import pytest
import torch
from support import RELEASED
from support.golden import in_float32
from support.pictures import difference, painting, photo

from geodesic_style.cli import main
from geodesic_style.imaging.colour.spaces import fit_gamut
from geodesic_style.imaging.colour.transfer import tone_quantiles
from geodesic_style.imaging.files import read_picture, write_picture
from geodesic_style.imaging.references import Reference, limit_chroma
from geodesic_style.scin_transfer.network.normalisation import Statistics
from geodesic_style.scin_transfer.weights import as_checkpoint, load_scin

pytestmark = pytest.mark.models


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with in_float32():
        yield


@pytest.mark.parametrize("name", ["tiny-starter", "tiny-paper"])
def test_a_checkpoint_paints_what_it_did(vgg, name):
    """With only the steps that 0.1.0 took around the network."""
    network, style = load_scin(RELEASED / f"{name}.safetensors"), Reference(painting(), scale=0.25)
    (picture, visible), content = style.sample(0, 512), photo(128, 128)
    code = network.encode_style(vgg, picture, visible)
    result = network(*network.read_content(vgg, content), code, Statistics()).clamp(0, 1)
    result = limit_chroma(
        fit_gamut(network.match_tones(result, None, tone_quantiles(picture, visible))), [style], 0
    )
    assert difference(result, read_picture(RELEASED / f"{name}.png")) < 0.4 / 255


@pytest.mark.parametrize("start", [str(RELEASED / "tiny-starter.safetensors"), "starter"])
def test_a_stopped_training_run_goes_on_as_it_would_have(start):
    """With `starter`, the narrow network stands for the one that 0.1.0 shipped."""
    write_picture(photo(150, 200, "cat"), Path("photos/cat.png"))
    write_picture(painting(), Path("art/church.png"))
    Path("run").mkdir()
    shutil.copy(RELEASED / "state.pt", "run")
    if start == "starter":  # the weights file that lies beside each state
        settings = torch.load("run/state.pt")["settings"]
        network = load_scin(RELEASED / "tiny-starter.safetensors")
        as_checkpoint(network, settings).save(Path("run/weights.safetensors"))
    command = ["train", "scin", "--content=photos", "--style=art", "-o", "run", "--device=cpu"]
    command += ["--from", start, "--learning-rate=3e-3"]
    command += [f"--weight={name}=0" for name in ("identity", "adversarial", "contrastive")]
    assert main([*command, "--steps=3", "--crop=64"]) == 0
    ours, theirs = (
        list(csv.reader((folder / "losses.csv").read_text().splitlines()))
        for folder in (Path("run"), RELEASED)
    )
    assert ours[0] == theirs[0]
    values = (torch.tensor([list(map(float, row)) for row in rows[1:]]) for rows in (ours, theirs))
    torch.testing.assert_close(*values, rtol=0.02, atol=0.002)


@pytest.mark.parametrize("short", [True, pytest.param(False, marks=pytest.mark.full)])
def test_the_manuals_python_example_runs(short, monkeypatch):
    if short:  # the same calls, on a small picture and with few steps
        monkeypatch.setattr("geodesic_style.pipeline.multiscale.STROKE_SIDE", 64)
        monkeypatch.setattr(
            "geodesic_style.fagstyle.sampling.Sampling.__init__.__defaults__",
            (1, 0, 2, "auto", 64, "auto"),
        )
    write_picture(source := photo(64, 64), Path("photo.jpg"))
    write_picture(photo(64, 64, "van-gogh-road"), Path("painting.jpg"))
    runpy.run_path(str(RELEASED / "scripting.py"))
    for name in ("painted.png", "print.png"):
        assert difference(read_picture(Path(name)), source) > 0.02
