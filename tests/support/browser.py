"""ComfyUI's real frontend, in a browser."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from . import ROOT

CHROMIUM = shutil.which("chromium")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
BOXES = {
    "canvas": "app.graph.nodes.map(node => [...node.getBounding()])",
    "vue": """[...document.querySelectorAll('.lg-node')].map(node => node.getBoundingClientRect())
        .map(box => [box.x, box.y, box.width, box.height])""",
}
SHOWN = {
    "canvas": """ids => (app.canvas.draw(true, true),
        ids.every(id => app.graph.getNodeById(id).imgs?.length))""",
    "vue": """ids => ids.every(id =>
        document.querySelector(`.lg-node[data-node-id="${id}"] img`)?.naturalWidth)""",
}


@contextmanager
def browsing(host):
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


def set_widgets(page, number, /, **values):
    widgets = f"app.graph.getNodeById({number}).widgets"
    each = f"{widgets}.find(widget => widget.name == name).value = value"
    page.evaluate(f"values => Object.entries(values).forEach(([name, value]) => {each})", values)


def without_titles(graph):
    return {number: (each["class_type"], each["inputs"]) for number, each in graph.items()}
