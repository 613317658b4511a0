"""The workflows in ComfyUI's real frontend. SCREENSHOTS names a folder to keep pictures in."""

import json
import os
from itertools import combinations

import pytest
from support import RELEASES, ROOT, release_and_name
from support.browser import BOXES, CHROMIUM, SHOWN, converted, load, set_widgets, without_titles
from support.comfyui import workflow

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
NAMES = sorted(path.stem for path in (ROOT / "workflows").glob("*.json"))
READABLE = 0.68  # the zoom at which a widget's text is 8 px high
# The nodes that show a picture once they have run, be it a result or a live preview.
SHOWING = "|".join(
    [
        *("Image$", "Stylizer", "Refine", "StyleText", "Sampler", "Faces", "SurfacePreview"),
        *("Audition", "ApplyLook", "Grade", "Fit", "Learn"),
    ]
)
SHOW = """pattern => app.graph.nodes.filter(node => node.type.match(pattern)).map(({id}) => {
    const images = [{filename: 'geodesic-astronaut.jpg', subfolder: '', type: 'input'}]
    app.api.dispatchCustomEvent('executed', {node: id, display_node: id, output: {images}})
    app.nodeOutputs = {...app.nodeOutputs, [id]: {images}}  // newer frontends ignore that event
    return id
})"""


def overlap(a, b):
    return all(a[i] + a[i + 2] > b[i] and b[i] + b[i + 2] > a[i] for i in (0, 1))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("mode", BOXES)
def test_a_workflow_opens_readable_is_its_api_twin_and_has_room_for_pictures(page, mode, name):
    saved = load(page, name, mode)
    assert converted(page) == without_titles(workflow(name))
    assert saved["groups"]
    assert "MarkdownNote" in [each["type"] for each in saved["nodes"]]
    loaders = [each["id"] for each in saved["nodes"] if each["type"] == "GeoStyleLoadPicture"]
    assert loaders
    page.wait_for_function(SHOWN[mode], arg=loaders + page.evaluate(SHOW, SHOWING))
    page.wait_for_timeout(200)
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}-{mode}.png")
    assert page.evaluate("app.canvas.ds.scale") >= READABLE
    assert not [pair for pair in combinations(page.evaluate(BOXES[mode]), 2) if overlap(*pair)]


@pytest.mark.parametrize("path", sorted(RELEASES.glob("*/editor/*")), ids=release_and_name)
def test_a_released_workflow_opens_with_every_value_in_its_place(page, host, path):
    load(page, path.stem, folder=path.parent)
    then = without_titles(json.loads((path.parents[1] / "workflows" / path.name).read_text()))
    for kind, inputs in then.values():
        optional = host.get(f"/object_info/{kind}").json()[kind]["input"].get("optional", {})
        defaults = {n: more["default"] for n, (_, more) in optional.items() if "default" in more}
        inputs.update(defaults | inputs)
    assert converted(page) == then
    assert not [pair for pair in combinations(page.evaluate(BOXES["canvas"]), 2) if overlap(*pair)]


def test_the_editor_picks_one_of_a_prompts_choices(page):
    load(page, "text_quick")
    set_widgets(page, 2, prompt="({oil|ink}:1.2) sketch", negative="{dull|flat}")
    _, inputs = converted(page)["2"]
    assert inputs["prompt"] in ("(oil:1.2) sketch", "(ink:1.2) sketch")
    assert inputs["negative"] in ("dull", "flat")


def test_an_artists_words_find_the_nodes(page):
    load(page, "text_quick")
    page.mouse.dblclick(600, 850)
    for word, title in [
        *(("painting", "Stylizer"), ("painting", "Style Reference"), ("LUT", "Style Grade")),
        *(("restyle", "Stylizer"), ("restyle", "Text Style Transfer")),
        *(("brush", "Stylizer"), ("mix", "Style Reference"), ("geodesic", "Save Picture")),
    ]:
        page.get_by_placeholder("Add a node").fill(word)
        page.wait_for_timeout(500)  # until the list is that of this word
        hits = page.get_by_role("option").all_inner_texts()
        assert title in "".join(hits if word in ("brush", "mix", "geodesic") else hits[:6])
    page.keyboard.press("Escape")


def test_the_papers_chain_is_a_blueprint_that_gives_the_nodes_of_text_full(page, host):
    (entry,) = (
        x for x, y in host.get("/global_subgraphs").json().items() if y["name"] == "FAGStyle"
    )
    blueprint = json.loads(host.get(f"/global_subgraphs/{entry}").json()["data"])
    page.evaluate("async graph => { await app.loadGraphData(graph) }", blueprint)
    page.wait_for_function("!!LiteGraph.registered_node_types[app.graph.nodes[0]?.type]")
    kinds = {kind for kind, _ in converted(page).values()}
    assert len(kinds) == 6 and kinds < {
        each["class_type"] for each in workflow("text_full").values()
    }
