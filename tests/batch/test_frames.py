"""Masks for each frame of a clip, and keyframes by name."""

import logging
from pathlib import Path

import pytest
import torch
from support.clips import encode, frames_of
from support.painters import invert, pipeline
from support.pictures import difference, flat, left_half, pan, photo

import geodesic_style as gs
from geodesic_style.cli import main
from geodesic_style.imaging.sizes import resize

CLIP = pan(photo(48, 79), 6)
MATTES = torch.stack([left_half(48, 64).roll(6 * i, 1) * (i > 0) for i in range(6)])[:, None]
RED = flat([1, 0, 0], 48, 64)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(Path("clip.mp4"), CLIP)
    encode(Path("matte.mp4"), MATTES.expand(-1, 3, -1, -1))
    for number, matte in enumerate(MATTES.split(1)):
        gs.write_picture(matte, f"mattes/matte{number + 8}.png")


def frames(folder="out"):
    return torch.cat([gs.read_picture(path) for path in sorted(Path(folder).glob("*.png"))])


@pytest.mark.parametrize("mask", ["matte.mp4", "mattes"])
def test_a_clip_takes_a_mask_for_each_frame(mask):
    gs.paint_files(pipeline(invert), "clip.mp4", "out", mask=mask, start=0.04)
    changed = (frames() - frames_of(Path("clip.mp4"))[1:]).abs().amax(1, keepdim=True) > 1 / 255
    assert difference(changed.float(), MATTES[1:]) < 0.02


@pytest.mark.parametrize("mask", ["matte.mp4", "mattes"])
def test_a_clip_takes_a_likeness_mask_for_each_frame(mask):
    def likeness(frame, *_):
        return resize(frame.likeness, (48, 64), "bilinear").expand(-1, 3, -1, -1)

    gs.paint_files(pipeline(likeness, frames="independent"), "clip.mp4", "out", likeness_mask=mask)
    assert difference(frames(), 0.5 + MATTES / 2) < 0.01


@pytest.mark.parametrize("region", ["matte.mp4", "mattes"])
def test_a_clip_takes_a_region_for_each_frame(region):
    gs.write_picture(photo(name="van-gogh-road"), "art.png")
    command = ["grade", "clip.mp4", "art.png"]
    assert (
        main([*command, "-o", "whole"]) == main([*command, "-o", "out", "--regions", region]) == 0
    )
    expected = torch.lerp(frames_of(Path("clip.mp4")), frames("whole"), MATTES)
    assert difference(frames(), expected) < 1 / 255 < difference(frames(), frames("whole")) / 3
    assert main([*command, "-o", "b", "--regions", region, "--save-look", "a.look"]) == 1


def test_a_clip_in_a_folder_takes_the_matte_of_its_name():
    for folder, name in (("in", "clip.mp4"), ("masks", "matte.mp4")):
        Path(folder).mkdir()
        Path(name).rename(Path(folder, "a.mp4"))
    assert not gs.paint_files(pipeline(invert), "in", "out", mask="masks").failed
    assert difference(frames_of(Path("out/a.mp4")), torch.lerp(CLIP, 1 - CLIP, MATTES)) < 0.05


def test_masks_of_another_number_are_refused_and_a_changed_one_is_painted_again():
    gs.paint_files(paint := pipeline(invert), "clip.mp4", "out", mask="mattes")
    gs.write_picture(flat([1, 1, 1]), "mattes/matte8.png")
    gs.paint_files(paint, "clip.mp4", "out", mask="mattes", existing="resume")
    assert difference(frames()[:1], 1 - CLIP[:1]) < 0.03
    Path("mattes/matte8.png").unlink()
    with pytest.raises(gs.StyleError, match="6 frames and 5 masks do not match"):
        gs.paint_files(paint, "clip.mp4", "other", mask="mattes")


@pytest.mark.parametrize("name", ["000003", "000003_v2", "000003_00001_", "000003 (2)", "key 3"])
def test_a_keyframe_lands_on_the_frame_that_it_is_named_after(name, caplog):
    gs.write_picture(RED, f"keys/{name}.png")
    with caplog.at_level(logging.INFO, "geodesic_style"):
        gs.paint_files(pipeline(invert), "clip.mp4", "out", keyframes="keys")
    assert f"{name}.png is the keyframe of frame 000003" in caplog.text
    assert frames()[3:4].equal(RED)


def test_a_folders_keyframe_is_named_like_its_frame():
    for number, frame in enumerate(CLIP.split(1), 8):
        gs.write_picture(frame, f"in/take2_{number}.png")
    gs.write_picture(RED, "keys/take2_10_v1.png")
    gs.paint_files(pipeline(invert, frames="sequence"), "in", "out", keyframes="keys")
    assert gs.read_picture("out/take2_10.png").equal(RED)


@pytest.mark.parametrize("names", [["v2_3"], ["key"], ["000006"], ["000003", "3"]])
def test_a_keyframe_that_could_be_of_two_frames_or_none_is_refused(names):
    for name in names:
        gs.write_picture(RED, f"keys/{name}.png")
    with pytest.raises(gs.StyleError, match=f"keys.{names[0]}.png"):
        gs.paint_files(pipeline(invert), "clip.mp4", "out.mp4", keyframes="keys")


def test_a_keyframe_outside_the_span_is_named(caplog):
    gs.write_picture(RED, "keys/000005.png")
    gs.paint_files(pipeline(invert), "clip.mp4", "out", keyframes="keys", end=0.1)
    assert "000005.png is not used" in caplog.text
