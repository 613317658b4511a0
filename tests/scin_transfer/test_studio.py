"""What only the studio network does. test_stylize.py has what all networks must."""

from itertools import pairwise

import pytest
import torch
from support.pictures import backdrop, band, correlation, difference, painting, photo
from support.styles import style_left

import geodesic_style as gs
from geodesic_style.cli import main
from geodesic_style.imaging.examples import FOLDER
from geodesic_style.imaging.filters import blur
from geodesic_style.imaging.sizes import resize
from geodesic_style.runtime import memory
from geodesic_style.scin_transfer import local_colour
from geodesic_style.scin_transfer.studio import _whiten
from geodesic_style.scin_transfer.stylize import stylizer
from geodesic_style.scin_transfer.weights import as_checkpoint, load_scin

COFFEE, STYLE = photo(256, 256, "coffee"), [gs.Reference(painting())]


@pytest.fixture
def run(studio, vgg):
    def run(picture=COFFEE, network=studio, style=STYLE, seed=0, **controls):
        controls = gs.Controls(stroke_size=512 / picture.shape[3], **controls)
        return stylizer(style, network, vgg, 1, controls, seed=seed, match=0)(picture)

    return run


def test_it_is_the_default_and_comes_nearer_to_the_style_than_the_starter(run, scin, studio, vgg):
    assert gs.from_painting(STYLE).models[0].name == "studio"
    ours, theirs = (style_left(vgg, run(network=x), COFFEE, painting()) for x in (studio, scin))
    assert ours < theirs


def test_likeness_and_the_seed_reach_the_network(run):
    results = [run(likeness=x) for x in (0, 0.5, 1)]
    held = [correlation(band(x, 1, 4), band(COFFEE, 1, 4)) for x in results]
    assert all(more > less + 0.03 for less, more in pairwise(held))
    assert difference(run(seed=1), results[1]) > 0.005


def test_a_grey_painting_gives_a_grey_picture(run):
    result = run(style=[gs.Reference(painting().mean(1, keepdim=True))])
    assert result.diff(dim=1).abs().max() < 2 / 255 and result.std() > 0.1


@pytest.mark.parametrize("paper", [(1.0, 1, 1), (1, 0.98, 0.94), (0.96, 0.9, 0.7)])
@pytest.mark.parametrize("name", ["church", "harvest", "road", "terrace"])
def test_a_woodcut_in_one_ink_is_whitened_though_its_colours_lie_on_a_line(name, paper):
    tone = resize(painting(name), (512, 512)).mean(1, keepdim=True)
    woodcut = (tone > tone.median()) * torch.tensor(paper)[:, None, None]
    _, white = _whiten(woodcut, None)
    assert white[:, 0].std() == pytest.approx(1, abs=0.01) and white[:, 1:].std() < 0.01


def test_a_backdrop_is_not_split_into_patches_of_the_palette(run):
    assert band(run(backdrop("graded", 256)), 8, 30).std() < 0.015


def test_things_of_one_texture_keep_the_order_of_their_colours(run, monkeypatch):
    def warmer_by():
        fur = photo(256, 256, "cat").mean(1, keepdim=True).repeat(1, 3, 1, 1)
        fur[:, 0, :, :128] += 0.15
        fur[:, 2, :, 128:] += 0.15
        red, _, blue = run(fur.clamp(0, 1), faces=False)[0]
        return (red - blue)[:, :128].mean() - (red - blue)[:, 128:].mean()

    kept = warmer_by()
    monkeypatch.setattr(local_colour, "CHROMA", 0)
    assert kept > max(0.15, warmer_by() + 0.02)


def test_tiles_meet_without_a_step(run, monkeypatch):
    def steepest():
        """The largest change between columns, on a picture that is alike from left to right."""
        result = run(photo(192, 384, "cat")[..., 100:101].expand(-1, -1, -1, 512).clone())
        return blur(result, 2).mean(1).diff(dim=2).abs().mean(1).max()

    whole = steepest()
    monkeypatch.setattr(memory, "TILES", [256])
    assert steepest() < 1.5 * whole


def test_a_saved_copy_paints_the_same(run, studio, tmp_path):
    as_checkpoint(studio, {}).save(path := tmp_path / "copy.safetensors")
    assert run(photo(128, 128), load_scin(path)).equal(run(photo(128, 128)))


def test_fine_tuning_it_is_refused(tmp_path, capsys):
    folders = ["--content", str(FOLDER), "--style", str(FOLDER), "-o", str(tmp_path)]
    assert main(["train", "scin", *folders, "--from=studio"]) == 1
    assert "start from the starter" in capsys.readouterr().err
