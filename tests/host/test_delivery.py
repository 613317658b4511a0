"""Files, clips, fits and learned looks through the queue alone, without the extension."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from PIL import Image
from support.clips import encode, frames_of, sound_of, times_of
from support.comfyui import Failed, inputs_of, node, small_image_graph, workflow
from support.pictures import cartoon, difference, flat, left_half, moved, painting, pan, photo

import geodesic_style as gs
from geodesic_style.imaging.files.reading import read_stored
from geodesic_style.imaging.files.stored import Stored, pyvips
from geodesic_style.imaging.files.tags import Credit
from geodesic_style.imaging.files.writing import write_stored

PHOTO, FRAMES = photo(96, 128), pan(photo(96, 142), 8, 2)


def file_of(host, output):
    (file,) = output.get("files") or output["images"]
    return host.folder / file["type"] / file["subfolder"] / file["filename"]


def given(host, name, picture):
    gs.write_picture(picture, host.folder / "input" / name)
    return node("GeoStyleLoadPicture", image=name)


@pytest.mark.parametrize(("suffix", "kind"), [(".tif", "TIFF"), (".png", "PNG")])
def test_a_result_is_the_file_that_the_command_gives(host, suffix, kind, tmp_path):
    deep = (PHOTO[0].movedim(0, 2).numpy() * 65535).astype(np.uint16)
    p3, credit = pyvips.Image.profile_load("p3"), Credit("A. Artist", "© 2026")
    with (source := host.folder / f"input/wide{suffix}").open("w+b") as file:
        write_stored(Stored(deep, deep[..., :1] | 1, p3, (300, 300), credit), file, kind)
    graph = workflow("grade") | {"1": node("GeoStyleLoadPicture", image=source.name)}
    saved = file_of(host, host.run(graph, extra_pnginfo={"workflow": {"nodes": []}})["4"])
    gs.paint_files(gs.from_palette(painting("terrace")), source, tmp_path / f"out{suffix}")
    ours, theirs = map(read_stored, (saved, tmp_path / f"out{suffix}"))
    assert saved.suffix == suffix and ours[2:] == theirs[2:] and ours.credit == credit
    assert np.array_equal(ours.alpha, theirs.alpha)
    assert np.abs(ours.colours.astype(int) - theirs.colours).max() < 16
    if kind == "PNG":
        texts = Image.open(saved).text
        assert json.loads(texts["workflow"]) == {"nodes": []} and "4" in json.loads(texts["prompt"])


def test_no_name_leads_a_file_or_a_view_out_of_comfyuis_folders(host):
    graph = workflow("grade")
    graph["4"]["inputs"]["filename_prefix"] = "../out"
    with pytest.raises(Failed, match="outside the output folder"):
        host.run(graph)
    gs.write_picture(PHOTO, host.folder / "private.tif")
    url = f"http://{host.address}/geodesic_style/viewable"
    assert host.http.post(url, data="../private.tif").text == "../private.tif"
    assert not [*host.folder.glob("**/private.tif.png"), *host.folder.glob("out_*")]


def test_a_look_and_a_lut_that_were_moved_away_are_written_again(host):
    graph = workflow("grade") | {"save": node("GeoStyleSaveLook", look=["3", 1], name="again")}
    graph["3"]["inputs"]["save_lut"] = "again"
    for _ in range(2):
        outputs = host.run(graph)
        for number in ("3", "save"):
            file_of(host, outputs[number]).unlink()


def clip_graph(host, name, **inputs):
    gs.save_look(gs.from_palette(painting()), host.folder / "output/looks/clips.look")
    usual = {"video": ["1", 0], "name": "clips.look", "filename_prefix": "v", "format": "auto"}
    return {"1": node("LoadVideo", file=name), "4": node("GeoStyleVideo", **usual | inputs)}


def test_a_clip_keeps_its_times_its_sound_and_its_pixels_shape(host):
    times, aspect = [0, 40, 50, 200, 210, 400, 440, 480], Fraction(4, 3)
    source, odd = host.folder / "input/uneven.mp4", FRAMES[..., :95, :127]
    options = {"sound": ("aac", "stereo"), "pixels": "yuv444p", "sample_aspect_ratio": aspect}
    encode(source, odd, times, **options)
    saved = file_of(host, host.run(clip_graph(host, source.name))["4"])
    assert times_of(saved) == times and sound_of(saved) == sound_of(source)
    with av.open(str(saved)) as file:
        assert file.streams.video[0].sample_aspect_ratio == aspect
    assert difference(frames_of(saved)[..., :95, :127], odd) > 0.03
    encode(host.folder / "input/hlg.mp4", FRAMES, color_trc=18)
    with pytest.raises(Failed, match="is HDR"):
        host.run(clip_graph(host, "hlg.mp4"))


def test_a_trimmed_clip_counts_its_frames_masks_and_keys_from_the_trim(host):
    encode(host.folder / "input/pan.mp4", FRAMES)
    graph = clip_graph(
        host, "pan.mp4", video=["trim", 0], controls=["masks", 0], keyframe=["key", 0]
    )
    half = left_half(96, 128).expand(1, 3, -1, -1)
    graph |= {
        "trim": node(
            "Video Slice", video=["1", 0], start_time=0.12, duration=0.16, strict_duration=False
        ),
        "frame": node("GeoStyleVideoFrame", video=["trim", 0], number=1),
        "key": given(
            host,
            "000001 retouched.png",
            torch.cat(
                [flat([1, 0, 1], 96, 128), 1.0 * (torch.arange(128) < 20).expand(1, 1, 96, -1)], 1
            ),
        ),
        "half": given(host, "half.png", half),
        "batch": node("RepeatImageBatch", image=["half", 0], amount=4),
        "mask": node("ImageToMask", image=["batch", 0], channel="red"),
        "masks": node(
            "GeoStyleControls",
            keep_colours=0,
            stroke_size=1,
            frames="independent",
            mask=["mask", 0],
        ),
    }
    outputs = host.run(graph)
    frames = frames_of(file_of(host, outputs["4"]))
    assert file_of(host, outputs["frame"]).name == "000001.png"
    assert difference(host.picture(outputs["frame"]), FRAMES[4]) < 0.02
    assert difference(frames[..., 70:], FRAMES[3:7, ..., 70:]) < 0.025
    assert difference(frames[1, ..., :16], flat([1, 0, 1], 96, 16)) < 0.02


def test_a_clip_that_was_made_of_frames_is_painted_with_a_wired_look(host):
    graph = workflow("video_file") | {"frames": given(host, "still.png", PHOTO)}
    graph["batch"] = node("RepeatImageBatch", image=["frames", 0], amount=3)
    graph["1"] = node("CreateVideo", images=["batch", 0], fps=10)
    graph["broad"] = node("GeoStyleControls", keep_colours=0, stroke_size=4, frames="independent")
    inputs_of(graph, "GeoStyleSCINStylizer")["controls"] = ["broad", 0]
    saved = file_of(host, host.run(graph)["4"])
    assert times_of(saved) == [0, 100, 200] and difference(frames_of(saved), PHOTO) > 0.05


def test_fit_edit_lines_the_edit_up_and_maps_its_doubt(host):
    edit = moved(cartoon(PHOTO), (1.06, 1.08), (0.03, -0.04), size=(110, 148))
    graph = workflow("fit_edit") | {
        "1": given(host, "a.png", PHOTO),
        "2": given(host, "b.png", edit),
    }
    graph["doubt"] = node("MaskPreview", mask=["3", 1])
    outputs = host.run(graph)
    assert difference(host.picture(outputs["4"]), cartoon(PHOTO)) < 0.04
    assert host.picture(outputs["doubt"]).shape == PHOTO.shape
    assert host.picture(outputs["doubt"]).mean() < 0.2
    graph["2"] = given(host, "c.png", photo(96, 128, "cat"))
    with pytest.raises(Failed, match="does not show the photo"):
        host.run(graph)


def test_learn_look_saves_the_look_that_it_applies(host):
    other = photo(96, 128, "coffee")
    pictures = {"5": PHOTO, "2": 1 - PHOTO, "1": other}
    graph = workflow("learn_look") | {
        x: given(host, f"pair {x}.png", y) for x, y in pictures.items()
    }
    inputs_of(graph, "GeoStyleLearn")["effort"] = 0.3
    outputs = host.run(graph)
    result = host.picture(outputs["4"])
    assert difference(result, 1 - other) < 0.3 * difference(other, 1 - other)
    assert difference(gs.from_look(file_of(host, outputs["7"]))(other), result) < 0.01


def test_a_repair_keeps_the_approved_result_elsewhere(host):
    graph = small_image_graph(mask=["mask", 0], onto=["approved", 0])
    graph["approved"] = given(host, "approved.png", approved := cartoon(PHOTO))
    graph["half"] = given(host, "half.png", left_half(96, 128).expand(1, 3, -1, -1))
    graph["mask"] = node("ImageToMask", image=["half", 0], channel="red")
    change = (host.picture(host.run(graph)["4"]) - approved).abs()
    assert change[..., 64:].max() < 2 / 255 and change[..., :56].mean() > 0.03
