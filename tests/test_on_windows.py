"""What is different on Windows, imitated."""

import io
import runpy
import sys
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from support import ROOT
from support.pictures import painting, photo

from geodesic_style.cli import main
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.imaging.examples import EXAMPLES
from geodesic_style.imaging.files import write_picture
from geodesic_style.runtime.processes import Processes, join_processes
from geodesic_style.settings.training import Recipe
from geodesic_style.training.folders import RandomCrops
from geodesic_style.training.loop import train
from geodesic_style.training.prior import PriorObjective


@pytest.mark.parametrize(("has_nccl", "backend"), [(True, "nccl"), (False, "gloo")])
def test_gpus_are_joined_by_a_backend_that_torch_has(monkeypatch, has_nccl, backend):
    chosen, join = [], dist.init_process_group

    def join_alone(backend, timeout):
        chosen.append(backend)
        join("gloo", store=dist.HashStore(), rank=0, world_size=1)

    monkeypatch.setenv("WORLD_SIZE", "1")
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    monkeypatch.setattr(dist, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(dist, "init_process_group", join_alone)
    with join_processes(torch.device("cuda")):
        assert chosen == [backend]


def test_training_goes_on_while_its_log_is_open(tmp_path, monkeypatch, caplog):
    def replace_unless_open(path, target, replace=Path.replace):
        if target.name == "losses.csv":
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    recipe = Recipe(steps=2, batch=1, crop=32, learning_rate=2e-3, seed=0)
    data = RandomCrops(list(EXAMPLES.values()), recipe.crop, recipe.seed)
    run = PriorObjective(recipe), data, recipe, tmp_path, Processes(torch.device("cpu"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_unless_open)
        load_prior(train(*run, settings={}, save_every=1))
    assert caplog.text.count("losses.csv is not up to date") == 2
    train(*run, settings={})
    assert len((tmp_path / "losses.csv").read_text().splitlines()) == 1 + 2


@pytest.mark.parametrize("program", ["command", "script"])
@pytest.mark.models
def test_a_name_outside_the_code_page_is_printed(tmp_path, monkeypatch, program):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    write_picture(photo(32, 32), Path("in/猫.png"))
    if program == "command":
        write_picture(painting(), Path("art.png"))
        assert main(["image", "in", "art.png", "-o", "out", "--stroke-size=4"]) == 0
    else:
        script = runpy.run_path(str(ROOT / "scripts/queue_folder.py"))["main"]
        script.__globals__.update(queue=lambda *_: "job", fetch=lambda *_: (b"picture", ".png"))
        workflow = str(ROOT / "workflows/api/image_quick.json")
        monkeypatch.setattr(sys, "argv", ["queue_folder", workflow, "in", "-o", "out"])
        assert script() == 0
    out.seek(0)
    assert "\\u732b.png" in out.read()
