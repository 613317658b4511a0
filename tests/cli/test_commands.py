import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support.pictures import difference, photo

from geodesic_style.backbones.checkpoints import read_checkpoint
from geodesic_style.cli import main
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.imaging.files import read_picture, write_picture

QUICK = ["--steps", "2", "--working-size", "64"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_picture(photo(40, 60), Path("in/a.png"))
    write_picture(photo(60, 40), Path("in/b.jpg"))


@pytest.mark.models
def test_the_installed_command_restyles_a_file():
    command = [
        Path(sys.executable).with_name("geodesic-style"),
        "text",
        "in/a.png",
        "a pencil sketch",
    ]
    done = subprocess.run([*command, "-o", "out.png", *QUICK], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "out.png\n"), done.stderr
    result = read_picture(Path("out.png"))
    assert result.shape == (1, 3, 40, 60)
    assert difference(result[:, 0], result[:, 2]) < 0.02 < result.std()


@pytest.mark.models
def test_a_folder_run_survives_a_bad_file_and_reports_it(capsys):
    Path("in/a broken.png").write_text("not a picture")
    assert main(["text", "in", "Mosaic", "-o", "out", "--strength", "0"]) == 1
    assert "a broken.png failed" in capsys.readouterr().err
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["a.png", "b.png"]
    assert torch.equal(read_picture(Path("out/a.png")), read_picture(Path("in/a.png")))


@pytest.mark.models
def test_inputs_that_share_a_name_get_results_of_their_own():
    for name in ("in/a.jpg", "in/a.jpg.png"):
        write_picture(photo(), Path(name))
    assert main(["text", "in", "Mosaic", "-o", "out", "--strength", "0"]) == 0
    assert len(list(Path("out").glob("[!.]*"))) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in/a.png", "Mosaic", "-o", "in/../in/a.png", "--overwrite"], "never overwritten"),
        (["in", "Mosaic", "-o", "in", "--overwrite"], "never overwritten"),
        (["in/a.png", "Mosaic", "-o", "in/b.jpg"], "exists already"),
        (["in/a.png", "Mosaic", "-o", "out.xyz"], "must end in"),
        (["in/none.png", "Mosaic", "-o", "out.png"], "none.png"),
        (["in/a.png", "Mosaic", "-o", "in/b.jpg/out.png", "--strength=0"], "no folder"),
        (["in/a.png", "Mosaic", "-o", "out.png", "--device", "meta"], "meta"),
        (["in/a.png", "", "-o", "out.png"], "empty"),
        (["in/a.png", "Mosaic", "-o", "out.png", "--strength", "9"], "between 0 and 3"),
        (["in/a.png", "Mosaic", "-o", "out.png", "--device", "abacus"], "abacus"),
        (["in/a.png", "Mosaic", "-o", "out.png", "--prior", "none.pt"], "none.pt"),
    ],
)
@pytest.mark.models
def test_a_refusal_names_its_cause_and_touches_no_file(arguments, cause, capsys):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*.*")}

    before = files()
    assert main(["text", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert files() == before


@pytest.mark.parametrize(
    ("source", "out", "before", "left"),
    [
        ("in/b.jpg", "out/b.png", 0, []),
        ("in", "out", 2, [".geodesic-style.json", "a.png", "b.png"]),  # its own thread ends b.png
    ],
)
def test_a_stop_during_a_write_leaves_no_part_of_a_file(monkeypatch, source, out, before, left):
    writes = iter([False] * before + [True])

    def stop(descriptor):
        if next(writes, False):
            assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(os, "fsync", stop)
    assert main(["grade", source, "in/a.png", "-o", out, "--no-faces"]) == 130
    assert sorted(path.name for path in Path("out").iterdir()) == left
    assert all(read_picture(f"out/{name}").isfinite().all() for name in left[1:])


def test_too_little_memory_is_said_without_a_traceback(monkeypatch, capsys):
    losses = "geodesic_style.training.prior.PriorObjective.losses"
    monkeypatch.setattr(losses, lambda *_: torch.empty(2**60, dtype=torch.uint8))
    assert main(["train", "prior", "in", "-o", "run", "--steps=1", "--crop=32"]) == 1
    assert "not enough memory" in capsys.readouterr().err


def test_train_prior_writes_weights_that_load(capsys):
    assert main(["train", "prior", "in", "-o", "run", "--steps", "2", "--crop", "32"]) == 0
    weights = Path(capsys.readouterr().out.strip())
    assert load_prior(weights).default_mode == "anchored"
    assert read_checkpoint(weights, "prior").training["steps_done"] == 2


@pytest.mark.models
def test_train_palette_writes_a_map(capsys):
    assert main(["train", "palette", "in", "-o", "run", "--samples", "4"]) == 0
    checkpoint = read_checkpoint(Path(capsys.readouterr().out.strip()), "palette")
    assert checkpoint.tensors["map"].shape == (512, 4)
    assert checkpoint.tensors["map"].abs().sum() > 0
