import json
from zipfile import ZipFile

import pytest
import safetensors.torch
import torch
from support.pictures import (
    INKS,
    band,
    cartoon,
    difference,
    flat,
    flicker,
    moved,
    noise,
    pan,
    photo,
)

import geodesic_style as gs
from geodesic_style.cli import main
from geodesic_style.imaging.filters import blur

pytestmark = pytest.mark.usefixtures("dino")
SCENE = photo(160, 240)
BEFORE, LATER = SCENE[..., :160], SCENE[..., 80:]
TINY = photo(64, 64)


@pytest.fixture(scope="module")
def learned(dino):
    return gs.from_pairs(BEFORE, moved(cartoon(BEFORE), size=(170, 170)), effort=0.4)


def test_a_later_frame_gets_the_artists_flats_and_lines(learned):
    result = learned(LATER)
    assert difference(result, cartoon(LATER)) < 0.065
    inks = torch.cat([INKS, torch.zeros(1, 3)])
    assert (torch.cdist(result[0].flatten(1).T, inks).amin(1) < 0.05).float().mean() > 0.85


def test_what_the_pair_never_showed_is_not_left_a_photo(learned):
    other = photo(160, 160, "rocket")
    assert difference(learned(other), cartoon(other)) < 0.4 * difference(other, cartoon(other))


def test_a_clip_flickers_less_than_its_input(learned):
    clip = pan(photo(160, 181), 8)
    assert flicker(learned.under(frames="sequence")(clip)) < flicker(clip)


def test_two_things_of_one_colour_stay_different():
    def scene(*names):
        greys = [photo(128, 128, name).mean(1, keepdim=True) for name in names]
        return torch.cat([0.5 + 0.15 * (x - x.mean()) / x.std() for x in greys], 3).clamp(0, 1)

    def tints(*colours):
        return torch.cat([flat(colour, 128, 128) for colour in colours], dim=3)

    red, blue, before = [1, 0.4, 0.4], [0.4, 0.4, 1], scene("cat", "coffee")
    paint = gs.from_pairs(before, before * tints(red, blue), effort=0.2)
    swapped = scene("coffee", "cat").expand(-1, 3, -1, -1)
    assert difference(paint(swapped), swapped * tints(blue, red)) < 0.05
    assert difference(swapped * tints(red, blue), swapped * tints(blue, red)) > 0.15


def test_brushwork_that_no_network_could_draw_comes_from_the_artists_marks():
    marks = 0.9 * (blur(noise(1, 1, 160, 160), 1) - 0.5)
    paint = gs.from_pairs(BEFORE, (0.2 + 0.6 * blur(BEFORE, 1.5) + marks).clamp(0, 1), effort=0.1)
    assert band(paint(flat([0.6, 0.6, 0.6], 160, 160)), 0, 2).std() > 0.5 * band(marks, 0, 2).std()


def test_its_look_repeats_it_exactly_and_trains_nothing(learned, tmp_path, monkeypatch):
    gs.save_look(learned, tmp_path / "a.look")
    with ZipFile(tmp_path / "a.look") as archive:
        assert json.loads(archive.read("look.json"))["version"] == 2
        assert "inks" in safetensors.torch.load(archive.read("1.safetensors"))
    monkeypatch.delattr(torch.optim, "Adam")
    assert gs.from_look(tmp_path / "a.look")(LATER).equal(learned(LATER))


@pytest.mark.parametrize(
    "change",
    [
        {"side": torch.tensor(1e9)},
        {"inks": torch.zeros(9999, 3)},
        {"memory.sums": torch.zeros(2)},
        {"manner.first.bias": torch.full((32,), torch.nan)},
        None,
    ],
)
def test_a_damaged_lesson_is_refused(learned, tmp_path, change):
    gs.save_look(learned, tmp_path / "a.look")
    with ZipFile(tmp_path / "a.look") as old, ZipFile(tmp_path / "b.look", "w") as new:
        new.writestr("look.json", old.read("look.json"))
        tensors = safetensors.torch.load(old.read("1.safetensors"))
        new.writestr("1.safetensors", safetensors.torch.save(tensors | change) if change else b"no")
    with pytest.raises(gs.StyleError, match="damaged"):
        gs.read_look(tmp_path / "b.look")


def test_learning_reports_progress_can_be_cancelled_and_repeats():
    seen, state = [], torch.get_rng_state()
    first = gs.from_pairs(TINY, 1 - TINY, effort=0.05, progress=lambda *tick: seen.append(tick[:2]))
    assert seen == [(step + 1, len(seen)) for step in range(len(seen))]
    with torch.inference_mode():
        assert gs.from_pairs(TINY.clone(), 1 - TINY, effort=0.05)(TINY).equal(first(TINY))
    assert torch.get_rng_state().equal(state)
    with pytest.raises(ZeroDivisionError):
        gs.from_pairs(TINY, 1 - TINY, progress=lambda *tick: 1 / 0)


def test_the_command_learns_from_folders_paired_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("cat", "coffee", "rocket"):
        gs.write_picture(photo(80, 96, name), f"shoot/{name}.jpg")
    for name in ("cat", "coffee"):
        gs.write_picture(1 - photo(80, 96, name), f"mine/{name}.png")
    learn = ["learn", "shoot", "mine", "--effort", "0.3", "-o"]
    assert main([*learn, "mine.look"]) == 0
    assert main(["apply", "mine.look", "shoot", "-o", "out"]) == 0
    assert difference(gs.read_picture("out/cat.png"), 1 - photo(80, 96, "cat")) < 0.05
    gs.write_picture(photo(80, 96), "mine/rocket.png")
    for out, cause in (
        ("mine.look", "exists already"),
        ("mine/cat.png", "is not a look"),
        ("new.look", "rocket.png: the edit does not show"),
    ):
        assert main([*learn, out]) == 1
        assert cause in capsys.readouterr().err
