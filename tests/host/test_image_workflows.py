import json
from itertools import combinations

import av
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageSequence
from support import RELEASED, RELEASES
from support.clips import frames_of, times_of
from support.comfyui import Failed, example_file, inputs_of, node, small_image_graph, workflow
from support.pictures import difference, flicker, photo
from support.styles import style_left

import geodesic_style as gs
from geodesic_style.cli import main
from geodesic_style.evaluation.metrics import score
from geodesic_style.imaging.examples import EXAMPLES, FOLDER, FRAMES, SHIFT, example
from geodesic_style.imaging.files import from_pil, read_picture, write_picture
from geodesic_style.imaging.filters import blur

FACE = (..., slice(90, 150), slice(200, 250))  # the astronaut's


def examples(graph):
    return [read_picture(example_file(graph, number)) for number in ("1", "2")]


def test_image_quick_as_shipped_is_what_the_command_gives(host, vgg, tmp_path):
    graph = workflow("image_quick")
    result, (source, painting) = host.picture(host.run(graph)["4"]), examples(graph)
    assert result.shape == source.shape
    assert style_left(vgg, result, source, painting) < 0.6
    files = [str(example_file(graph, number)) for number in ("1", "2")]
    assert main(["image", *files, "-o", str(tmp_path / "out.png")]) == 0
    assert difference(read_picture(tmp_path / "out.png"), result) < 0.01
    assert {"StudioScin", "Vgg"} <= set(host.census()["loaded"])


@pytest.mark.parametrize("effort", [0.06, pytest.param(1, marks=pytest.mark.full)])
def test_image_refined(host, vgg, effort):
    graph, messages = workflow("image_refined"), []
    inputs_of(graph, "GeoStyleSCINStylizer")["effort"] = effort
    graph["draft"] = node("GeoStyleSCINStylizer", **graph["3"]["inputs"] | {"refine": False})
    outputs = host.run(graph | {"6": node("PreviewImage", images=["draft", 0])}, messages.append)
    draft, refined = (style_left(vgg, host.picture(outputs[n]), *examples(graph)) for n in "64")
    assert refined < (0.8 if effort < 1 else 0.5) * draft
    assert sum(isinstance(message, bytes) for message in messages) >= 5  # live previews


@pytest.mark.parametrize("stroke_size", [4, pytest.param(1, marks=pytest.mark.full)])
def test_portrait_paints_the_face_and_shows_where_it_is(host, stroke_size):
    graph = workflow("portrait")
    inputs_of(graph, "GeoStyleControls")["stroke_size"] = stroke_size
    inputs_of(graph, "GeoStyleSCINStylizer")["effort"] = 1 if stroke_size == 1 else 0.1
    outputs, (source, _) = host.run(graph), examples(graph)
    result, found = host.picture(outputs["4"]), host.picture(outputs["6"])
    assert difference(result[FACE], source[FACE]) > 0.03
    assert (
        torch.corrcoef(torch.stack([x[FACE].mean(1).flatten() for x in (result, source)]))[0, 1]
        > 0.8
    )
    assert difference(found[FACE], source[FACE]) < 0.02
    assert found[..., 300:, :].max() < 0.3


def test_the_stylizer_refines_as_python_does(host):
    """Both read one file, since a descent would amplify any rounding of the photo."""
    graph, file = small_image_graph(), host.folder / "input/small.png"
    write_picture(photo(96, 128, "cat"), file)
    graph["1"] = node("GeoStyleLoadPicture", image=file.name)
    settings = {"strength": 0.5, "refine": True, "effort": 0.06}
    draft = host.picture(host.run(graph)["4"])
    inputs_of(graph, "GeoStyleSCINStylizer").update(settings)
    result, controls = host.picture(host.run(graph)["4"]), gs.Controls(stroke_size=4)
    paint = gs.from_painting(example_file(graph, "2"), controls=controls, **settings)
    assert difference(result, paint(read_picture(file))) < 0.02 < difference(result, draft)


def test_masked_regions(host):
    result = host.picture(host.run(workflow("masked_regions"))["4"])
    cup = gs.read_mask(FOLDER / "coffee-mask.png")[:, 0]
    blueness = result[:, 2] - result[:, 0]
    assert blueness[cup == 1].mean() > blueness[cup == 0].mean() + 0.05


def test_style_mix(host):
    graph = small_image_graph("style_mix")
    inputs_of(graph, "GeoStyleSWCCrop").update(across=2, per_step=2)
    inputs_of(graph, "GeoStyleGuidedSampler").update(steps=2, working_size=64)
    before = host.run(graph)
    graph["7"]["inputs"]["weight"] = 0
    after = host.run(graph)
    for saved in ("4", "13"):
        assert difference(host.picture(before[saved]), host.picture(after[saved])) > 0.01


@pytest.mark.parametrize("width", [1290, pytest.param(3840, marks=pytest.mark.full)])
def test_high_resolution(host, width):
    graph = workflow("high_resolution")
    inputs_of(graph, "ImageScaleToMaxDimension")["largest_size"] = width
    graph["enlarged"] = node("PreviewImage", images=["5", 0])
    outputs = host.run(graph)
    result, source = host.picture(outputs["4"]), host.picture(outputs["enlarged"])
    assert result.shape == source.shape == (1, 3, width * 2 // 3, width)
    assert difference(result, blur(result, 1)) > 1.5 * difference(source, blur(source, 1))


@pytest.mark.parametrize("stroke_size", [4, pytest.param(1, marks=pytest.mark.full)])
def test_a_clip_as_frames_keeps_the_frames_their_rate_and_the_sound(host, stroke_size):
    graph = json.loads((RELEASES / "0.2.0/workflows/video_file.json").read_text())
    inputs_of(graph, "GeoStyleControls")["stroke_size"] = stroke_size
    (file,) = host.run(graph)["4"]["images"]
    clips = (
        host.folder / "output" / file["subfolder"] / file["filename"],
        FOLDER / "rocket-clip.mp4",
    )
    assert times_of(clips[0]) == times_of(clips[1])
    assert min(map(difference, *map(frames_of, clips))) > 0.05
    with av.open(str(clips[0])) as ours, av.open(str(clips[1])) as theirs:
        sounds = [
            np.hstack([x.to_ndarray() for x in each.decode(audio=0)]) for each in (ours, theirs)
        ]
    assert np.corrcoef([sound[0, :44_100] for sound in sounds])[0, 1] > 0.95


def test_a_sequence_is_steady_and_holds_a_painted_key(host):
    def frames(**controls):
        graph = json.loads((RELEASED / "workflows/video_frames.json").read_text())
        halved = node("ImageScaleBy", image=["clip", 0], upscale_method="area", scale_by=0.5)
        graph["clip"], graph["1"] = graph["1"], halved
        graph["frame"] = node("ImageFromBatch", image=["1", 0], batch_index=5, length=1)
        graph["key"] = node("ImageInvert", image=["frame", 0])
        inputs_of(graph, "GeoStyleControls").update(stroke_size=4, **controls)
        (file,) = host.run(graph)["4"]["images"]
        with Image.open(host.folder / "output" / file["subfolder"] / file["filename"]) as video:
            return torch.cat([from_pil(f.convert("RGB")) for f in ImageSequence.Iterator(video)])

    steady = frames()
    assert len(steady) == FRAMES
    assert flicker(steady, SHIFT // 2) < 0.6 * flicker(frames(frames="independent"), SHIFT // 2)
    keyed = frames(keyframes=["key", 0], key_numbers="5")
    inverted = 1 - F.interpolate(example("rocket-pan"), keyed.shape[2:], mode="area")
    assert difference(keyed[5], inverted[5]) < 1 / 255
    assert difference(keyed[7], inverted[7]) < 0.3 * difference(steady[7], inverted[7])


@pytest.mark.parametrize("columns", [2, pytest.param(3, marks=pytest.mark.full)])
def test_audition_tries_each_painting_at_each_strength(host, columns):
    graph = {x: y for x, y in workflow("audition").items() if x not in ("4", "11")}
    if columns == 2:
        inputs_of(graph, "GeoStyleAudition")["vary"] = "strength=0,1"
    rows = [
        row.chunk(columns, dim=3) for row in host.picture(host.run(graph)["10"]).chunk(3, dim=2)
    ]
    assert all(difference(row[0], row[-1]) > 0.03 for row in rows)
    assert all(difference(one[-1], other[-1]) > 0.03 for one, other in combinations(rows, 2))


def test_saved_look_writes_the_look_that_it_applies(host):
    graph = small_image_graph("saved_look")
    outputs = host.run(graph | {"photo": node("PreviewImage", images=["1", 0])})
    (file,) = outputs["7"]["files"]
    later = {number: graph[number] for number in ("example", "1", "4")}
    later["3"] = node("GeoStyleApplyLook", image=["1", 0], name=file["filename"])
    result = host.picture(outputs["4"])
    assert torch.equal(host.picture(host.run(later)["4"]), result)
    assert difference(result, host.picture(outputs["photo"])) > 0.05


def test_load_images_empty_mask_is_no_mask(host):
    write_picture(example("cat"), host.folder / "input/cat.png")
    graph = small_image_graph(mask=["load", 1]) | {"load": node("LoadImage", image="cat.png")}
    masked = host.picture(host.run(graph)["4"])
    assert torch.equal(masked, host.picture(host.run(small_image_graph())["4"]))


def test_a_model_trained_into_the_models_folder_appears_in_the_loader(host):
    folder = str(EXAMPLES["cat"].parent)
    command = ["train", "scin", "--content", folder, "--style", folder, "--from=starter"]
    command += ["--steps=1", "--crop=64", "--weight=adversarial=0", "--weight=contrastive=0"]
    assert main([*command, "-o", str(host.folder / "models/geodesic_style/my art")]) == 0
    schema = host.get("/object_info/GeoStyleLoadSCIN").json()["GeoStyleLoadSCIN"]
    (name,) = (
        each for each in schema["input"]["required"]["name"][1]["options"] if "my art" in each
    )
    graph = small_image_graph() | {"model": node("GeoStyleLoadSCIN", name="starter")}
    inputs_of(graph, "GeoStyleSCINStylizer")["model"] = ["model", 0]
    starter = host.picture(host.run(graph)["4"])
    graph["model"] = node("GeoStyleLoadSCIN", name=name)
    assert 0 < difference(host.picture(host.run(graph)["4"]), starter) < 0.1


def test_refinement_stops_within_a_step_and_the_next_job_runs(host):
    steps, graph = [], small_image_graph()

    def cancel_at_step_2(message):
        if isinstance(message, dict) and message["type"] == "progress":
            steps.append(message["data"]["value"])
            if steps[-1] == 2:
                host.post("/interrupt", {})

    inputs_of(graph, "GeoStyleControls")["stroke_size"] = 0.5  # steps slow enough to count
    graph["draft"] = node("ImageInvert", image=["1", 0])
    wires = {"draft": ["draft", 0], "original": ["1", 0], "controls": ["controls", 0]}
    graph["3"] = node("GeoStyleRefine", style=["2", 0], effort=1, content=1, **wires)
    with pytest.raises(Failed, match="execution_interrupted"):
        host.run(graph, cancel_at_step_2)
    assert max(steps) <= 3
    host.free()
    assert host.census()["loaded"] == []
    assert host.picture(host.run(small_image_graph())["4"]).shape == (1, 3, 96, 128)


def test_counts_that_do_not_match_get_a_message(host):
    graph = small_image_graph()
    for number, count in (("1", 3), ("2", 2)):
        graph[f"one {number}"] = graph[number]
        graph[number] = node("RepeatImageBatch", image=[f"one {number}", 0], amount=count)
    with pytest.raises(Failed, match="3 pictures and 2 styles"):
        host.run(graph)


def test_the_metrics_node_gives_what_the_library_does(host):
    graph = small_image_graph() | {"photo": node("PreviewImage", images=["1", 0])}
    graph["scores"] = node(
        "GeoStyleMetrics", result=["3", 0], original=["1", 0], prompt="Van Gogh", style=["2", 0]
    )
    host.run(small_image_graph())  # so that only the scoring is left to do
    outputs = host.run(graph, (messages := []).append)
    assert not any(isinstance(message, bytes) for message in messages)  # none covers the scores
    (shown,) = outputs["scores"]["scores"]
    assert list(shown) == ["PSNR", "SSIM", "CLIP-I", "CLIP-P", "CF", "GE", "LP"]
    (expected,) = score(host.picture(outputs["4"]), host.picture(outputs["photo"]))
    assert shown["SSIM"] == pytest.approx(expected["SSIM"], abs=0.01)
    assert host.picture(outputs["scores"]).std() > 0.03
