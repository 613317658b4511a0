"""Files in and out, with a pipeline that changes nothing or needs no model."""

from fractions import Fraction

import av
import pytest
import torch
from PIL import Image
from support.clips import encode, frames_of, sound_of, times_of
from support.painters import invert, pipeline
from support.pictures import difference, flat, pan, photo

from geodesic_style import paint_clip, paint_files
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.files import to_pil
from geodesic_style.imaging.video.reading import open_clip
from geodesic_style.pipeline.core import Pipeline
from geodesic_style.runtime.errors import InputError

CLIP = pan(photo(64, 154), 30, 2, 0)
COLOURS = torch.cat([flat(c) for c in ([0.8, 0.1, 0.1], [0.1, 0.7, 0.2], [0, 0, 0], [1, 1, 1])])
UNEVEN = [0, 33, 67, 140, 150, 183, 290, 323]


def copy(source, name, **options):
    paint_clip(Pipeline([], Controls()), source, target := source.with_name(name), **options)
    return target


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
def test_frames_and_uneven_times_are_kept(suffix, tmp_path):
    result = copy(encode(tmp_path / "in.mp4", CLIP[:8], UNEVEN), f"out{suffix}")
    assert times_of(result) == UNEVEN
    assert difference(frames_of(result), CLIP[:8]) < 0.03
    assert {path.name for path in tmp_path.iterdir()} == {"in.mp4", result.name}


def test_the_default_is_what_phones_play_and_mov_is_prores(tmp_path):
    source = encode(tmp_path / "in.mkv", CLIP[:2, :, :61, :75], codec="ffv1", pixels="yuv444p")
    with av.open(str(web := copy(source, "out.mp4"))) as file:
        video = file.streams.video[0].codec_context
        assert (video.name, video.pix_fmt, video.height, video.width) == ("h264", "yuv420p", 62, 76)
    assert web.read_bytes().index(b"moov") < web.read_bytes().index(b"mdat")
    with av.open(str(copy(source, "out.mov"))) as file:
        video = file.streams.video[0].codec_context
        assert (video.name, video.height, video.width) == ("prores", 61, 75)


@pytest.mark.parametrize("colorspace", [1, 5, 6], ids=["709", "601", "170M"])
@pytest.mark.parametrize("color_range", [1, 2], ids=["limited", "full"])
def test_colours_look_the_same(colorspace, color_range, tmp_path):
    source = encode(tmp_path / "in.mp4", COLOURS, colorspace=colorspace, color_range=color_range)
    for path in (source, copy(source, "out.mp4"), copy(source, "out.mov")):
        assert (frames_of(path) - COLOURS).abs().max() < 4 / 255  # the wrong matrix gives 20


def test_hdr_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"HDR \(HLG\)"):
        copy(encode(tmp_path / "in.mp4", CLIP[:2], color_trc=18), "out.mp4")


@pytest.mark.parametrize("quarters", [0, 1, 2, -1])
def test_rotation_and_pixel_aspect_are_kept(quarters, tmp_path):
    wide = Fraction(4, 3)
    source = encode(tmp_path / "in.mp4", CLIP[:2], turn=90 * quarters, sample_aspect_ratio=wide)
    result = copy(source, "out.mp4")
    assert difference(frames_of(result), CLIP[:2].rot90(quarters, (2, 3))) < 0.03
    assert open_clip(result).pixel_aspect == (1 / wide if quarters % 2 else wide)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_sound_is_copied_untouched(suffix, tmp_path):
    source = encode(tmp_path / "in.mp4", CLIP[:10], sound=("aac", "5.1"))
    assert sound_of(copy(source, f"out{suffix}"))[:2] == sound_of(source)[:2]


@pytest.mark.parametrize(
    ("sound", "suffix", "codec"),
    [
        (("pcm_s16le", "stereo"), ".mp4", "aac"),
        (("ac3", "5.1(side)"), ".webm", "opus"),
        (("libopus", "mono"), ".mov", "pcm_s24le"),
    ],
)
def test_other_sound_is_converted(sound, suffix, codec, tmp_path):
    name, _, samples = sound_of(copy(encode(tmp_path / "in.mkv", CLIP, sound=sound), f"o{suffix}"))
    assert name == codec
    assert samples / 48_000 == pytest.approx(1.2, abs=0.06)


def test_start_and_end_cut_the_sound_too(tmp_path):
    source = encode(tmp_path / "in.mp4", CLIP, sound=("aac", "stereo"))
    result = copy(source, "out.mp4", start=0.6, end=1)
    assert times_of(result) == [40 * i for i in range(10)]
    assert difference(frames_of(result), CLIP[15:25]) < 0.03
    assert sound_of(result)[2] / 48_000 == pytest.approx(0.4, abs=0.05)
    with pytest.raises(InputError, match=r"lasts 1\.20 s"):
        copy(source, "late.mp4", start=2)


def test_frames_are_found_in_any_order(tmp_path):
    source = encode(tmp_path / "in.mp4", torch.cat([CLIP, CLIP.flip(3)] * 3))
    clip, every = open_clip(source), frames_of(source)
    for number in (170, 3, 100, 99, 179, 0, 60):
        assert torch.equal(clip.frame(number)[0], every[number])


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_an_animation_keeps_its_frames_and_delays(suffix, tmp_path):
    first, *others = map(to_pil, CLIP[:4].split(1))
    source = tmp_path / f"in{suffix}"
    first.save(source, save_all=True, append_images=others, duration=[50, 200, 30, 70], loop=3)
    result = copy(source, f"out{suffix}")
    assert open_clip(result).times == [0, 50, 250, 280, 350]
    assert difference(frames_of(result), frames_of(source)) < 0.005
    with Image.open(result) as file:
        assert file.info["loop"] == 3
    assert times_of(copy(source, "out.mp4")) == [0, 50, 250, 280]


def test_transparency_is_kept_or_refused(tmp_path):
    clip = torch.cat([CLIP[:2], (torch.arange(96) < 48).float().expand(2, 1, 64, -1)], dim=1)
    source = encode(tmp_path / "in.webm", clip, codec="libvpx-vp9", pixels="yuva420p")
    for suffix in (".mov", ".webm", ".gif"):
        assert difference(frames_of(copy(source, f"out{suffix}"))[:, 3], clip[:, 3]) < 0.01
    with pytest.raises(InputError, match="transparency"):
        copy(source, "out.mp4")


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("harm", ["cut off", "overwritten"])
def test_a_damaged_clip_names_its_end_and_leaves_nothing(suffix, harm, tmp_path):
    source = encode(tmp_path / f"in{suffix}", CLIP)
    data = source.read_bytes()
    good = 2 * len(data) // 3
    source.write_bytes(
        data[:good] + (b"" if harm == "cut off" else b"U" * 900 + data[good + 900 :])
    )
    with pytest.raises(InputError, match=r"ends at 0\.[4-9]\d s"):
        copy(source, "out.mp4")
    assert list(tmp_path.iterdir()) == [source]
    assert len(times_of(copy(source, "out.mp4", end=0.4))) == 10


def test_resuming_paints_no_key_again(tmp_path):
    def counted(frame, *_):
        if keys.append(frame.index) or keys == [0, 8, 16]:
            raise KeyboardInterrupt
        return invert(frame)

    source, keys, paint = encode(tmp_path / "in.mp4", CLIP), [], pipeline(counted, key_every=8)
    with pytest.raises(KeyboardInterrupt):
        paint_clip(paint, source, target := tmp_path / "out.mp4")
    assert not target.exists()
    paint_clip(paint, source, target, resume=True)
    assert keys == [0, 8, 16, 16, 24, 29]
    assert difference(frames_of(target), 1 - CLIP) < 0.03


def test_the_frames_in_a_users_folder_are_never_deleted(tmp_path):
    folder = copy(source := encode(tmp_path / "in.mp4", CLIP), "frames", end=0.1)
    (folder / "000001.png").write_bytes(b"retouched")
    with pytest.raises(InputError, match="exists already"):
        copy(source, "frames")
    assert (folder / "000001.png").read_bytes() == b"retouched"


def test_a_folders_clips_are_known_by_content_and_keep_their_transparency(tmp_path):
    (folder := tmp_path / "in").mkdir()
    cut_out = torch.cat([CLIP[:2], (torch.arange(96) < 48).expand(2, 1, 64, -1)], dim=1)
    encode(folder / "logo.mov", cut_out, codec="prores_ks", pixels="yuva444p10le")
    encode(folder / "camcorder.mts", CLIP[:2])
    to_pil(CLIP).save(folder / "still.gif")
    (folder / "notes.txt").write_text("A line of notes\n" * 500)
    paint_files(Pipeline([], Controls()), folder, out := tmp_path / "out", format="jpg")
    assert {path.name for path in out.glob("[!.]*")} == {"camcorder.mp4", "logo.mov", "still.jpg"}
    assert difference(frames_of(out / "logo.mov"), cut_out) < 0.02


def test_sound_that_the_format_cannot_hold_is_refused_before_any_painting(tmp_path):
    source, painted = encode(tmp_path / "in.mov", CLIP[:2], sound=("pcm_s24le", "4.0")), []
    paint = pipeline(lambda frame, *_: painted.append(frame.index) or invert(frame))
    with pytest.raises(InputError, match=r"out\.webm.*libopus"):
        paint_clip(paint, source, tmp_path / "out.webm")
    assert (painted, list(tmp_path.iterdir())) == ([], [source])
