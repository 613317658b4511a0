import errno
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from support import RELEASED
from support.clips import encode, frames_of, sound_of
from support.files import profile
from support.pictures import difference, flat, flicker, left_half, noise, pan, photo

from geodesic_style.cli import main
from geodesic_style.imaging.files import read_picture, write_picture

pytestmark = pytest.mark.models
QUICK = ["--stroke-size", "4"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, frame in zip((8, 9, 10), pan(photo(96, 102), 3).split(1), strict=True):
        write_picture(frame, Path(f"in/{number}.png"))
    write_picture(photo(name="van-gogh-church"), Path("art.png"))
    write_picture(left_half(96, 96).expand(1, 3, -1, -1), Path("left.png"))


def image(*arguments):
    return main(["image", *arguments, *QUICK])


def read(*names):
    return torch.cat([read_picture(Path(name)) for name in names])


def test_a_file_is_stylized_and_refined_inside_its_mask(capsys):
    assert image("in/8.png", "art.png", "-o", "draft.png", "--mask", "left.png") == 0
    refine = ["--refine", "--effort", "0.1", "--mask", "left.png"]
    assert image("in/8.png", "art.png", "-o", "refined.png", *refine) == 0
    assert capsys.readouterr().out == "draft.png\nrefined.png\n"
    source, draft, refined = read("in/8.png", "draft.png", "refined.png")
    assert torch.equal(refined[..., 48:], source[..., 48:])
    assert difference(draft, source) > 0.02
    assert difference(refined, draft) > 0.005


def test_a_print_comes_back_as_its_kind_and_exact_under_the_mask():
    pixels = np.uint16(noise(96, 96, 3).numpy() * 65535)
    tifffile.imwrite("print.tif", pixels, iccprofile=profile("P3"), resolution=(300, 300))
    assert image("print.tif", "art.png", "-o", "out.tif", "--mask", "left.png") == 0
    with tifffile.TiffFile("out.tif") as file:
        page, result = file.pages[0], file.asarray()
        assert (page.iccprofile, page.resolution) == (profile("P3"), pytest.approx((300, 300)))
    assert np.array_equal(result[:, 48:], pixels[:, 48:])
    assert abs(result / 65535 - pixels / 65535)[:, :48].mean() > 0.02


def test_resuming_knows_a_model_by_its_weights(capsys):
    for name in ("one", "other"):
        Path(f"{name}.safetensors").write_bytes(
            (RELEASED / "tiny-starter.safetensors").read_bytes()
        )
    command = ["in", "art.png", "-o", "out", "--resume"]
    assert image(*command, "--model=one.safetensors") == 0
    assert image(*command, "--model=other.safetensors") == 0
    assert image(*command) == 1
    assert "model is not the same file" in capsys.readouterr().err


def test_regions_and_weights():
    for name, colour in {"red": [1, 0, 0], "green": [0, 1, 0], "blue": [0, 0, 1]}.items():
        write_picture(flat(colour), Path(f"{name}.png"))
    mix = ["--regions", "left.png", "-", "-", "--weights", "1", "0", "1"]
    assert image("in/8.png", "red.png", "green.png", "blue.png", "-o", "out.png", *mix) == 0
    halves = read("out.png")[0].unflatten(2, (2, 48)).mean((1, 3))
    assert halves.argmax(0).tolist() == [0, 2]


def test_a_sequence_with_a_bad_file_is_reported_and_resumed_without_a_jump(capsys):
    good = Path("in/10.png").read_bytes()
    Path("in/10.png").write_bytes(good[:200])
    command = ["in", "art.png", "-o", "out", "--frames", "sequence"]
    assert image(*command) == 1
    printed = capsys.readouterr()
    assert "10.png failed" in printed.err
    assert [Path(line).name for line in printed.out.split()] == ["8.png", "9.png"]
    Path("in/10.png").write_bytes(good)
    assert image(*command, "--resume") == 0
    assert capsys.readouterr().out.split() == [str(Path("out/10.png"))]
    assert image("in/10.png", "art.png", "-o", "apart.png") == 0
    assert flicker(read("out/9.png", "out/10.png")) < 0.6 * flicker(read("out/9.png", "apart.png"))


def test_a_clip_keeps_its_sound_and_takes_a_retouched_frame():
    encode(Path("clip.mp4"), pan(photo(96, 108), 5), sound=("aac", "stereo"))
    write_picture(drawn := 1 - frames_of(Path("clip.mp4"))[2:3], "keys/000002.png")
    for out in ("out.mp4", "frames"):
        assert image("clip.mp4", "art.png", "-o", out, "--keyframes", "keys") == 0
    assert torch.equal(*read("keys/000002.png", "frames/000002.png"))
    assert difference(frames_of(Path("out.mp4"))[4:, ..., :-6], drawn[..., 6:]) < 0.04
    assert sound_of(Path("out.mp4")) == sound_of(Path("clip.mp4"))


def test_a_folder_of_masks_gives_each_frame_its_own():
    for number, level in ((8, 0), (9, 1), (10, 0)):
        write_picture(flat([level] * 3, 8, 8), Path(f"masks/{number}.jpg"))
    assert image("in", "art.png", "-o", "out", "--mask", "masks") == 0
    same = [torch.equal(*read(f"in/{n}.png", f"out/{n}.png")) for n in (8, 9, 10)]
    assert same == [True, False, True]


def test_folders_of_paintings_and_regions_give_each_frame_its_own():
    for channel, number in enumerate((8, 9, 10)):
        write_picture(flat(torch.eye(3)[channel].tolist()), Path(f"art/{number}.png"))
        half = left_half(96, 96) if number == 9 else torch.ones(96, 96)
        write_picture(half.expand(1, 3, -1, -1), Path(f"regions/{number}.png"))
    assert image("in", "art", "-o", "out", "--regions", "regions") == 0
    results = read("out/8.png", "out/9.png", "out/10.png")
    assert results[..., :48].mean((2, 3)).argmax(1).tolist() == [0, 1, 2]
    assert torch.equal(results[1:2, ..., 48:], read("in/9.png")[..., 48:])


def test_a_full_disk_loses_no_file_and_leaves_no_part_of_one(monkeypatch, capsys):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = {path: path.read_bytes() for path in Path("in").iterdir()}
    monkeypatch.setattr("os.fsync", full)
    assert image("in/8.png", "art.png", "-o", "in/9.png", "--overwrite") == 1
    assert "No space" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path("in").iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "art.png", "--overwrite"], "never overwritten"),
        (["-o", "left.png", "--mask", "left.png", "--overwrite"], "never overwritten"),
        (["-o", "out.png", "--weights", "1", "2"], "1, not 2"),
        (["-o", "out.png", "--weights", "0"], "weight above 0"),
        (["-o", "out.png", "--effort", "2"], "need --refine"),
        (["-o", "out.png", "--mask", "art.png"], "coloured"),
        (["none.png", "-o", "out.png"], "none.png"),
    ],
)
def test_a_refusal_names_its_cause(arguments, cause, capsys):
    assert image("in/8.png", "art.png", *arguments) == 1
    assert cause in capsys.readouterr().err
    assert not Path("out.png").exists()
