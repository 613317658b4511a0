"""Ordinary runs that once destroyed or mixed a user's work. A grade needs no model."""

import os
from pathlib import Path
from zipfile import ZipFile

import pytest
import torch
from PIL import Image
from support.clips import encode, frames_of
from support.painters import brush, invert, pipeline
from support.pictures import difference, flat, painting, pan, photo

import geodesic_style as gs
from geodesic_style.batch.record import RECORD
from geodesic_style.cli import main
from geodesic_style.runtime.locks import sole_writer

WARM, COOL = painting("harvest"), painting("terrace")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("cat", "coffee"):
        gs.write_picture(photo(32, 40, name), f"photos/{name}.png")
    gs.write_picture(photo(32, 32, "van-gogh-road"), "art.png")
    encode(Path("long.mp4"), pan(photo(32, 61), 8))
    encode(Path("short.mp4"), pan(photo(32, 46, "coffee"), 3))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def names(paths):
    return sorted(path.name for path in paths)


def grade(command):
    source, *options = command.split()
    return main(["grade", source, "art.png", *options])


def stop(done, total, preview):
    if done / total > 0.6:
        raise TimeoutError


def test_python_is_told_what_was_made_kept_and_failed():
    paint = gs.from_palette(WARM)
    gs.paint_files(paint, "photos", "out")
    Path("out/cat.png").unlink()
    Path("photos/torn.png").write_text("not a picture")
    with pytest.raises(gs.StyleError, match="exists already"):
        gs.paint_files(paint, "photos", "out")
    made, kept, failed = gs.paint_files(paint, "photos", "out", existing="resume")
    assert (made, kept) == ([Path("out/cat.png")], [Path("out/coffee.png")])
    assert "cannot read" in failed.pop(Path("photos/torn.png")) and not failed
    assert len(gs.paint_files(paint, "photos", "out", existing="overwrite").made) == 2


def test_raising_in_progress_ends_a_batch_and_is_no_failure_of_one_file():
    with pytest.raises(TimeoutError):
        gs.paint_files(gs.from_palette(WARM), "photos", "out", progress=stop)
    assert names(Path("out").iterdir()) == [RECORD, "cat.png"]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: gs.from_palette(COOL), "pictures is not the same file"),
        (lambda: gs.from_palette(WARM, strength=0.5), "strength was 1.0 and is now 0.5"),
        (lambda: gs.from_palette(WARM).under(faces=False), "faces was True"),
        (lambda: gs.from_palette(WARM).under(mask=torch.ones(4, 4)), "masks or keyframes"),
        (lambda: gs.from_palette(WARM).then(gs.from_palette(WARM)), "count was 1"),
    ],
)
def test_python_resumes_only_with_what_it_began_with(other, cause):
    gs.paint_files(gs.from_palette(WARM), "photos", "out")
    with pytest.raises(gs.StyleError, match=cause):
        gs.paint_files(other(), "photos", "out", existing="resume")


def test_python_never_replaces_the_painting():
    with pytest.raises(gs.StyleError, match="is an input"):
        gs.paint_files(
            gs.from_palette("art.png"), "photos/cat.png", "art.png", existing="overwrite"
        )


@pytest.mark.parametrize("recorded", [True, False])
def test_a_result_saved_with_a_second_page_is_kept(recorded, capsys):
    assert grade("photos -o out --format tif") == 0
    page = Image.new("RGB", (4, 4))
    page.save("out/cat.tif", save_all=True, append_images=[page])
    if not recorded:
        Path("out", RECORD).unlink()
    layers = Path("out/cat.tif").read_bytes()
    assert grade("photos -o out --format tif --resume") == (not recorded)
    assert Path("out/cat.tif").read_bytes() == layers
    assert recorded or "out/cat.tif cannot be read" in capsys.readouterr().err


def test_a_retouched_result_is_kept_and_named_when_its_input_changes(caplog):
    grade("photos -o out")
    gs.write_picture(flat([1, 0, 0]), "out/cat.png")
    for name in ("cat", "coffee"):
        gs.write_picture(1 - photo(32, 40, name), f"photos/{name}.png")
    before = files()
    for _ in range(2):
        caplog.clear()
        assert grade("photos -o out --resume") == 0
        assert "out/cat.png is kept though its input has changed" in caplog.text
    assert names(x for x, data in files().items() if data != before[x]) == [RECORD, "coffee.png"]


def test_what_a_killed_run_made_is_known_as_its_own():
    def kill(path, cause):
        left.update(files())
        raise KeyboardInterrupt

    paint, left = gs.from_palette(WARM), {}
    with pytest.raises(KeyboardInterrupt):
        gs.paint_files(paint, "photos", "out", notify=kill)
    for path, data in left.items():  # as a kill leaves the folder, with no time to tidy up
        path.write_bytes(data)
    gs.write_picture(photo(32, 40, "rocket"), "photos/cat.png")
    assert len(gs.paint_files(paint, "photos", "out", existing="resume").made) == 2
    assert names(Path("out").iterdir()) == [RECORD, "cat.png", "coffee.png"]


@pytest.mark.parametrize("key", ["frames/000001.png", "frames/000006.png"])
def test_a_keyframe_among_the_results_is_neither_replaced_nor_deleted(key):
    gs.paint_files(pipeline(invert), "long.mp4", "frames")
    before = files()
    Path("keys").mkdir(), os.link(key, "keys/000001.png")
    with pytest.raises(gs.StyleError, match="is an input"):
        gs.paint_files(
            pipeline(brush), "short.mp4", "frames", existing="overwrite", keyframes="keys"
        )
    assert before.items() <= files().items()


def test_the_command_keeps_a_keyframe_that_lies_in_the_folder_of_frames(capsys):
    grade("short.mp4 -o frames")
    gs.save_look(gs.from_palette(WARM), "a.look")
    before, key = files(), "--keyframes=frames/000001.png"
    assert main(["apply", "a.look", "short.mp4", "-o", "frames", key, "--overwrite"]) == 1
    assert "is an input" in capsys.readouterr().err
    assert files() == before


def test_an_archive_of_photos_is_not_taken_for_a_look(capsys):
    with ZipFile("shoot.zip", "w") as archive:
        archive.write("art.png")
    before = files()
    assert grade("photos -o out --save-look shoot.zip --overwrite") == 1
    assert "is not a look" in capsys.readouterr().err
    assert files() == before


def test_paint_clip_has_the_commands_guards():
    warm, cool = gs.from_palette(WARM), gs.from_palette(COOL)
    gs.paint_clip(warm, "long.mp4", "frames", end=0.1)
    gs.paint_clip(warm, "short.mp4", "out.mp4")
    before = files()
    with pytest.raises(gs.StyleError, match="begun with other settings"):
        gs.paint_clip(cool, "long.mp4", "frames", end=0.1, resume=True)
    with pytest.raises(gs.StyleError, match="exists already"):
        gs.paint_clip(cool, "long.mp4", "out.mp4")
    with sole_writer(Path(), "new.mp4"), pytest.raises(gs.StyleError, match="another run"):
        gs.paint_clip(cool, "long.mp4", "new.mp4")
    assert files() == before


@pytest.mark.parametrize("existing", ["overwrite", "resume"])
def test_a_folder_of_frames_holds_one_clip(existing):
    paint = gs.from_palette(WARM)
    gs.paint_files(paint, "long.mp4", "frames")
    gs.paint_files(paint, "short.mp4", "frames", existing=existing)
    gs.paint_files(paint, "short.mp4", "afresh")
    ours, afresh = (
        {x.name: x.read_bytes() for x in Path(y).glob("*.png")} for y in ("frames", "afresh")
    )
    assert ours == afresh and len(ours) == 3


@pytest.mark.parametrize("number", [1, 6])
def test_a_retouched_frame_of_another_clip_stops_a_resume(number):
    gs.paint_files(paint := gs.from_palette(WARM), "long.mp4", "frames")
    gs.write_picture(flat([1, 0, 0], 32, 40), f"frames/{number:06}.png")
    before = files()
    with pytest.raises(gs.StyleError, match=f"00000{number}.png is"):
        gs.paint_files(paint, "short.mp4", "frames", existing="resume")
    assert files() == before


def test_a_clip_may_be_painted_into_one_folder_in_parts():
    assert grade("long.mp4 -o frames --end 0.15") == grade("long.mp4 -o frames --start 0.15") == 0
    assert len(list(Path("frames").glob("*.png"))) == len(frames_of(Path("long.mp4")))


def test_a_series_keeps_its_mapping_when_pictures_are_added():
    paint = pipeline(brush, frames="series")
    gs.paint_files(paint, "photos", "out")
    first = gs.read_picture("out/cat.png")
    Path("out/cat.png").unlink()
    gs.write_picture(0.2 * photo(32, 40, "rocket"), "photos/rocket.png")
    for _ in range(2):
        gs.paint_files(paint, "photos", "out", existing="resume")
        assert gs.read_picture("out/cat.png").equal(first)
        Path("out/cat.png").unlink()
    gs.paint_files(paint, "photos", "out", existing="overwrite")
    assert difference(gs.read_picture("out/cat.png"), first) > 4 / 255


def test_a_picture_written_during_a_batch_to_one_of_its_names_is_kept():
    def meanwhile(path, cause):
        if not cause:
            gs.paint_files(gs.from_palette(COOL), "art.png", "out/coffee.png")

    report = gs.paint_files(gs.from_palette(WARM), "photos", "out", notify=meanwhile)
    assert "written by someone else meanwhile" in report.failed[Path("photos/coffee.png")]
    assert gs.read_picture("out/coffee.png").shape == gs.read_picture("art.png").shape


@pytest.mark.parametrize("held", [True, False])
def test_a_run_that_is_refused_replaces_neither_its_look_nor_its_lut(held):
    extras = "--frames series --lut a.cube --save-look a.look"
    assert grade(f"photos -o out {extras}") == 0
    before = files()
    if held:
        with sole_writer(Path("out")):
            assert grade(f"photos -o out {extras} --strength 0.5 --overwrite") == 1
    else:
        assert grade(f"photos -o out {extras} --strength 0.5 --resume") == 1
    assert files() == before


def test_a_deeply_nested_record_is_called_damaged(capsys):
    grade("photos -o out")
    Path("out", RECORD).write_text("[" * 10**5)
    assert grade("photos -o out --resume") == 1
    assert "is damaged" in capsys.readouterr().err
