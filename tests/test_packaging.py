"""What the Comfy Registry and ComfyUI-Manager read, and what importing the pack brings in."""

import subprocess
import sys

import pytest
from support import ROOT

LINES = (ROOT / "requirements.txt").read_text().splitlines()
REQUIRED = [wanted for line in LINES if (wanted := line.partition("#")[0].strip())]


def test_the_static_dependencies_are_the_requirements():
    project = pytest.importorskip("tomllib").loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == REQUIRED


def test_the_one_requirement_without_a_wheel_comes_last():
    assert REQUIRED[-1].startswith("pyvips>")


def test_the_script_that_calls_the_network_is_not_published():
    assert "scripts/" in (ROOT / ".comfyignore").read_text().split()


def test_the_pack_imports_without_its_model_libraries_and_names_their_repair():
    code = """
import sys
sys.modules.update(dict.fromkeys(["open_clip", "timm", "torchvision", "huggingface_hub"]))
import geodesic_style as gs, geodesic_style.cli
from geodesic_style.backbones import dino, vgg
vgg.Vgg(16), dino.Dino()
for use in (lambda: gs.from_text("Mosaic"), vgg.load_vgg):
    try:
        use()
    except gs.StyleError as error:
        print(str(error).split()[-1])"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["open_clip_torch", "huggingface_hub"], done.stderr
