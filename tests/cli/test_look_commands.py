"""`audition`, `--save-look`, `apply` and `grade`."""

from pathlib import Path

import pytest
import torch
from PIL import Image
from support.pictures import difference, left_half, pan, photo

import geodesic_style as gs
from geodesic_style.cli import main
from geodesic_style.imaging.files import to_pil


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, vgg):
    monkeypatch.chdir(tmp_path)
    gs.write_picture(photo(64, 80), "photo.png")
    gs.write_picture(photo(64, 80, "coffee"), "set/a.png")
    gs.write_picture(photo(64, 80, "cat"), "set/b.png")
    gs.write_picture(photo(name="van-gogh-road"), "art/road.jpg")
    gs.write_picture(left_half(64, 80).expand(1, 3, -1, -1), "left.png")


def ok(command):
    assert main(command.split()) == 0


def same(first, second):
    return gs.read_picture(first).equal(gs.read_picture(second))


def test_apply_repeats_the_picture_without_the_painting():
    options = "--stroke-size 4 --seed 5 --strength 0.8 --no-faces --seamless --mask left.png"
    ok(f"image photo.png art/road.jpg -o first.png --save-look a.look {options}")
    Path("art/road.jpg").unlink()
    ok("apply a.look photo.png -o again.png --mask left.png")
    assert same("first.png", "again.png") and not same("first.png", "photo.png")


def test_apply_takes_a_folder_and_other_controls_and_regions():
    styles = "art/road.jpg set/a.png --frames series"
    ok(f"grade set {styles} -o first --regions left.png - --keep-colours 0.5 --save-look a.look")
    ok("apply a.look set -o again")
    assert same("first/b.png", "again/b.png")
    ok(f"grade set {styles} -o turned --regions - left.png")
    ok("apply a.look set -o changed --regions - left.png --keep-colours 0")
    assert same("turned/b.png", "changed/b.png") and not same("first/b.png", "changed/b.png")


def test_a_clip_gets_one_grade_and_a_look_from_a_still_gives_the_same():
    first, *others = map(to_pil, torch.cat([pan(photo(64, 84), 2), photo(64, 81, "cat")]).split(1))
    first.save("clip.png", save_all=True, append_images=others, duration=100)
    ok("grade clip.png art/road.jpg -o first --lut clip.cube")
    ok("grade photo.png art/road.jpg -o still.png --save-look a.look")
    ok("grade set art/road.jpg -o series --frames series --lut series.cube")
    ok("apply a.look clip.png -o again")
    assert Path("clip.cube").read_bytes() == Path("series.cube").read_bytes()
    assert same("first/000002.png", "again/000002.png")


def test_grade_gives_pythons_picture_and_lut():
    ok("grade photo.png -o out.png art/road.jpg --strength 0.7 --lut a.cube")
    grade, picture = gs.from_palette("art/road.jpg", strength=0.7), gs.read_picture("photo.png")
    gs.save_lut(grade, "b.cube", picture)
    assert difference(grade(picture), gs.read_picture("out.png")) < 0.5 / 255
    assert Path("a.cube").read_bytes() == Path("b.cube").read_bytes()


def test_a_resumed_run_keeps_its_look_and_its_lut():
    command = "grade set art/road.jpg -o out --frames series --save-look a.look --lut a.cube"
    ok(command)
    Path("out/b.png").unlink()
    ok(f"{command} --resume")
    assert Path("out/b.png").exists()


def test_an_audition_goes_on_past_a_broken_painting(capsys):
    Path("art/broken.jpg").write_bytes(b"no picture")
    Path("prompts.txt").write_text("Mosaic\r\n\r\nUkiyo-e\r\n", encoding="utf-16")
    command = "audition photo.png art --prompts prompts.txt --strength 0 --vary seed=1,2 -o a.png"
    assert main(command.split()) == 1
    assert "broken.jpg" in capsys.readouterr().err
    width, height = Image.open("a.png").size
    assert (width // 432, height // 444) == (4, 2)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("grade photo.png -o out.png", "needs a painting or a prompt"),
        ("grade photo.png art/road.jpg -o out.png --lut photo.png", "must end in .cube"),
        ("grade photo.png art/road.jpg -o out.png --lut old.cube", "exists already"),
        ("grade set art/road.jpg -o out --lut a.cube", "add --frames series"),
        ("grade set set -o out --save-look a.look", "each has its own"),
        ("grade photo.png art/road.jpg -o out.png --save-look out.png", "where a result goes"),
        ("grade photo.png left.png -o out.png --save-look left.png --overwrite", "is not a look"),
        ("grade photo.png art/road.jpg -o out.png --save-look old.look", "exists already"),
        ("apply photo.png old.look -o out.png", "is not a look"),
        ("apply none.look photo.png -o out.png", "no look at none.look"),
        ("apply old.look photo.png -o out.png --regions - -", "takes 1 regions"),
        ("audition photo.png art -o art/road.jpg --overwrite", "is an input"),
        ("audition photo.png art -o left.png", "exists already"),
        ("audition photo.png art none.jpg -o out.png", "no picture at none.jpg"),
        ("audition photo.png -o out.png --prompts photo.png", "plain text"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(command, cause, capsys):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    gs.save_look(gs.from_palette("photo.png"), "old.look")
    Path("old.cube").write_text("mine")
    before = files()
    assert main(command.split()) == 1
    assert cause in capsys.readouterr().err
    assert files() == before


@pytest.mark.parametrize("command", ["image", "text", "grade", "apply"])
def test_the_help_says_that_a_clip_will_do(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    shown = capsys.readouterr().out
    assert "clip" in shown and "None" not in shown


def test_apply_takes_another_seed():
    ok("image photo.png art/road.jpg -o first.png --stroke-size 4 --save-look a.look")
    ok("image photo.png art/road.jpg -o second.png --stroke-size 4 --seed 2")
    ok("apply a.look photo.png -o again.png --seed 2")
    assert same("second.png", "again.png") and not same("first.png", "again.png")


def test_the_look_of_a_series_gives_a_reorder_the_same_colours():
    ok("image set art/road.jpg -o first --stroke-size 4 --frames series --save-look a.look")
    ok("apply a.look set/b.png -o again.png")
    assert same("first/b.png", "again.png")
