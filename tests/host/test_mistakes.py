"""What an artist may wire or type: it gives the picture they meant, or a message on the node."""

from io import BytesIO

import pytest
import torch
from PIL import Image
from support.comfyui import Failed, inputs_of, node, small_image_graph, small_text_graph, workflow
from support.pictures import difference, left_half, photo

from geodesic_style.imaging.files import from_pil, write_picture
from geodesic_style.imaging.sizes import resize

PROMPTS = [
    ("prompt", "水彩画", "write the prompt in English"),
    ("prompt", "oil " * 80, "the prompt (320 characters) is longer"),
    ("prompt", "{oil|ink}", "give one of them"),
    ("negative", "blurry " * 80, "the negative prompt (560 characters) is longer"),
]


def refusal(host, graph):
    """The one node that the queue refuses, and what it says."""
    reply = host.post("/prompt", {"prompt": graph})
    assert reply.status_code == 400
    (fault,) = reply.json()["node_errors"].values()
    return fault["class_type"], " ".join(error["details"] for error in fault["errors"])


@pytest.mark.parametrize(("name", "value", "cause"), PROMPTS, ids=[each[2] for each in PROMPTS])
@pytest.mark.parametrize("kind", ["GeoStyleText", "GeoStyleFAGSLoss"])
def test_a_bad_prompt_is_refused_at_the_queue(host, kind, name, value, cause):
    graph = workflow("text_quick" if kind == "GeoStyleText" else "text_paper")
    inputs_of(graph, kind)[name] = value
    at, message = refusal(host, graph)
    assert at == kind
    assert cause in message


def test_a_bad_prompt_that_comes_by_wire_is_refused_in_the_run(host):
    graph = workflow("text_quick") | {"words": node("PrimitiveString", value="水彩画")}
    inputs_of(graph, "GeoStyleText")["prompt"] = ["words", 0]
    with pytest.raises(Failed, match=r"execution_error: .* in English"):
        host.run(graph)


def test_a_weight_reaches_the_picture(host):
    def blueness(weight):
        graph = small_text_graph()
        inputs_of(graph, "GeoStyleFAGSLoss")["prompt"] = f"an oil painting (in blue:{weight})"
        result = host.picture(host.run(graph)["8"])
        return (result[:, 2] - result[:, 0]).mean()

    assert blueness(1.4) > blueness(0.3) + 0.02


def test_paper_mode_says_what_to_wire(host):
    graph = small_text_graph(mode="paper")
    del graph["13"]  # the queue takes a job if any of its outputs can run
    with pytest.raises(Failed, match="wire Load Style Prior with an ADM"):
        host.run(graph)
    del inputs_of(graph, "GeoStyleGuidedSampler")["prior"]
    assert "wire Load Style Prior with an ADM" in refusal(host, graph)[1]


def test_a_missing_picture_is_refused_at_the_queue(host):
    graph = workflow("image_quick")
    graph["1"]["inputs"]["image"] = "gone.png"
    assert "gone.png is not in ComfyUI's input folder" in refusal(host, graph)[1]


def solid(value, width, height):
    return node("SolidMask", value=value, width=width, height=height)


def halves(**controls):
    """With masks of other sizes than the picture, for the left half and the top half."""
    graph = small_image_graph(**controls) | {"photo": node("PreviewImage", images=["1", 0])}
    graph |= {"none": solid(0, 64, 64), "all": solid(1, 64, 64), "black": solid(0, 32, 32)}
    for name, size in {"left": (16, 32), "top": (32, 16)}.items():
        parts = {"destination": ["black", 0], "source": [f"{name} part", 0]}
        graph[f"{name} part"] = solid(1, *size)
        graph[name] = node("MaskComposite", **parts, x=0, y=0, operation="add")
    return graph


@pytest.mark.parametrize(
    ("mask", "protect", "restyled"),
    [
        ("none", "left", "0101"),
        ("top", "left", "0100"),
        ("top", "none", "1100"),
        ("none", "all", "0000"),
    ],
)
def test_protect_keeps_what_mask_would_restyle(host, mask, protect, restyled):
    outputs = host.run(halves(mask=[mask, 0], protect=[protect, 0]))
    changed = host.picture(outputs["4"]) != host.picture(outputs["photo"])
    corners = (changed[..., y : y + 40, x : x + 56].any() for y in (0, 56) for x in (0, 72))
    assert "".join(str(int(each)) for each in corners) == restyled


def test_the_stylizers_preview_is_the_whole_picture_under_its_mask(host):
    graph, messages = halves(protect=["left", 0]), []
    graph["1"]["inputs"]["height"] = 100  # which the network has to pad
    source = host.picture(host.run(graph, messages.append)["photo"])
    jpeg = [message for message in messages if isinstance(message, bytes)][-1][8:]
    preview = from_pil(Image.open(BytesIO(jpeg)))
    assert preview.shape[3] / preview.shape[2] == pytest.approx(1.28, abs=0.01)
    apart = (resize(preview, (100, 128)) - source).abs()
    assert apart[..., :56].mean() < 0.02 < 0.05 < apart[..., 72:].mean()


def test_a_separate_refine_follows_the_draft(host):
    def distances(strength):
        graph = halves(protect=["left", 0])
        inputs_of(graph, "GeoStyleSCINStylizer")["strength"] = strength
        graph["broad"] = node(
            "GeoStyleControls", keep_colours=0, stroke_size=4, frames="independent"
        )
        wires = {
            "draft": ["3", 0],
            "original": ["1", 0],
            "style": ["2", 0],
            "controls": ["broad", 0],
        }
        graph["refine"] = node("GeoStyleRefine", effort=0.05, content=1, **wires)
        inputs_of(graph, "SaveImage")["images"] = ["refine", 0]
        outputs = host.run(graph)
        result, source = (host.picture(outputs[name]) for name in ("4", "photo"))
        assert torch.equal(result[..., :56], source[..., :56])
        return difference(result, source)

    assert 0 < distances(0.2) < 0.6 * distances(1)


@pytest.mark.parametrize("loader", ["GeoStyleLoadPicture", "LoadImage"])
def test_transparency_reaches_the_result_and_hides_part_of_a_reference(host, loader):
    def result(hidden):
        graph, alpha = small_image_graph(), left_half(96, 128).view(1, 1, 96, 128)
        art = torch.lerp(hidden.expand(1, 3, 96, 128), photo(96, 128, "van-gogh-road"), alpha)
        for number, picture in {"1": photo(96, 128), "2": art}.items():
            name = f"cut {number} {float(hidden)}.png"
            write_picture(torch.cat([picture, alpha], dim=1), host.folder / "input" / name)
            graph[number] = node(loader, image=name)
            if loader == "LoadImage":
                graph[name] = graph[number]
                graph[number] = node("JoinImageWithAlpha", image=[name, 0], alpha=[name, 1])
        painted = host.picture(host.run(graph)["4"])
        assert torch.equal(painted[:, 3:], alpha)
        return painted

    assert torch.equal(result(torch.tensor(0.0)), result(torch.tensor(1.0)))
