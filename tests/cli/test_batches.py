"""A batch loses and mixes nothing. The command here is a new one, with a method of no cost."""

import argparse
import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image
from support.clips import encode, frames_of
from support.painters import layer
from support.pictures import difference, flat, noise, pan, photo

from geodesic_style.batch.record import RECORD
from geodesic_style.cli import paint
from geodesic_style.cli.options import add_controls, controls_of
from geodesic_style.cli.parsers import painting
from geodesic_style.imaging.files import read_picture, write_picture
from geodesic_style.pipeline.core import Pipeline
from geodesic_style.pipeline.stages import Stage
from geodesic_style.runtime.errors import InputError

NAMES = ["a.png", "b.png", "c.png"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abc"):
        write_picture(noise(1, 3, 16, 16, seed=seed), f"in/{name}.jpg")
    write_picture(flat([1, 0, 0], 4, 4), "red.png")
    write_picture(flat([0, 0, 1], 4, 4), "blue.png")


@pytest.fixture
def tint(capsys):
    """Returns the exit status and the names written. `before` is called for each picture."""

    def tint(*words, source="in", style="red.png", out="out", before=lambda: None):
        parser = argparse.ArgumentParser()
        painting._add_files(parser), painting._add_mix(parser), add_controls(parser)
        parser.add_argument("style", type=Path)
        parser.add_argument("--amount", type=float, default=0.5)
        parser.set_defaults(command="tint")
        arguments = parser.parse_args([source, style, "-o", out, *words])
        del arguments.declared

        def build(inputs):
            colour = read_picture(inputs.paintings[0]).mean((2, 3), keepdim=True)

            def method(frame, *_):
                before()
                return torch.lerp(frame.picture, colour, arguments.amount)

            return Pipeline([Stage([layer(method)])], controls_of(arguments))

        capsys.readouterr()
        status = paint._paint(arguments, [arguments.style], build)
        printed, tint.errors = capsys.readouterr()
        return status, [Path(line).name for line in printed.splitlines()]

    return tint


def killed_after(count):
    left = iter(range(count))

    def before():
        if next(left, None) is None:
            raise KeyboardInterrupt

    return before


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    ("words", "style", "cause"),
    [
        (["--amount=0.7"], "red.png", "amount was 0.5 and is now 0.7"),
        (["--no-faces"], "red.png", "faces was True"),
        (["--mask=white.png"], "red.png", "mask is not the same file"),
        ([], "blue.png", "style is not the same file"),
    ],
)
def test_resuming_refuses_a_changed_setting_by_name(tint, words, style, cause):
    write_picture(flat([1, 1, 1]), "white.png")
    with pytest.raises(KeyboardInterrupt):
        tint(before=killed_after(1))
    before = contents()
    with pytest.raises(InputError, match=cause):
        tint("--resume", *words, style=style)
    assert contents() == before
    assert tint("--resume") == (0, NAMES[1:])


def test_the_record_holds_no_path_and_everything_may_move(tint, tmp_path):
    tint(source=str(tmp_path / "in"), style=str(tmp_path / "red.png"), out=str(tmp_path / "out"))
    text = Path("out", RECORD).read_text()
    assert tmp_path.name not in text
    assert [*json.loads(text)["runs"][0]["results"]] == NAMES
    for old, new in (("in", "photos"), ("out", "results"), ("red.png", "crimson.png")):
        Path(old).rename(new)
    assert tint("--resume", source="photos", style="crimson.png", out="results") == (0, [])


@pytest.mark.parametrize("size", [0, 200])
def test_a_result_that_is_cut_short_is_remade(tint, size):
    tint()
    whole = contents()
    os.truncate("out/b.png", size)
    assert tint("--resume") == (0, ["b.png"])
    assert contents() == whole


def test_a_changed_input_or_mask_is_remade_and_a_retouched_result_is_kept(tint):
    for name in NAMES:
        write_picture(flat([1, 1, 1]), f"masks/{name}")
    tint("--mask=masks")
    write_picture(photo(16, 16), "in/a.jpg")
    write_picture(flat([0, 0, 0]), "masks/b.png")
    write_picture(photo(16, 16), "out/c.png")
    with pytest.raises(KeyboardInterrupt):
        tint("--mask=masks", "--resume", before=killed_after(0))
    assert tint("--mask=masks", "--resume") == (0, NAMES[:2])
    assert tint("--mask=masks", "--resume") == (0, [])


@pytest.mark.parametrize("recorded", [True, False])
def test_an_overwrite_that_is_killed_resumes_to_one_look(tint, recorded):
    tint()
    if not recorded:
        Path("out", RECORD).unlink()
    with pytest.raises(KeyboardInterrupt):
        tint("--overwrite", style="blue.png", before=killed_after(1))
    assert tint("--resume", style="blue.png") == (0, NAMES[1:])
    tint(style="blue.png", out="afresh")
    assert all(contents()[name] == contents("afresh")[name] for name in NAMES)


def test_a_result_remade_to_the_same_bytes_is_done(tint):
    tint()
    assert tint("--overwrite", "--no-faces") == (0, NAMES)
    assert tint("--resume", "--no-faces") == (0, [])


def test_a_folder_begun_by_0_1_0_resumes(tint):
    """It wrote no record, and passed over a phone's other files."""
    Path("out").mkdir()
    Image.new("RGB", (16, 16)).save("out/a.png")
    Path("out/.4242.partial").write_text("half of b")
    Path("in/a.heic").write_text("a copy")
    assert tint("--resume") == (1, NAMES[1:])
    assert sorted(contents()) == [RECORD, *NAMES]
    assert not read_picture("out/a.png").any()


def test_two_batches_may_fill_one_folder_and_each_resumes_as_it_began(tint):
    write_picture(photo(16, 16), "more/d.png")
    tint()
    assert tint(source="more", style="blue.png") == (0, ["d.png"])
    assert tint("--resume") == tint("--resume", source="more", style="blue.png") == (0, [])
    with pytest.raises(InputError, match="style is not"):
        tint("--resume", style="blue.png")


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "is damaged"), ('{"format_version": 2}', "a later release")]
)
def test_a_record_that_cannot_be_read_stops_a_resume(tint, text, cause):
    tint()
    Path("out", RECORD).write_text(text)
    with pytest.raises(InputError, match=cause):
        tint("--resume")


@pytest.mark.parametrize(("source", "out"), [("in", "out"), ("in/a.jpg", "out/a.png")])
def test_a_second_run_into_the_same_place_is_refused(tint, source, out):
    def second():
        with pytest.raises(InputError, match="another run is writing out"):
            tint("--overwrite", source=source, out=out, style="blue.png")

    assert tint(source=source, out=out, before=second)[0] == 0
    assert read_picture("out/a.png").mean((2, 3)).argmax() == 0


def test_single_pictures_may_be_written_side_by_side(tint):
    tint(
        source="in/a.jpg", out="out/a.png", before=lambda: tint(source="in/b.jpg", out="out/b.png")
    )
    assert sorted(contents()) == NAMES[:2]


def test_results_are_not_put_among_the_inputs(tint):
    with pytest.raises(InputError, match="holds inputs"):
        tint(out="in/../in")
    assert tint(out="in/painted") == (0, NAMES)


def test_no_file_stops_a_batch_and_the_end_lists_what_failed(tint):
    for name in "abcdef":
        shutil.copy("red.png", Path("art").mkdir(exist_ok=True) or f"art/{name}.png")
    Path("art/a.png").write_text("not a painting")
    Path("out/b.jpg").mkdir(parents=True)
    write_picture(noise(1, 4, 16, 16), "in/d.png")
    write_picture(noise(1, 3, 16, 16), "in/e.png")
    write_picture(noise(1, 3, 16, 16), "in/f.png")
    steps = iter([1, 1, 0, 1])
    assert tint("--format=jpg", style="art", before=lambda: 1 / next(steps)) == (
        1,
        ["c.jpg", "f.jpg"],
    )
    listed = tint.errors.partition("4 of 6 failed:\n")[2].splitlines()
    causes = "a.jpg: cannot read", "b.jpg: ", "d.png: out/d.jpg cannot hold", "e.png: ZeroDivision"
    assert [line.strip()[: len(x)] for line, x in zip(listed, causes, strict=True)] == [*causes]


def test_format_chooses_for_a_folder_and_a_name_for_itself(tint):
    assert tint("--format=TIF") == (0, ["a.tif", "b.tif", "c.tif"])
    assert Path("out/a.tif").read_bytes().startswith(b"II*")
    assert tint("--format=webp", source="in/a.jpg") == (0, ["a.webp"])
    with pytest.raises(InputError, match="--format"):
        tint("--format=webp", source="in/a.jpg", out="a.png")


def test_what_the_format_cannot_hold_is_refused_before_painting(tint):
    write_picture(flat([0.5] * 3, 2, 16384), "wide.png")
    with pytest.raises(InputError, match="16383"):
        tint(source="wide.png", out="out.webp", before=pytest.fail)


def test_a_clip_resumes_only_as_it_began_and_replaces_the_old_one(tint):
    encode(Path("clip.mp4"), pan(photo(48, 76), 5))
    clip = {"source": "clip.mp4", "out": "out/clip.mp4"}
    tint("--key-every=1", **clip)
    with pytest.raises(KeyboardInterrupt):
        tint("--key-every=1", "--overwrite", style="blue.png", before=killed_after(3), **clip)
    with pytest.raises(InputError, match="style is not the same file"):
        tint("--key-every=1", "--resume", **clip)
    os.truncate("out/.clip.mp4.frames/000001.png", 99)
    assert tint("--key-every=1", "--resume", style="blue.png", **clip) == (0, ["clip.mp4"])
    expected = torch.lerp(frames_of(Path("clip.mp4")), flat([0, 0, 1], 1, 1), 0.5)
    assert difference(frames_of(Path("out/clip.mp4")), expected) < 0.03
    assert sorted(contents()) == ["clip.mp4"]


def test_a_folders_clip_is_remade_when_it_is_cut_short(tint):
    encode(Path("in/a.mov"), pan(photo(48, 76), 5))
    assert tint() == (0, ["a.png", "a.mp4", "b.png", "c.png"])
    os.truncate("out/a.mp4", Path("out/a.mp4").stat().st_size - 200)
    assert tint("--resume") == (0, ["a.mp4"])
