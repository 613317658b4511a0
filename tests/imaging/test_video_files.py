"""Clips as users have them are read whole, and written with their length, shape and sound."""

import subprocess
import sys
import wave
from fractions import Fraction
from pathlib import Path

import av
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from support.clips import encode, frames_of, remux, sound_of, times_of, trim
from support.pictures import difference, pan, photo

from geodesic_style.imaging.files import to_pil
from geodesic_style.imaging.video.reading import is_clip, open_clip
from geodesic_style.imaging.video.writing import check_target, result_suffix, write_clip
from geodesic_style.runtime.errors import InputError

LONG = pan(photo(32, 197), 150, 1, 0)
CLIP = LONG[:30]
CUT_OUT = torch.cat([CLIP[:2], (torch.arange(CLIP.shape[3]) < 24).expand(2, 1, 32, -1)], dim=1)
OPEN_GOP = {"x264-params": "open-gop=1:keyint=30:scenecut=0:b-adapt=0"}
PICTURES = [to_pil(frame) for frame in CLIP[:3].split(1)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rewrite(source, name, span=None):
    clip = open_clip(source)
    frames = [clip.frame(number) for number in span or range(len(clip))]
    rest = clip, span or range(len(clip)), frames[0].shape[1] == 4
    check_target(Path(name), *rest)
    write_clip(frames, Path(name), *rest)
    return Path(name)


def animate(name, pictures=PICTURES, **options):
    pictures[0].save(name, save_all=True, append_images=pictures[1:], **options)
    return Path(name)


def seconds_of(path):
    with av.open(str(path)) as file:
        return file.duration / av.time_base


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("camera.avi", {"codec": "mjpeg", "pixels": "yuvj420p", "color_range": 2}),
        ("times-out-of-order.avi", {"sound": ("pcm_s16le", "mono")}),
        ("camcorder.mts", {"sound": ("ac3", "stereo")}),
        ("broadcast.ts", {"tuning": OPEN_GOP, "sound": ("aac", "stereo")}),
        ("dvd.mpg", {"codec": "mpeg2video", "tuning": {"bf": "2"}}),
        ("open-gop.mp4", {"tuning": OPEN_GOP}),
        ("open-gop.mkv", {"tuning": OPEN_GOP}),
        ("web.flv", {}),
        ("no-times.h264", {}),
    ],
)
def test_what_pyav_reads_is_a_clip_in_any_order(name, options):
    source = encode(Path(name), LONG, **options).rename("no suffix")
    assert is_clip(source)
    every, clip = frames_of(source), open_clip(source)
    assert difference(every, LONG) < 0.025
    for number in (119, 3, 90, 149, 0, 75, 148, 59):
        assert torch.equal(clip.frame(number)[0], every[number])
    result = rewrite(source, "out.mp4", range(75, 85))
    assert times_of(result) == [40 * i for i in range(10)]
    assert difference(frames_of(result), every[75:85]) < 0.025


def test_a_result_begins_at_once_though_a_camcorders_clock_does_not():
    source = remux(Path("in.mts"), encode(Path("in.mp4"), CLIP), shift=60_000)
    assert times_of(rewrite(source, "out.mkv")) == [40 * i for i in range(30)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_clip_copied_from_the_middle_of_an_open_gop_is_whole(suffix):
    with av.open(str(whole := encode(Path("in.mp4"), LONG[:90], tuning=OPEN_GOP))) as file:
        keyframes = [i for i, packet in enumerate(file.demux()) if packet.is_keyframe]
    assert keyframes[1] < 30  # so frames that need the part before follow it
    source = remux(Path(f"cut{suffix}"), whole, skip=keyframes[1])
    assert torch.equal(frames_of(source), frames_of(whole)[30:])


def test_frames_before_time_zero_are_read():
    whole = encode(Path("in.mp4"), CLIP)
    source = remux(Path("early.mkv"), whole, shift=-200, avoid_negative_ts="disabled")
    assert torch.equal(frames_of(source), frames_of(whole))
    assert times_of(rewrite(source, "out.mp4")) == [40 * i for i in range(30)]


def test_recordings_joined_end_to_end_keep_their_order():
    parts = [encode(Path(f"{i}.ts"), frames) for i, frames in enumerate(LONG.split(75))]
    Path("joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert torch.equal(frames_of(Path("joined.ts")), torch.cat([*map(frames_of, parts)]))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
@pytest.mark.parametrize("start", [0, 1.6])
def test_a_trim_holds_for_the_picture_and_the_sound(start, suffix):
    source = trim(encode(Path("in.mp4"), LONG, sound=("aac", "stereo")), start, 0.8)
    assert difference(frames_of(source), LONG[round(25 * start) :][:20]) < 0.025
    result = rewrite(source, f"out{suffix}")
    assert seconds_of(result) == pytest.approx(0.8, abs=0.05)
    assert sound_of(result)[2] / 48_000 == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_change_of_size_is_scaled_to_the_first(factor):
    later = F.interpolate(CLIP[4:8], scale_factor=factor, mode="bilinear", antialias=True)
    parts = (encode(Path(f"{i}.webm"), x, codec="libvpx") for i, x in enumerate([CLIP[:4], later]))
    assert difference(frames_of(remux(Path("in.webm"), *parts)), CLIP[:8]) < 0.04


def test_vp8_keeps_its_transparency():
    options = {"codec": "libvpx", "pixels": "yuva420p", "tuning": {"auto-alt-ref": "0"}}
    assert difference(frames_of(encode(Path("in.webm"), CUT_OUT, **options)), CUT_OUT) < 0.03


def test_a_name_with_a_colon_is_no_protocol():
    if sys.platform == "win32":
        pytest.skip("Windows allows no colon in a name")
    source = encode(Path("in.mp4"), CLIP[:2], sound=("aac", "mono")).rename("2026-03-01T12:30.mp4")
    assert is_clip(source)
    assert difference(frames_of(rewrite(source, "take-12:30.mp4")), CLIP[:2]) < 0.03


def test_a_tag_that_is_not_utf_8_is_passed_over():
    data = (source := encode(Path("in.mp4"), CLIP[:2])).read_bytes()
    assert b"VideoHandler" in data
    source.write_bytes(data.replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(frames_of(rewrite(source, "out.mp4"))) == 2


@pytest.mark.parametrize(
    "write",
    [
        lambda: remux(Path("live.webm"), encode(Path("a.webm"), CLIP, codec="libvpx"), live="1"),
        lambda: remux(Path("b.mp4"), encode(Path("a.mp4"), CLIP), movflags="frag_keyframe"),
        lambda: encode(Path("a.avi"), CLIP, codec="mjpeg", pixels="yuvj420p", color_range=2),
        lambda: animate("a.gif", [to_pil(frame) for frame in CLIP.split(1)]),
        lambda: animate("a.png", [to_pil(frame) for frame in CLIP.split(1)]),
    ],
    ids=["webm without a duration", "fragmented mp4", "avi", "gif", "apng"],
)
def test_a_cut_off_clip_says_so_each_time_and_gives_the_part_before(write):
    whole = frames_of(source := write())
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 3 // 4])
    assert is_clip(source)
    for _ in range(2):
        with pytest.raises(InputError, match="damaged or cut off: it ends at"):
            frames_of(source)
    assert torch.equal(open_clip(source).frame(8)[0], whole[8])
    assert av.logging.get_level() is None


def test_a_gif_cut_off_between_two_pictures_is_not_taken_for_whole():
    data = (source := animate("a.gif", duration=50)).read_bytes()
    source.write_bytes(data[: data.rindex(b"\x21\xf9\x04") + 10])
    with pytest.raises(InputError, match=r"ends at 0\.10 s"):
        frames_of(source)


def test_stills_sound_and_other_files_are_no_clips():
    for name in ("a.gif", "a.png", "a.webp", "a.jpg", "a.bmp", "a.tga", "a.avif"):
        PICTURES[0].save(name)
    animate("pages.tif"), animate("stereo.mpo")
    PICTURES[0].save("misnamed.mp4", "JPEG")
    with wave.open("a.wav", "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    Path("sound.mp4").write_bytes(Path("a.wav").read_bytes())
    Path("notes.txt").write_text("A line of notes\n" * 2000)
    Path("index.ts").write_text("let a = 1\n")
    Path(".DS_Store").write_bytes(bytes(6000))
    Path("folder.mp4").mkdir()
    assert [path for path in [*Path().iterdir(), Path("missing.mp4")] if is_clip(path)] == []


@pytest.mark.parametrize("data", [b"", b"<html>Not found</html>", bytes(5000)])
def test_a_broken_video_is_a_clip_whose_fault_is_named(data):
    (source := Path("broken.avi")).write_bytes(data)
    assert (is_clip(source), result_suffix(source)) == (True, ".mp4")
    with pytest.raises(InputError, match=r"broken\.avi"):
        open_clip(source)


@pytest.mark.filterwarnings("error")
def test_a_large_picture_is_no_clip_and_no_warning():
    Image.new("1", (10_000, 10_000)).save("large.png")
    assert not is_clip(Path("large.png"))


def test_a_folders_results_keep_animation_and_transparency():
    prores = {"codec": "prores_ks", "pixels": "yuva444p10le"}
    expected = {
        animate("a.gif"): ".gif",
        animate("a.png"): ".png",
        encode(Path("a.mts"), CLIP[:2]): ".mp4",
        encode(Path("logo.mov"), CUT_OUT, **prores): ".mov",
        encode(Path("opaque.mov"), CLIP[:2], **prores): ".mp4",
        encode(Path("logo.webm"), CUT_OUT, codec="libvpx-vp9", pixels="yuva420p"): ".webm",
    }
    assert {source: result_suffix(source) for source in expected} == expected


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda: encode(Path("a.mov"), CLIP[:2], sound=("pcm_s24le", "4.0")), "out.webm"),
        (lambda: animate("a.gif", [x.resize((16400, 2)) for x in PICTURES]), "out.webp"),
        (lambda: animate("a.gif", [x.resize((16400, 2)) for x in PICTURES]), "out.mp4"),
        (lambda: animate("a.png", [x.resize((65536, 1)) for x in PICTURES]), "out.gif"),
    ],
)
def test_what_an_encoder_refuses_is_found_before_painting(write, name):
    clip = open_clip(write())
    with pytest.raises(InputError, match=f"cannot make {name}"):
        check_target(Path(name), clip, range(2), False)
    assert list(Path().iterdir()) == [clip.path]


@pytest.mark.parametrize(("suffix", "rate"), [(".gif", 60), (".gif", 240), (".webp", 120)])
def test_a_fast_clip_lasts_as_long_as_an_animation(suffix, rate):
    source = encode(Path("in.mp4"), LONG[:60], [round(1000 * i / rate) for i in range(60)])
    clip = open_clip(source)
    with Image.open(rewrite(source, f"out{suffix}")) as file:
        delays = []
        for number in range(file.n_frames):
            file.seek(number), file.load()
            delays.append(file.info["duration"])
    assert min(delays) >= 20
    assert sum(delays) == pytest.approx(1000 * clip.times[-1] * clip.time_base, abs=20)


def test_an_animation_of_wide_pixels_has_the_shape_that_players_show():
    source = encode(Path("in.mp4"), CLIP[:2, ..., :48], sample_aspect_ratio=Fraction(2))
    with Image.open(rewrite(source, "out.gif")) as file:
        assert file.size == (96, 32)


@pytest.mark.parametrize("suffix", [".webp", ".png"])
@pytest.mark.parametrize(("repeats", "plays"), [({}, 1), ({"loop": 0}, 0), ({"loop": 2}, 3)])
def test_an_animation_plays_as_often_in_another_format(suffix, repeats, plays):
    with Image.open(result := rewrite(animate("in.gif", **repeats), f"out{suffix}")) as file:
        assert file.info["loop"] == plays
    with Image.open(rewrite(result, "back.gif")) as file:
        assert file.info.get("loop") == repeats.get("loop")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".mp4", ".m4v", ".mov", ".mkv", ".webm"])
def test_writing_is_quiet(suffix, caplog, capfd):
    rewrite(encode(Path("in.mp4"), CLIP[:2], sound=("aac", "stereo")), f"out{suffix}")
    assert (caplog.text, capfd.readouterr().err) == ("", "")


WITHOUT_LIBRARIES = """
import sys
from pathlib import Path
sys.modules.update(av=None, pyvips=None)
import geodesic_style.api as gs
from geodesic_style.imaging.video.reading import is_clip, open_clip
from geodesic_style.runtime.errors import StyleError
print([is_clip(Path(name)) for name in ("a.png", "a.mp4")])
for read in (lambda: gs.read_picture("a.png"), lambda: open_clip(Path("a.mp4"))):
    try:
        read()
    except StyleError as error:
        print(error)
"""


def test_a_missing_library_disables_only_what_needs_it():
    PICTURES[0].save("a.png"), encode(Path("a.mp4"), CLIP[:2])
    said = subprocess.check_output([sys.executable, "-c", WITHOUT_LIBRARIES], text=True)
    kinds, picture, clip = said.splitlines()
    assert kinds == "[False, True]"
    assert "pip install pyvips pyvips-binary" in picture
    assert "pip install av" in clip
