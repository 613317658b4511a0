import pytest
import torch
from PIL import Image, ImageSequence
from support.comfyui import Failed, inputs_of, node, small_image_graph, workflow
from support.pictures import difference, flicker
from support.styles import style_left

import geodesic_style as gs
from geodesic_style.cli import main
from geodesic_style.evaluation.metrics import score
from geodesic_style.imaging.examples import EXAMPLES, FRAMES, SHIFT, example
from geodesic_style.imaging.files import from_pil, read_picture, write_picture
from geodesic_style.imaging.filters import blur


def examples(graph):
    return [example(graph[number]["inputs"]["name"]) for number in ("1", "2")]


def test_image_quick_as_shipped_is_what_the_command_gives(host, vgg, tmp_path):
    graph = workflow("image_quick")
    result, (source, painting) = host.picture(host.run(graph)["4"]), examples(graph)
    assert result.shape == source.shape
    assert style_left(vgg, result, source, painting) < 0.6
    files = [str(EXAMPLES[graph[number]["inputs"]["name"]]) for number in ("1", "2")]
    assert main(["image", *files, "-o", str(tmp_path / "out.png"), "--device", "cpu"]) == 0
    assert difference(read_picture(tmp_path / "out.png"), result) < 0.01
    assert {"StarterScin", "Vgg"} <= set(host.census()["loaded"])


@pytest.mark.parametrize("effort", [0.06, pytest.param(1, marks=pytest.mark.full)])
def test_image_refined(host, vgg, effort):
    graph, messages = workflow("image_refined"), []
    inputs_of(graph, "GeoStyleRefine")["effort"] = effort
    outputs = host.run(graph, messages.append)
    draft, refined = (style_left(vgg, host.picture(outputs[n]), *examples(graph)) for n in "64")
    assert refined < (0.8 if effort < 1 else 0.5) * draft
    assert sum(isinstance(message, bytes) for message in messages) >= 5  # live previews


def test_the_stylizer_refines_as_python_does(host):
    graph = small_image_graph()
    settings = {"strength": 0.5, "refine": True, "effort": 0.06}
    draft = host.picture(host.run(graph)["4"])
    inputs_of(graph, "GeoStyleSCINStylizer").update(settings)
    outputs = host.run(graph | {"photo": node("PreviewImage", images=["1", 0])})
    paint = gs.from_painting(
        example(graph["2"]["inputs"]["name"]),
        controls=gs.Controls(stroke_size=4),
        device="cpu",
        **settings,
    )
    ours, pythons = host.picture(outputs["4"]), paint(host.picture(outputs["photo"]))
    broad = [blur(x, 3) for x in (ours, pythons, draft)]  # a descent amplifies 8-bit rounding
    assert difference(*broad[:2]) < 0.5 * difference(*broad[::2])


def test_masked_regions(host):
    graph = workflow("masked_regions")
    result, (source, _) = host.picture(host.run(graph)["4"]), examples(graph)
    face = (..., slice(60, 180), slice(180, 270))
    assert torch.equal(result[face], source[face])
    upper, lower = result[..., :200, 320:], result[..., 260:, :]
    assert (upper[:, 2] - upper[:, 0]).mean() > (lower[:, 2] - lower[:, 0]).mean() + 0.05


def test_style_mix(host):
    graph = small_image_graph("style_mix")
    inputs_of(graph, "GeoStyleSWCCrop").update(across=2, per_step=2)
    inputs_of(graph, "GeoStyleGuidedSampler").update(steps=2, working_size=64)
    before = host.run(graph)
    graph["7"]["inputs"]["weight"] = 0
    after = host.run(graph)
    for saved in ("4", "13"):
        assert difference(host.picture(before[saved]), host.picture(after[saved])) > 0.01


@pytest.mark.parametrize("size", [(1400, 800), pytest.param((3840, 2160), marks=pytest.mark.full)])
def test_high_resolution(host, size):
    graph = workflow("high_resolution")
    inputs_of(graph, "ImageScale").update(width=size[0], height=size[1])
    graph["enlarged"] = node("PreviewImage", images=["5", 0])
    outputs = host.run(graph)
    result, source = host.picture(outputs["4"]), host.picture(outputs["enlarged"])
    assert result.shape == source.shape == (1, 3, size[1], size[0])
    assert difference(result, blur(result, 1)) > 1.5 * difference(source, blur(source, 1))


@pytest.mark.parametrize("stroke_size", [4, pytest.param(1, marks=pytest.mark.full)])
def test_video_frames(host, stroke_size):
    def frames(mode):
        graph = workflow("video_frames")
        inputs_of(graph, "GeoStyleControls").update(stroke_size=stroke_size, frames=mode)
        (file,) = host.run(graph)["4"]["images"]
        with Image.open(host.folder / "output" / file["subfolder"] / file["filename"]) as video:
            return torch.cat([from_pil(f.convert("RGB")) for f in ImageSequence.Iterator(video)])

    steady = frames("sequence")
    assert len(steady) == FRAMES
    assert flicker(steady, SHIFT) < 0.6 * flicker(frames("independent"), SHIFT)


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
    starter = host.picture(host.run(graph := small_image_graph())["4"])
    graph["model"] = node("GeoStyleLoadSCIN", name=name)
    inputs_of(graph, "GeoStyleSCINStylizer")["model"] = ["model", 0]
    assert 0 < difference(host.picture(host.run(graph)["4"]), starter) < 0.1


def test_refinement_stops_within_a_step_and_the_next_job_runs(host):
    steps, graph = [], small_image_graph("image_refined")

    def cancel_at_step_2(message):
        if isinstance(message, dict) and message["type"] == "progress":
            steps.append(message["data"]["value"])
            if steps[-1] == 2:
                host.post("/interrupt", {})

    inputs_of(graph, "GeoStyleControls")["stroke_size"] = 0.5  # steps slow enough to count
    inputs_of(graph, "GeoStyleSCINStylizer")["strength"] = 0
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
    outputs = host.run(graph)
    (shown,) = outputs["scores"]["scores"]
    assert list(shown) == ["PSNR", "SSIM", "CLIP-I", "CLIP-P", "CF", "GE", "LP"]
    (expected,) = score(host.picture(outputs["4"]), host.picture(outputs["photo"]))
    assert shown["SSIM"] == pytest.approx(expected["SSIM"], abs=0.01)
    assert host.picture(outputs["scores"]).std() > 0.03
