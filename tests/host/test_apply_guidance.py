"""Steering tiny checkpoints with random weights. This shows the mechanics, not picture quality."""

import time

import pytest
import torch
from support.comfyui import Failed, inputs_of, node, scale_example, workflow
from support.pictures import difference

from geodesic_style.backbones.clip import SIDE
from geodesic_style.fagstyle.geometry import distance
from geodesic_style.fagstyle.windows import Windows, cut

PROMPT = "a red brick mosaic"
CHECKPOINT = inputs_of(workflow("checkpoint_guided"), "CheckpointLoaderSimple")["ckpt_name"]


def text_to_image(kind="sd", sampler="euler", side=96, steps=4, **patch):
    """Style guidance alone. Without `patch`, the sampler gets the unpatched model."""
    size = {"width": side, "height": side, "batch_size": 1}
    if kind == "flow":
        model, vae = ["loader", 0], ["vae", 0]
        graph = {
            "loader": node("UNETLoader", unet_name="flow.safetensors", weight_dtype="default"),
            "vae": node("VAELoader", vae_name="flow.safetensors"),
            "latent": node("EmptyHunyuanLatentVideo", length=1, **size),
        }
    else:
        # Read as v, a nearly silent network is a sound denoiser of Gaussian latents.
        model, vae = ["v", 0], ["vae", 0] if kind == "kl" else ["loader", 2]
        graph = {
            "loader": node("CheckpointLoaderSimple", ckpt_name=CHECKPOINT),
            "v": node(
                "ModelSamplingDiscrete", model=["loader", 0], sampling="v_prediction", zsnr=False
            ),
            "vae": node("VAELoader", vae_name="kl.safetensors"),
            "latent": node("EmptyLatentImage", **size),
        }
    weights = {"match": 1, "direction": 1, "palette": 1}
    settings = {"strength": 1, "start": 0, "end": 1, **patch}
    return graph | {
        "text": node("ProbeConditioning", width=4096 if kind == "flow" else 768),
        "windows": node("GeoStyleSWCCrop", across=1, per_step=1, placement="sliding"),
        "style": node(
            "GeoStyleFAGSLoss",
            windows=["windows", 0],
            prompt=PROMPT,
            source_prompt="Photo",
            **weights,
        ),
        "patch": node(
            "GeoStyleApplyGuidance", model=model, vae=vae, guidance=["style", 0], **settings
        ),
        "sampler": node(
            "KSampler",
            model=["patch", 0] if patch else model,
            positive=["text", 0],
            negative=["text", 0],
            latent_image=["latent", 0],
            **{"seed": 0, "steps": steps, "cfg": 1, "denoise": 1},
            **{"sampler_name": sampler, "scheduler": "simple"},
        ),
        "decode": node("VAEDecode", samples=["sampler", 0], vae=vae),
        "picture": node("PreviewImage", images=["decode", 0]),
        "digest": node("ProbeLatent", latent=["sampler", 0]),
    }


def style_loss(host, clip, graph):
    picture = host.picture(host.run(graph)["picture"])
    views = cut(picture, Windows(across=1).grid(picture.shape[-2:]), SIDE)
    return float(distance(clip.embed_pictures(views), clip.embed_texts([PROMPT])).square().mean())


def digest(host, graph):
    return host.run(graph)["digest"]["digest"]


@pytest.mark.parametrize(
    ("kind", "sampler", "steps", "strength"),
    [
        ("sd", "euler", 9, 3),
        ("flow", "heun", 3, 2),
        pytest.param("flow", "euler", 5, 2, marks=pytest.mark.full),
        pytest.param("sd", "heun", 6, 3, marks=pytest.mark.full),
    ],
)
def test_the_style_loss_falls_on_a_first_and_a_second_queueing(
    host, clip, kind, sampler, steps, strength
):
    """The control is steered as hard, but towards another prompt."""
    plain = text_to_image(kind, sampler, steps=steps)
    guided, control = (text_to_image(kind, sampler, steps=steps, strength=strength) for _ in "12")
    control["style"]["inputs"]["prompt"] = "a blue watercolor of clouds"

    def losses(graph):
        for seed in (0, 1):  # only the sampler runs again, on the same patched model
            graph["sampler"]["inputs"]["seed"] = seed
            yield style_loss(host, clip, graph)

    runs = [list(losses(graph)) for graph in (guided, plain, control)]
    for loss, *others in zip(*runs, strict=True):
        assert loss < min(others)


def test_a_full_vae_and_moved_networks(host, clip):
    guided = text_to_image("kl", side=64, strength=2)
    guided["move"] = node("ProbeMove", guidance=["style", 0])
    guided["patch"]["inputs"]["guidance"] = ["move", 0]
    assert style_loss(host, clip, guided) < style_loss(host, clip, text_to_image("kl", side=64))


@pytest.mark.parametrize("kind", ["sd", "flow"])
def test_strength_0_is_bit_identical_and_steps_outside_the_span_are_left(host, kind):
    plain = digest(host, text_to_image(kind))
    assert digest(host, text_to_image(kind, strength=0)) == plain
    late = text_to_image(kind), text_to_image(kind, start=0, end=0.1)
    for graph in late:
        graph["sampler"]["inputs"]["denoise"] = 0.3
    assert digest(host, late[0]) == digest(host, late[1])
    assert "no step between start and end" in (host.folder / "server.log").read_text()


def test_a_single_step_is_steered_at_the_default_span(host):
    guided = text_to_image(steps=1, start=0.1, end=0.9)
    assert digest(host, guided) != digest(host, text_to_image(steps=1))


def test_the_seed_and_the_controls_reach_the_steering(host):
    unset, zero, one = (
        text_to_image(steps=1, strength=1, **p) for p in ({}, {"seed": 0}, {"seed": 1})
    )
    assert digest(host, unset) == digest(host, zero) != digest(host, one)
    masked = text_to_image(steps=1, controls=["controls", 0])
    settings = {"keep_colours": 0, "stroke_size": 1, "frames": "independent"}
    masked["controls"] = node("GeoStyleControls", mask=["black", 0], **settings)
    masked["black"] = node("SolidMask", value=0, width=96, height=96)
    assert digest(host, masked) == digest(host, text_to_image(steps=1))


def test_the_seed_stays_fixed_unless_the_user_says_otherwise(host):
    (schema,) = host.get("/object_info/GeoStyleApplyGuidance").json().values()
    assert schema["input"]["optional"]["seed"][1]["control_after_generate"] == "fixed"


def test_it_chains_with_lora_controlnet_and_other_patches(host):
    def graph(lora=1, control=1, strength=1, other=True):
        graph = text_to_image(steps=1, strength=strength)
        graph["patch"]["inputs"]["model"] = ["lora", 0]
        graph["sampler"]["inputs"] |= {"positive": ["control", 0], "negative": ["control", 1]}
        graph["sampler"]["inputs"]["model"] = ["other" if other else "patch", 0]
        return graph | {
            "lora": node(
                "LoraLoaderModelOnly",
                model=["v", 0],
                lora_name="lora.safetensors",
                strength_model=lora,
            ),
            "other": node(
                "GeoStyleApplyGuidance", **graph["patch"]["inputs"] | {"model": ["patch", 0]}
            ),
            "net": node("ControlNetLoader", control_net_name="control.safetensors"),
            "hint": node("GeoStyleExample", name="cat"),
            "control": node(
                "ControlNetApplyAdvanced",
                **{"positive": ["text", 0], "negative": ["text", 0], "control_net": ["net", 0]},
                **{"image": ["hint", 0], "strength": control, "start_percent": 0, "end_percent": 1},
            ),
        }

    graphs = graph(), graph(lora=0), graph(control=0), graph(strength=0), graph(other=False)
    assert len({digest(host, each)[0] for each in graphs}) == len(graphs)


def test_inputs_are_untouched_and_the_patchs_memory_goes(host):
    def state(graph):
        given = graph["patch"]["inputs"]
        graph["state"] = node(
            "ProbeInputs", model=given["model"], vae=given["vae"], after=["sampler", 0]
        )
        return host.run(graph)["state"]["state"]

    host.run(text_to_image(steps=1))  # on a GPU, ComfyUI casts the VAE when it first decodes
    before, graph = state(text_to_image(steps=1)), text_to_image(steps=1, strength=1.5)
    assert state(graph) == before
    graph["census"] = node("ProbeCensus", nonce=time.time_ns() % 2**31)  # keeps the graph cached
    during = host.run(graph)["census"]["census"][0]
    assert "Decoder" in during["loaded"]
    assert "Objective" not in during["alive"]
    host.free()
    after = host.census()
    assert after["loaded"] == []
    assert "Decoder" not in after["alive"]


def test_checkpoint_guided(host):
    def picture(strength):
        graph = workflow("checkpoint_guided")
        scale_example(graph, 96, 64)
        inputs_of(graph, "GeoStyleSWCCrop").update(across=2, per_step=2)
        inputs_of(graph, "KSampler").update(steps=2)
        inputs_of(graph, "GeoStyleApplyGuidance").update(strength=strength)
        return host.picture(host.run(graph)["14"])

    plain, guided = picture(0), picture(1)
    assert guided.shape == (1, 3, 64, 96)
    assert difference(plain, guided) > 0.002


@pytest.mark.parametrize("side", [416, pytest.param(1024, marks=pytest.mark.full)])
def test_a_picture_larger_than_a_tile(host, side):
    graphs = (text_to_image("flow", side=side, steps=1, strength=s) for s in (0, 1))
    change = torch.sub(*(host.picture(host.run(graph)["picture"]) for graph in graphs)).abs()
    quarters = torch.nn.functional.adaptive_avg_pool2d(change.mean(1), 2)
    assert quarters.min() > 0.3 * quarters.max() > 0


def test_refusals_name_their_cause(host):
    no_source = workflow("checkpoint_guided")
    del inputs_of(no_source, "GeoStyleApplyGuidance")["source"]
    wrong_vae, video = text_to_image(strength=1), text_to_image("flow", strength=1)
    wrong_vae["vae"]["inputs"]["vae_name"] = "flow.safetensors"
    wrong_vae["patch"]["inputs"]["vae"] = ["vae", 0]
    video["latent"]["inputs"]["length"] = 5
    causes = {
        "Content Loss and Pre-Shape Self-Correlation Loss cannot work without": no_source,
        "16 latent channels": wrong_vae,
        "is a video": video,
        "must not be after end": text_to_image(start=0.8, end=0.2),
    }
    for cause, graph in causes.items():
        with pytest.raises(Failed, match=cause):
            host.run(graph)
