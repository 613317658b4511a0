"""The workflows in ComfyUI's real frontend. SCREENSHOTS names a folder to keep pictures in."""

import json
import os
import shutil
from itertools import combinations

import pytest
import torch
from playwright.sync_api import expect, sync_playwright
from support import RELEASES, ROOT, release_and_name
from support.comfyui import workflow
from support.pictures import difference, left_half, photo

from geodesic_style.imaging.examples import example
from geodesic_style.imaging.files import read_picture, write_picture

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
NAMES = sorted(path.stem for path in (ROOT / "workflows").glob("*.json"))
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
READABLE = 0.68  # the zoom at which a widget's text is 8 px high
BOXES = {
    "canvas": "app.graph.nodes.map(node => [...node.getBounding()])",
    "vue": """[...document.querySelectorAll('.lg-node')].map(node => node.getBoundingClientRect())
        .map(box => [box.x, box.y, box.width, box.height])""",
}
# The nodes that show a picture once they have run, be it a result or a live preview.
SHOWING = "Image$|Stylizer|Refine|StyleText|Sampler|Faces|SurfacePreview|Audition|ApplyLook|Grade"
SHOW = """pattern => app.graph.nodes.filter(node => node.type.match(pattern)).map(({id}) => {
    const images = [{filename: 'geodesic-astronaut.jpg', subfolder: '', type: 'input'}]
    app.api.dispatchCustomEvent('executed', {node: id, display_node: id, output: {images}})
    return id
})"""
SHOWN = {
    "canvas": """ids => (app.canvas.draw(true, true),
        ids.every(id => app.graph.getNodeById(id).imgs?.length))""",
    "vue": """ids => ids.every(id =>
        document.querySelector(`.lg-node[data-node-id="${id}"] img`)?.naturalWidth)""",
}


@pytest.fixture(scope="module")
def page(host):
    host.post("/settings", {"Comfy.TutorialCompleted": True, "Comfy.Minimap.Visible": False})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        page.route(lambda url: host.address not in url, lambda route: route.abort())
        page.goto(f"http://{host.address}")
        page.wait_for_function(
            "!!(window.app?.extensionManager && LiteGraph.registered_node_types.GeoStyleText)"
        )
        page.wait_for_timeout(3000)  # it loads a graph of its own, and signals no end of that
        page.keyboard.press("Escape")
        yield page
        browser.close()


def load(page, name, mode="canvas", folder=ROOT / "workflows"):
    """As the template browser does."""
    saved = json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
    switch = "vue => app.extensionManager.setting.set('Comfy.VueNodes.Enabled', vue)"
    page.evaluate(switch, mode == "vue")
    opening = "app.loadGraphData(graph, true, true, null, {openSource: 'template'})"
    page.evaluate(f"async graph => {{ await {opening} }}", saved)
    page.wait_for_function(f"{BOXES[mode]}.length == {len(saved['nodes'])}")
    return saved


def converted(page):
    graph = page.evaluate("async () => (await app.graphToPrompt()).output")
    for each in graph.values():
        each["inputs"].pop("video-preview", None)  # the player, once it has loaded
    return without_titles(graph)


def set_widgets(page, number, **values):
    widgets = f"app.graph.getNodeById({number}).widgets"
    each = f"{widgets}.find(widget => widget.name == name).value = value"
    page.evaluate(f"values => Object.entries(values).forEach(([name, value]) => {each})", values)


def press_run(page, host):
    """The picture that the Result node then shows."""
    page.get_by_test_id("queue-button").click()
    node = "app.graph.nodes.find(node => node.type == 'SaveImage')"
    shown = page.wait_for_function(f"{node}.imgs?.[0]?.naturalWidth && {node}.images")
    return host.picture({"images": shown.json_value()})


def overlap(a, b):
    return all(a[i] + a[i + 2] > b[i] and b[i] + b[i + 2] > a[i] for i in (0, 1))


def without_titles(graph):
    return {number: (each["class_type"], each["inputs"]) for number, each in graph.items()}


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


def test_a_cut_out_is_uploaded_in_one_step_and_stays_transparent(page, host, tmp_path):
    cut_out = torch.cat([photo(96, 128), left_half(96, 128).view(1, 1, 96, 128)], dim=1)
    write_picture(cut_out, tmp_path / "my cut-out é.png")
    load(page, "image_quick")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Shift")  # a browser opens the dialog only for a user
        page.evaluate("app.graph.getNodeById(1).widgets.find(w => w.name == 'upload').callback()")
    with page.expect_response("**/upload/image"):
        chooser.value.set_files(tmp_path / "my cut-out é.png")
    result = press_run(page, host)
    assert torch.equal(result[:, 3], cut_out[:, 3])
    assert difference(result[:, :3, :, :64], cut_out[:, :3, :, :64]) > 0.03


def test_what_is_painted_in_the_mask_editor_is_protected(page, host):
    load(page, "portrait")
    set_widgets(page, 3, refine=False)
    set_widgets(page, 5, stroke_size=4)
    page.wait_for_function(SHOWN["canvas"], arg=[1])
    page.evaluate("app.canvas.selectNode(app.graph.getNodeById(1))")
    page.evaluate("app.extensionManager.command.execute('Comfy.MaskEditor.OpenMaskEditor')")
    page.get_by_text("Brush Settings").wait_for()
    page.wait_for_timeout(1000)  # it signals no end of setting up its brush
    page.mouse.move(540, 250)
    page.mouse.down()
    page.mouse.move(660, 250, steps=8)
    page.mouse.up()
    page.get_by_role("button", name="Save").click()
    page.get_by_test_id("mask-editor-root").wait_for(state="detached")
    result, source = press_run(page, host), example("astronaut")
    (masked,) = (host.folder / "input").rglob("clipspace-painted-masked-*")
    painted = (read_picture(masked)[:, 3:] == 0).expand(-1, 3, -1, -1)
    assert painted.sum() > 1000
    assert result.shape == source.shape
    assert (result - source)[painted].abs().max() <= 2 / 255  # the browser decodes the JPEG
    assert difference(result, source) > 0.05


def test_the_editor_picks_one_of_a_prompts_choices(page):
    load(page, "text_quick")
    set_widgets(page, 2, prompt="({oil|ink}:1.2) sketch", negative="{dull|flat}")
    _, inputs = converted(page)["2"]
    assert inputs["prompt"] in ("(oil:1.2) sketch", "(ink:1.2) sketch")
    assert inputs["negative"] in ("dull", "flat")


def test_an_artists_words_find_the_nodes(page):
    load(page, "text_quick")
    page.mouse.dblclick(600, 850)
    wanted = {"painting": "Stylizer", "brush": "Stylizer", "restyle": "Text Style Transfer"}
    for word, title in (wanted | {"mix": "Style Reference", "geodesic": "Stylizer"}).items():
        page.get_by_placeholder("Add a node").fill(word)
        page.wait_for_timeout(500)  # until the list is that of this word
        expect(page.get_by_role("option").filter(has_text=title).first).to_be_attached()
    page.keyboard.press("Escape")


def test_a_refused_prompt_marks_its_node_and_says_why(page):
    load(page, "text_quick")
    set_widgets(page, 2, prompt="水彩画")
    page.get_by_test_id("queue-button").click()
    page.wait_for_function("app.graph.getNodeById(2).has_errors")
    page.get_by_text("View details").click()
    page.locator("button:has([class*='lucide--info'])").last.click()
    expect(page.get_by_text("write the prompt in English").last).to_be_visible()
