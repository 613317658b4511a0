"""The pack as strangers get it. Each case builds a new virtual environment, torch and all."""

import shutil
import subprocess
import sys

import pytest
from support import ROOT
from support.comfyui import COMFYUI, serving
from support.pictures import difference, photo

from geodesic_style.imaging.files import read_picture, write_picture

pytestmark = pytest.mark.full


@pytest.fixture
def run(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "venv", "env")
    run("git", "clone", ROOT, "custom_nodes/geodesic-style")
    yield run
    shutil.rmtree(tmp_path / "env")


def test_the_command_works_from_a_wheel_and_from_git(run, tmp_path):
    write_picture(photo(), tmp_path / "photo.png")
    write_picture(photo(name="van-gogh-road"), tmp_path / "art.png")
    run("env/bin/pip", "wheel", "--no-deps", "./custom_nodes/geodesic-style")
    for source in (next(tmp_path.glob("*.whl")), f"git+{ROOT.as_uri()}"):
        run("env/bin/pip", "install", source)
        for command in (["image", "art.png"], ["text", "Mosaic", "--fast", "--steps=2"]):
            small = ["--stroke-size=4", "-o", "out.png", "--overwrite"]
            run("env/bin/geodesic-style", command[0], "photo.png", *command[1:], *small)
            assert difference(read_picture(tmp_path / "out.png"), photo()) > 0.01
        run("env/bin/pip", "uninstall", "-y", "geodesic-style")


def test_the_oldest_torch_that_comfyui_supports_stays_and_suffices(run):
    pack = "custom_nodes/geodesic-style"
    run("env/bin/pip", "install", "torch==2.5.1", "torchvision==0.20.1", "pytest", "pytest-xdist")
    before = set(run("env/bin/pip", "freeze").splitlines())
    run("env/bin/pip", "install", f"./{pack}")
    assert before <= set(run("env/bin/pip", "freeze").splitlines())
    run("env/bin/pip", "install", "timm", "scikit-image")  # what the backbones are tested against
    tests = ("release", "runtime", "backbones", "scin_transfer/test_style_transformer.py")
    run("env/bin/pytest", *(f"{pack}/tests/{each}" for each in tests))


def test_in_a_comfyui_the_requirements_suffice_and_change_none_of_its_packages(run, tmp_path):
    wanted = (COMFYUI / "requirements.txt").read_text().splitlines()
    (tmp_path / "host.txt").write_text("\n".join(x for x in wanted if "workflow-templ" not in x))
    run("env/bin/pip", "install", "-r", "host.txt")
    before = set(run("env/bin/pip", "freeze").splitlines())
    run("env/bin/pip", "install", "-r", "custom_nodes/geodesic-style/requirements.txt")
    assert before <= set(run("env/bin/pip", "freeze").splitlines())
    with serving(tmp_path, tmp_path / "env/bin/python") as host:
        nodes = {name for name in host.get("/object_info").json() if name.startswith("GeoStyle")}
    assert nodes == {page.stem for page in (ROOT / "web/docs").glob("*.md")}
