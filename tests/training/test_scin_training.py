import csv
import math
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support.pictures import noise, painting, photo

from geodesic_style.backbones.checkpoints import read_checkpoint
from geodesic_style.cli import main
from geodesic_style.imaging.files import write_picture
from geodesic_style.runtime.processes import Processes
from geodesic_style.scin_transfer.weights import load_scin
from geodesic_style.training.contrastive import TEMPERATURE, info_nce
from geodesic_style.training.critics import Critics
from geodesic_style.training.loop import train
from geodesic_style.training.scin_plans import PLANS, prepare

pytestmark = pytest.mark.models
CPU = torch.device("cpu")
FOLDERS = ["train", "scin", "--content", "photos", "--style", "art"]
CHEAP = [
    "--crop=64",
    *(f"--weight={name}=0" for name in ("identity", "adversarial", "contrastive")),
]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("cat", "rocket"):
        write_picture(photo(150, 200, name), Path(f"photos/{name}.jpg"))
    write_picture(painting(), Path("art/deep/church.png"))
    Path("art/notes.txt").write_text("not a picture")


def log(folder):
    with Path(folder, "losses.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]


def same_weights(*folders):
    first, second = (torch.load(Path(folder, "state.pt"))["states"][0] for folder in folders)
    return all(torch.equal(first[name], second[name]) for name in first)


def test_with_all_five_losses_a_killed_run_resumes_to_the_same_weights():
    def run(folder, on_step=lambda step, losses: None):
        *parts, settings = prepare(([Path("photos")], [Path("art")]), CPU, changes={"steps": 2})
        train(
            *parts, Path(folder), Processes(CPU), settings=settings, save_every=1, on_step=on_step
        )

    def kill(step, losses):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("broken", kill)
    assert len(log("broken")) == 1
    run("broken")
    run("whole")
    assert same_weights("broken", "whole")
    assert set(log("whole")[1]) == {"step", "critics", *PLANS["starter"].weights}
    assert Path("whole/samples/0000002.png").exists()


def test_two_processes_train_one_model_and_resume_exactly():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    # This schedule does not depend on the number of steps, so one step can be lengthened to two.
    options = [*FOLDERS, *CHEAP, "--preset=paper", "--batch=1"]
    for folder, steps in (("whole", 2), ("parts", 1), ("parts", 2)):
        command = [
            *torchrun,
            "-m",
            "geodesic_style.cli",
            *options,
            f"--steps={steps}",
            "-o",
            folder,
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.stdout.split() == [str(Path(folder, "weights.safetensors"))], done.stderr
    assert same_weights("whole", "parts")
    assert main([*options, "--steps=1", "-o", "alone"]) == 0
    assert log("alone")[0]["style"] != pytest.approx(log("whole")[0]["style"], rel=0.01)
    assert not load_scin(Path("whole/weights.safetensors")).config.shortcuts


def test_training_lowers_the_losses_of_unseen_pairs_and_a_reversed_gradient_raises_them():
    cheap = dict.fromkeys(("identity", "adversarial", "contrastive", "steadiness"), 0)
    changes = {"steps": 20, "crop": 64, "learning_rate": 1e-3}

    def change_of_loss(sign):
        folders = [Path("photos")], [Path("art")]
        objective, data, recipe, _ = prepare(folders, CPU, changes=changes, weights=cheap)
        for parameter in objective.model_parameters():
            parameter.register_hook(lambda gradient: sign * gradient)

        @torch.no_grad()
        def loss():
            unseen = torch.stack([data[1000 + i] for i in range(3)])
            return sum(objective.losses(unseen, torch.Generator()).values())

        before = loss()
        train(objective, data, recipe, Path(f"run {sign}"), Processes(CPU), settings={})
        return loss() - before

    assert change_of_loss(1) < 0 < change_of_loss(-1)


def test_fine_tuning_starts_from_the_weights_and_keeps_their_history(scin):
    assert main([*FOLDERS, *CHEAP, "--from=starter", "--steps=1", "-o", "mine"]) == 0
    path = Path("mine/weights.safetensors")
    pairs = zip(load_scin(path).parameters(), scin.parameters(), strict=True)
    assert 0 < max((ours - theirs).abs().max() for ours, theirs in pairs) < 0.01
    assert read_checkpoint(path, "scin").training["from"]["steps_done"] > 1
    Path("mine/state.pt").unlink()
    before = path.read_bytes()
    assert main([*FOLDERS, *CHEAP, "--steps=1", "-o", "mine"]) == 1
    assert path.read_bytes() == before


def test_a_loss_of_weight_0_is_not_computed(monkeypatch):
    for name in ("grain", "palette", "tone_loss", "content_loss", "style_loss"):
        monkeypatch.delattr(f"geodesic_style.scin_transfer.losses.{name}")
    off = [f"--weight={name}=0" for name in PLANS["starter"].weights if name != "texture"]
    assert main([*FOLDERS, *off, "--crop=64", "--steps=1", "-o", "run"]) == 0
    assert set(log("run")[0]) == {"step", "texture"}


def test_no_loss_at_all_is_refused(capsys):
    assert main([*FOLDERS, *(f"--weight={name}=0" for name in PLANS["starter"].weights)]) == 1
    assert "every loss has weight 0" in capsys.readouterr().err


def test_only_the_named_parts_learn(scin):
    options = ["--from=starter", "--steps=1", "--only", "pigments", "perception", "-o", "mine"]
    assert main([*FOLDERS, *CHEAP, *options]) == 0
    before, after = scin.state_dict(), load_scin(Path("mine/weights.safetensors")).state_dict()
    changed = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"pigments", "perception"}


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--weight=beauty=1", "no 'beauty' loss"),
        ("--only=brush", "no part 'brush'"),
        ("--crop=100", "multiple of 64"),
        ("--batch=1", "at least 2"),
        ("--from=none.safetensors", "does not exist"),
    ],
)
def test_a_refusal_names_its_cause(option, cause, capsys):
    assert main([*FOLDERS, option]) == 1
    assert cause in capsys.readouterr().err


def test_the_papers_recipe():
    plan = PLANS["paper"]
    five = {"style": 1, "content": 1, "identity": 5, "adversarial": 1, "contrastive": 0.3}
    assert {name: weight for name, weight in plan.weights.items() if weight} == five
    assert plan.recipe.rate_at(20_000) == pytest.approx(0.5e-4)


def test_the_contrastive_loss_has_the_value_of_equation_11():
    codes, group = torch.eye(2).repeat_interleave(2, 0), torch.tensor([0, 0, 1, 1])
    same = group[:, None] == group
    value = info_nce(codes, same & ~torch.eye(4, dtype=torch.bool), ~same)
    positive = math.exp(1 / TEMPERATURE)
    assert value.item() == pytest.approx(-math.log(positive / (positive + 2)))


def test_network_and_critics_each_learn_from_their_own_loss_alone():
    critics, results = Critics(), noise(1, 3, 128, 128).requires_grad_()
    weight = next(critics.parameters())
    for loss, learner in zip(critics.losses(results, photo(128, 128)), (0, 1), strict=True):
        gradients = torch.autograd.grad(loss, (results, weight), allow_unused=True)
        assert gradients[learner].any()
        assert gradients[1 - learner] is None
