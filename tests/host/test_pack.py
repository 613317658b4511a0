"""What a user meets in the editor: nodes, tooltips, help pages and workflows."""

import json
from importlib.metadata import version

import pytest
from support import ROOT
from support.comfyui import node, workflow

NODES = [
    "GeoStyleApplyGuidance",
    "GeoStyleApplyLook",
    "GeoStyleAudition",
    "GeoStyleChooseLook",
    "GeoStyleContentLoss",
    "GeoStyleControls",
    "GeoStyleExample",
    "GeoStyleFAGSLoss",
    "GeoStyleFaces",
    "GeoStyleFit",
    "GeoStyleGeodesicAugmenter",
    "GeoStyleGrade",
    "GeoStyleGuidedSampler",
    "GeoStyleLearn",
    "GeoStyleLoadCLIP",
    "GeoStyleLoadDINO",
    "GeoStyleLoadPicture",
    "GeoStyleLoadPrior",
    "GeoStyleLoadSCIN",
    "GeoStyleLoadVGG",
    "GeoStyleMetrics",
    "GeoStylePreShapeLoss",
    "GeoStyleReference",
    "GeoStyleReferenceLoss",
    "GeoStyleRefine",
    "GeoStyleSCINStylizer",
    "GeoStyleSWCCrop",
    "GeoStyleSaveLook",
    "GeoStyleSavePicture",
    "GeoStyleSurfacePreview",
    "GeoStyleText",
    "GeoStyleVideo",
    "GeoStyleVideoFrame",
]
WORKFLOWS = [
    "audition",
    "checkpoint_guided",
    "fit_edit",
    "grade",
    "image_quick",
    "learn_look",
    "masked_regions",
    "portrait",
    "saved_look",
    "text_full",
    "text_paper",
    "text_quick",
    "video_file",
]


@pytest.fixture(scope="module")
def schemas(host):
    return host.get("/object_info").json()


def test_every_node_registers(schemas):
    assert sorted(name for name in schemas if name.startswith("GeoStyle")) == NODES
    assert [name for name in NODES if schemas[name]["experimental"]] == ["GeoStyleApplyGuidance"]


@pytest.mark.parametrize("name", NODES)
def test_every_input_has_a_tooltip_and_a_line_on_the_help_page(schemas, name):
    page = (ROOT / f"web/docs/{name}.md").read_text(encoding="utf-8")
    for group in ("required", "optional"):
        for input_name, (_, options) in schemas[name]["input"].get(group, {}).items():
            assert options["tooltip"]
            assert f"`{input_name}`" in page


def test_every_node_is_found_by_the_packs_name(schemas):
    shown = [name for name in NODES if not schemas[name]["deprecated"]]
    assert [name for name in shown if "geodesic style" in schemas[name]["search_aliases"]] == shown


def test_loaders_list_only_weight_files(schemas):
    options = schemas["GeoStyleLoadPrior"]["input"]["required"]["name"][1]["options"]
    assert options[:2] == ["built-in", "256x256_diffusion_uncond.pt"]
    assert not [name for name in options if name.endswith((".txt", "state.pt"))]


def test_the_workflows_are_offered_as_templates(host):
    assert sorted(host.get("/workflow_templates").json()["geodesic-style main"]) == WORKFLOWS
    assert all((ROOT / f"workflows/{name}.jpg").exists() for name in WORKFLOWS)


@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_template_names_the_pack_and_ends_in_its_own_saving_node(name):
    saved = json.loads((ROOT / f"workflows/{name}.json").read_text(encoding="utf-8"))
    ours = [each for each in saved["nodes"] if each["type"].startswith("GeoStyle")]
    packs = {(each["properties"]["cnr_id"], each["properties"]["ver"]) for each in ours}
    assert packs == {("geodesic-style", version("geodesic-style"))}
    assert {"GeoStyleSavePicture", "GeoStyleVideo"} & {each["type"] for each in ours}


@pytest.mark.parametrize("name", WORKFLOWS)
def test_the_queue_accepts_a_template(host, name):
    graph = workflow(name)
    for each in graph.values():  # the tests have no real checkpoint
        if each["class_type"] == "CheckpointLoaderSimple":
            schema = host.get("/object_info/CheckpointLoaderSimple").json()[each["class_type"]]
            each["inputs"]["ckpt_name"] = schema["input"]["required"]["ckpt_name"][0][0]
    check = node("ProbeValidate", graph=json.dumps(graph))
    assert host.run({"check": check})["check"]["faults"] == []
