"""The workflows in ComfyUI's real frontend. SCREENSHOTS names a folder to keep pictures in."""

import json
import os
import shutil
from itertools import combinations

import pytest
from playwright.sync_api import sync_playwright
from support import ROOT
from support.comfyui import workflow

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
NAMES = sorted(path.stem for path in (ROOT / "workflows").glob("*.json"))
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
BOXES = {
    "canvas": "app.graph.nodes.map(node => [...node.getBounding()])",
    "vue": """[...document.querySelectorAll('.lg-node')].map(node => node.getBoundingClientRect())
        .map(box => [box.x, box.y, box.width, box.height])""",
}


@pytest.fixture(scope="module")
def page(host):
    host.post("/settings", {"Comfy.TutorialCompleted": True, "Comfy.Minimap.Visible": False})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1800, "height": 1100})
        page.set_default_timeout(120_000)
        page.route(lambda url: host.address not in url, lambda route: route.abort())
        page.goto(f"http://{host.address}")
        page.wait_for_function(
            "!!(window.app?.extensionManager && LiteGraph.registered_node_types.GeoStyleText)"
        )
        page.wait_for_timeout(3000)  # it loads a graph of its own, and signals no end of that
        yield page
        browser.close()


def load(page, name, mode="canvas"):
    saved = json.loads((ROOT / f"workflows/{name}.json").read_text(encoding="utf-8"))
    switch = "vue => app.extensionManager.setting.set('Comfy.VueNodes.Enabled', vue)"
    page.evaluate(switch, mode == "vue")
    page.evaluate("async graph => { await app.loadGraphData(graph) }", saved)
    page.wait_for_function(f"{BOXES[mode]}.length == {len(saved['nodes'])}")
    page.wait_for_timeout(300)
    return saved


def overlap(a, b):
    return all(a[i] + a[i + 2] > b[i] and b[i] + b[i + 2] > a[i] for i in (0, 1))


def without_titles(graph):
    return {number: (each["class_type"], each["inputs"]) for number, each in graph.items()}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("mode", BOXES)
def test_a_workflow_opens_tidily_and_converts_to_its_api_twin(page, mode, name):
    saved = load(page, name, mode)
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}-{mode}.png")
    converted = page.evaluate("async () => (await app.graphToPrompt()).output")
    assert without_titles(converted) == without_titles(workflow(name))
    assert saved["groups"]
    assert "MarkdownNote" in [each["type"] for each in saved["nodes"]]
    assert not [pair for pair in combinations(page.evaluate(BOXES[mode]), 2) if overlap(*pair)]


def test_pressing_run_shows_a_picture(page):
    load(page, "image_quick")
    page.keyboard.press("Escape")
    page.get_by_test_id("queue-button").click()
    shown = "app.graph.nodes.find(node => node.type == 'SaveImage').imgs?.[0]?.naturalWidth"
    assert page.wait_for_function(shown).json_value() > 400
