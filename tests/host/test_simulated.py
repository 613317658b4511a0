"""What a CPU server never meets by itself. probe/simulations.py sets each case up."""

import pytest
from support.comfyui import Failed, small_image_graph


@pytest.mark.parametrize(("state", "after_sampler"), [("NORMAL_VRAM", True), ("NO_VRAM", False)])
def test_a_network_is_loaded_and_unloaded_whole(host, state, after_sampler):
    assert host.simulate("loading", state=state, after_sampler=after_sampler) == [1000, 0]


@pytest.mark.parametrize("working", [[2800], [2800, 300], [300, 2800]], ids=str)
def test_on_a_tight_card_only_the_diffusion_model_gives_way(host, working):
    held = host.simulate("sampling_on_a_tight_card", working_megabytes=working)
    assert held["ours"] == 600 + 200 * len(working)
    assert 2000 < held["model"] <= 8000 - held["ours"] - 1200 - 2800


@pytest.mark.parametrize("flow", [False, True])
@pytest.mark.parametrize("sampler", ["euler", "dpmpp_2m"])
def test_cfg_pp_samplers_are_steered_as_hard_as_their_plain_twins(host, sampler, flow):
    plain, twin = (
        host.simulate("steering", sampler=name, steps=20, flow=flow, start=0.1, end=0.9)["moved"]
        for name in (sampler, f"{sampler}_cfg_pp")
    )
    assert twin == pytest.approx(plain, rel=0.02)
    assert plain > 0.1


@pytest.mark.parametrize("flow", [False, True])
@pytest.mark.parametrize(
    ("steps", "scheduler", "start", "end"),
    [
        (1, "normal", 0.1, 0.9),
        (1, "normal", 0.1, 1),
        (2, "normal", 0.1, 0.9),
        (2, "karras", 0.1, 0.9),
        (4, "simple", 0.3, 0.31),
        (4, "simple", 0.4, 0.6),
    ],
)
def test_the_shortest_run_or_span_has_one_steered_step(host, steps, scheduler, start, end, flow):
    span = {"steps": steps, "scheduler": scheduler, "start": start, "end": end}
    assert host.simulate("steering", sampler="euler", flow=flow, **span)["pushes"] == 1


@pytest.mark.parametrize("kind", ["taef2", "taehv"])
def test_the_private_decoder_draws_what_the_vae_does(host, kind):
    result = host.simulate("decoding", kind=kind)
    assert result["error"] < 1e-4 < result["gradient"]
    assert not result["handles"]


def test_pictures_are_on_the_device_that_their_reader_expects(host):
    assert host.simulate("devices") == {"decoded": "meta", "image": "meta"}


@pytest.mark.parametrize("forced", [False, True])
def test_comfyui_decides_a_gpus_precision(host, forced):
    assert host.simulate("bfloat16", force_fp32=forced) != forced


@pytest.mark.parametrize(("role", "name"), [("vgg", "VGG-19"), ("clip", "ViT-B-16")])
def test_a_download_shows_progress_and_can_be_cancelled(host, role, name):
    messages = []
    with pytest.raises(Failed, match="execution_interrupted"):
        host.simulate("download", messages.append, role=role, model=name)
    reports = [each["data"] for each in messages if each["type"] == "progress"]
    assert [(each["value"], each["max"]) for each in reports] == [(1, 3)]


def test_the_models_folder_is_made_at_start(host, tmp_path):
    host.simulate("models_folder", parent=str(tmp_path))
    assert (tmp_path / "geodesic_style").is_dir()


def test_no_preview_is_sent_when_previews_are_off(host):
    for method, stroke_size in (("none", 3.9), ("auto", 3.8)):  # two graphs that no cache holds
        messages, graph = [], small_image_graph(stroke_size=stroke_size)
        host.run(graph, messages.append, preview_method=method)
        assert any(isinstance(each, dict) and each["type"] == "progress" for each in messages)
        assert any(isinstance(each, bytes) for each in messages) == (method == "auto")


def test_the_mask_of_faces_goes_where_comfyui_keeps_intermediate_results(host):
    assert host.simulate("mask_of_faces") == "meta"
