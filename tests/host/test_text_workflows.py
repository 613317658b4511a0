import pytest
import torch
from support.comfyui import (
    Failed,
    example_file,
    inputs_of,
    node,
    scale_example,
    small_text_graph,
    workflow,
)
from support.pictures import difference

from geodesic_style.imaging.files import read_picture
from geodesic_style.imaging.sizes import resize


def example(graph):
    return read_picture(example_file(graph))


def likeness(clip, picture, prompt):
    return float(clip.embed_pictures(resize(picture, (224, 224))) @ clip.embed_texts([prompt]).T)


@pytest.mark.parametrize("fast", [True, pytest.param(False, marks=pytest.mark.full)])
def test_text_quick(host, clip, fast):
    graph, messages = workflow("text_quick"), []
    inputs_of(graph, "GeoStyleText")["fast"] = fast
    result = host.picture(host.run(graph, messages.append)["3"])
    source, prompt = example(graph), inputs_of(graph, "GeoStyleText")["prompt"]
    assert result.shape == source.shape
    assert likeness(clip, result, prompt) > likeness(clip, source, prompt) + 0.08
    assert torch.corrcoef(torch.stack([p.mean(1).flatten() for p in (result, source)]))[0, 1] > 0.7
    assert sum(isinstance(message, bytes) for message in messages) >= (
        8 if fast else 16
    )  # live previews


def test_text_full(host, clip):
    graph = small_text_graph(steps=4, working_size=256) | {"14": workflow("text_full")["14"]}
    outputs = host.run(graph)
    result, source = host.picture(outputs["8"]), example(graph)
    prompt = inputs_of(graph, "GeoStyleFAGSLoss")["prompt"]
    assert result.shape == source.shape
    assert likeness(clip, result, prompt) > likeness(clip, source, prompt) + 0.03
    assert all(host.picture(outputs[plot]).std() > 0.03 for plot in ("11", "13", "14"))
    assert {"Clip", "Vgg", "BuiltinPrior"} <= set(host.census()["loaded"])


def test_text_paper(host):
    graph = small_text_graph("text_paper")
    result, source = host.picture(host.run(graph)["8"]), example(graph)
    assert result.shape == source.shape
    assert difference(result, source) > 0.01
    assert "ADMPrior" in host.census()["loaded"]


def test_strength_0_returns_the_input(host):
    graph = workflow("text_quick")
    inputs_of(graph, "GeoStyleText")["strength"] = 0
    assert torch.equal(host.picture(host.run(graph)["3"]), example(graph))


def test_two_prompts_give_two_pictures_also_after_the_models_were_moved(host):
    def pictures(moved):
        for prompt in ("Mosaic", "Cubism"):
            graph = small_text_graph(seed=2**64 - 1)
            inputs_of(graph, "GeoStyleFAGSLoss").update(prompt=prompt, palette=0)
            if moved:
                graph["move"] = node("ProbeMove", guidance=["6", 0])
                inputs_of(graph, "GeoStyleGuidedSampler")["guidance"] = ["move", 0]
            yield host.picture(host.run(graph)["8"])

    before, after = list(pictures(moved=False)), list(pictures(moved=True))
    assert difference(*before) > 0.005
    assert all(map(torch.equal, before, after))


@pytest.mark.parametrize(("channels", "expected"), [(1, 3), (4, 4)])
def test_half_precision_images_with_other_channel_counts(host, channels, expected):
    graph = small_text_graph()
    scale_example(graph, 33, 51)
    graph["half"] = node("ProbeHalf", image=["1", 0], channels=channels)
    inputs_of(graph, "GeoStyleGuidedSampler")["image"] = ["half", 0]
    assert host.picture(host.run(graph)["8"]).shape == (1, expected, 51, 33)


def test_cancel_then_free_then_queue_again(host):
    steps = []

    def cancel_from_step_2(message):
        """On a GPU, steps come faster than ComfyUI reports them."""
        if isinstance(message, dict) and message["type"] == "progress":
            steps.append(message["data"]["value"])
            if len(steps) == 2:
                host.post("/interrupt", {})

    with pytest.raises(Failed, match="execution_interrupted"):
        host.run(small_text_graph(steps=50), cancel_from_step_2)
    assert len(steps) <= 3
    host.free()
    freed = host.census()
    assert freed["loaded"] == []
    assert "Objective" not in freed["alive"]
    for name in ("cat", "coffee"):
        inputs_of(graph := small_text_graph(), "GeoStyleLoadPicture")["image"] = (
            f"geodesic-{name}.jpg"
        )
        assert difference(host.picture(host.run(graph)["8"]), example(graph)) > 0.01
        assert host.census()["alive"]["Clip"] == freed["alive"]["Clip"]  # not loaded again


@pytest.mark.parametrize(
    ("class_type", "change", "cause"),
    [
        ("GeoStyleLoadPrior", {"name": "absent.pt"}, "geodesic_style.absent.pt does not.*openai"),
        ("GeoStyleLoadPrior", {"name": "../vae/kl.safetensors"}, "not a name inside"),
        ("GeoStyleLoadVGG", {"name": "256x256_diffusion_uncond.pt"}, "is not VGG"),
    ],
)
def test_bad_input_gets_a_message_that_names_its_cause(host, class_type, change, cause):
    inputs_of(graph := small_text_graph(), class_type).update(change)
    with pytest.raises(Failed, match=cause):
        host.run(graph)
