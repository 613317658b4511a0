import logging
from dataclasses import replace

import pytest
import torch
from support.pictures import noise, photo

from geodesic_style.backbones.checkpoints import read_checkpoint
from geodesic_style.cli import main
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.imaging.examples import EXAMPLES
from geodesic_style.imaging.files import write_picture
from geodesic_style.runtime.errors import InputError, NonFiniteError
from geodesic_style.runtime.processes import Processes
from geodesic_style.settings.training import Recipe
from geodesic_style.training.folders import RandomCrops, find_pictures
from geodesic_style.training.loop import train
from geodesic_style.training.prior import PriorObjective

RECIPE = Recipe(steps=6, batch=2, crop=32, learning_rate=2e-3, seed=0)
LONGER = replace(RECIPE, steps=100, batch=4)


def run(folder, recipe=RECIPE, on_step=lambda step, losses: None):
    data = RandomCrops(list(EXAMPLES.values()), recipe.crop, recipe.seed)
    every = 1 + recipe.steps // 4
    options = {"settings": {}, "save_every": every, "on_step": on_step}
    return train(
        PriorObjective(recipe), data, recipe, folder, Processes(torch.device("cpu")), **options
    )


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    def kill(step, losses):
        if step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", on_step=kill)
    steps = []
    resumed = run(tmp_path / "broken", on_step=lambda step, losses: steps.append(step))
    assert steps == [3, 4, 5, 6]
    ours, unbroken = (load_prior(path).state_dict() for path in (resumed, run(tmp_path / "whole")))
    torch.testing.assert_close(ours, unbroken, atol=0, rtol=0)


def test_a_run_may_be_lengthened_and_not_otherwise_changed(tmp_path):
    run(tmp_path, replace(RECIPE, steps=2))
    with pytest.raises(InputError, match="seed 0"):
        run(tmp_path, replace(RECIPE, seed=1))
    run(tmp_path, replace(RECIPE, steps=3))
    assert len((tmp_path / "losses.csv").read_text().splitlines()) == 1 + 3


def test_training_lowers_the_error_on_a_whole_picture(tmp_path):
    clean, sigma = photo() * 2 - 1, torch.tensor([0.5])
    noisy = clean + sigma * torch.randn(clean.shape, generator=torch.Generator())
    untrained, trained = PriorObjective(RECIPE).prior, load_prior(run(tmp_path, LONGER))
    assert torch.dist(trained(noisy, sigma), clean) < 0.9 * torch.dist(
        untrained(noisy, sigma), clean
    )


def test_unusable_files_are_named_counted_and_skipped(tmp_path, caplog):
    write_picture(photo(), good := tmp_path / "deep/er/good.JPG")
    write_picture(photo(8, 8), tmp_path / "tiny.png")
    (tmp_path / "notes.txt").write_text("not a picture")
    (tmp_path / "corrupt.jpg").write_bytes(good.read_bytes()[:900])
    with caplog.at_level(logging.INFO, "geodesic_style"):
        assert find_pictures([tmp_path], least_side=32) == [good]
    assert all(
        part in caplog.text for part in ("tiny.png", "notes.txt", "corrupt.jpg", "skipped 3")
    )


def test_as_many_other_pictures_are_refused_and_moved_ones_are_not(tmp_path, capsys):
    def command(folder, steps):
        options = f"--steps={steps}", "--crop=32", "--batch=1", "-o", str(tmp_path / "run")
        return main(["train", "prior", str(tmp_path / folder), *options])

    for name, seed in (("first/a.png", 0), ("other/a.png", 1), ("moved/b.png", 0)):
        write_picture(noise(1, 3, 32, 32, seed=seed), tmp_path / name)
    assert [command("first", 1), command("other", 2), command("moved", 2)] == [0, 1, 0]
    assert "holds a run with other pictures" in capsys.readouterr().err


def test_a_second_run_cannot_train_in_the_same_folder(tmp_path):
    def second(step, losses):
        with pytest.raises(InputError, match="another run is writing"):
            run(tmp_path)

    run(tmp_path, replace(RECIPE, steps=1), second)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    "harm", ["NaN loss", "huge loss", "NaN gradient", "NaN weight", "overflow"]
)
def test_a_run_that_diverges_keeps_its_last_good_weights(tmp_path, harm):
    objective = PriorObjective(RECIPE)
    bias = objective.prior.head.bias

    def spoil(step, losses):
        if step == 3 and harm.endswith("loss"):
            bias.data += torch.nan if harm == "NaN loss" else 500
        elif step == 3 and harm == "NaN gradient":
            bias.register_hook(lambda gradient: gradient * torch.nan)
        elif step == 3:  # after the loss is taken, so only the save can notice
            value = torch.nan if harm == "NaN weight" else 1e6
            bias.register_hook(lambda gradient: (bias.data.fill_(value), gradient)[1])

    data = RandomCrops(list(EXAMPLES.values()), RECIPE.crop, RECIPE.seed)
    parts = objective, data, RECIPE, tmp_path, Processes(torch.device("cpu"))
    with pytest.raises(NonFiniteError, match=r"diverged at step 4.*last good weights"):
        train(*parts, settings={}, save_every=2, on_step=spoil)
    assert read_checkpoint(tmp_path / "weights.safetensors", "prior").training["steps_done"] == 2
    assert len(torch.load(tmp_path / "state.pt")["history"]) == 2
