import os
import shutil
import subprocess
import sys

import pytest
import torch
from support import ROOT
from support.adm import TINY, generated_weights
from support.browser import browsing
from support.comfyui import COMFYUI, serving


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comfyui")
    (packs := folder / "custom_nodes").mkdir()
    (packs / "geodesic-style main").symlink_to(ROOT)
    (packs / "probe").symlink_to(ROOT / "tests/host/probe")
    for name in ("a rival", "z rival"):  # packs that claim the names of our own modules
        (packs / name).mkdir()
        for module in ("utils", "clip", "nodes", "imaging", "runtime"):
            (packs / name / f"{module}.py").touch()
        (packs / name / "__init__.py").write_text(
            "import sys\nsys.path.insert(0, __path__[0])\nimport clip, imaging, runtime\n"
            "NODE_CLASS_MAPPINGS = {}\n"
        )

    (own := folder / "models/geodesic_style").mkdir(parents=True)
    torch.save(generated_weights(TINY), own / "256x256_diffusion_uncond.pt")
    (own / "notes.txt").touch()
    subprocess.run(
        [sys.executable, ROOT / "tests/host/make_checkpoints.py", folder / "models"],
        env={**os.environ, "PYTHONPATH": str(COMFYUI)},
        check=True,
    )
    frontend = os.environ.get("FRONTEND")  # another than the one that ComfyUI names
    with serving(folder, options=[f"--front-end-root={frontend}"] if frontend else []) as host:
        yield host
    shutil.rmtree(folder / "models")


@pytest.fixture(scope="module")
def page(host):
    with browsing(host) as page:
        yield page
