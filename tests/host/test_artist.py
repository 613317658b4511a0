"""What an artist does in the browser, from an upload to a downloaded file."""

import base64
import json

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image
from playwright.sync_api import expect
from support.browser import CHROMIUM, SHOWN, converted, load, set_widgets
from support.clips import encode, frames_of
from support.pictures import difference, flat, left_half, painting, pan, photo

import geodesic_style as gs
from geodesic_style.imaging.files import to_pil

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
both_modes = pytest.mark.parametrize("mode", ["canvas", "vue"])
PHOTO = photo(96, 128)
PLACE = """([id, name]) => {
    const node = app.graph.getNodeById(id), box = app.canvas.canvas.getBoundingClientRect()
    const y = name ? node.widgets.find(widget => widget.name == name).last_y + 10 : 5
    const [left, top] = node.pos
    const place = app.canvas.ds.convertOffsetToCanvas([left + node.size[0] / 2, top + y])
    return [place[0] + box.x, place[1] + box.y]
}"""
DROP = """([[x, y], name, data]) => {
    const dataTransfer = new DataTransfer()
    dataTransfer.items.add(new File([Uint8Array.from(atob(data), c => c.charCodeAt(0))], name))
    const options = {dataTransfer, clientX: x, clientY: y, bubbles: true, cancelable: true}
    document.elementFromPoint(x, y).dispatchEvent(new DragEvent('drop', options))
}"""


def place_of(page, number, name=None):
    """Where a node or its widget is drawn, once the view has come to rest."""
    places = [None, []]
    while places[-1] != places[-2]:
        page.evaluate("app.canvas.draw(true, true)")
        places.append(page.evaluate(PLACE, [number, name]))
        page.wait_for_timeout(200)
    return places[-1]


def press(page, mode, number, name):
    if mode == "vue":
        page.locator(f'.lg-node[data-node-id="{number}"] button', has_text=name).first.click()
    else:
        page.mouse.click(*place_of(page, number, name))


def value_of(number, name):
    return f"app.graph.getNodeById({number}).widgets.find(widget => widget.name == '{name}').value"


def upload(page, mode, number, path, widget="image"):
    """Choose a file in the node's own dialog, which must offer it."""
    with page.expect_response("**/upload/image"):
        if mode == "vue":
            page.locator(f'.lg-node[data-node-id="{number}"] input[type=file]').set_input_files(
                path
            )
        else:
            with page.expect_file_chooser() as chooser:
                press(page, mode, number, "upload")
            assert path.suffix != ".tif" or ".tif" in chooser.value.element.get_attribute("accept")
            chooser.value.set_files(path)
    page.wait_for_function(f"{value_of(number, widget)}.includes({json.dumps(path.stem)})")
    page.wait_for_timeout(500)  # for a view that takes its place


def run(page):
    page.evaluate("""() => { window.ended = null
        for (const end of ['execution_success', 'execution_error'])
            app.api.addEventListener(end, event => window.ended = event, {once: true}) }""")
    page.get_by_test_id("queue-button").click()
    page.wait_for_function("window.ended")
    assert page.evaluate("ended.detail.exception_message") is None


def download(page, mode, number, folder):
    with page.expect_download() as started:
        press(page, mode, number, "download")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def result(page, mode, folder, number=4):
    run(page)
    return gs.read_picture(download(page, mode, number, folder))


@both_modes
def test_a_tiff_is_shown_compared_and_comes_back_as_a_tiff_with_its_lut(page, mode, tmp_path):
    deep = (PHOTO[0].movedim(0, 2).numpy() * 65535).astype(np.uint16)
    tifffile.imwrite(path := tmp_path / f"scan é {mode}.tif", deep, resolution=(300, 300))
    load(page, "grade", mode)
    upload(page, mode, 1, path)
    page.wait_for_function(SHOWN[mode], arg=[1])
    assert page.evaluate(value_of(1, "image")).endswith(".tif.png")
    set_widgets(page, 3, save_lut=f"warm {mode}")
    run(page)
    with tifffile.TiffFile(download(page, mode, 4, tmp_path)) as file:
        assert (file.asarray().dtype, file.pages[0].resolution) == (np.uint16, (300, 300))
        assert 0.02 < np.abs(file.asarray() / 65535 - deep / 65535).mean() < 0.3
    assert "LUT_3D_SIZE" in download(page, mode, 3, tmp_path).read_text()

    area = page.locator("[data-geodesic=divider]:visible")
    before, box = area.screenshot(), area.bounding_box()
    page.mouse.move(box["x"] + 10, y := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.6 * box["width"], y, steps=4)
    page.mouse.up()
    assert area.screenshot() != before and area.bounding_box() == box
    hidden = area.get_by_alt_text("photo").evaluate(
        "x => parseFloat(x.style.clipPath.split(' ')[1])"
    )
    assert hidden == pytest.approx(40, abs=1)


def turned_jpeg(path):
    exif = Image.Exif()
    exif[274] = 6
    to_pil(PHOTO).rotate(90, expand=True).save(path := path.with_suffix(".jpg"), exif=exif)
    return path


def cut_out(path):
    alpha = 1 - left_half(96, 128).roll(-48, 1)[None, None] * (torch.arange(128) < 16)
    gs.write_picture(torch.cat([PHOTO, alpha], dim=1), path := path.with_suffix(".png"))
    return path


def deep_grey(path):
    tifffile.imwrite(
        path := path.with_suffix(".tif"), (PHOTO[0, 1] * 65535).numpy().astype(np.uint16)
    )
    return path


@pytest.mark.parametrize("kind", [turned_jpeg, cut_out, deep_grey])
def test_the_mask_editor_gives_only_the_mask(page, kind, tmp_path):
    load(page, "portrait")
    set_widgets(page, 3, refine=False)
    set_widgets(page, 5, stroke_size=4)
    upload(page, "canvas", 1, path := kind(tmp_path / kind.__name__))
    page.wait_for_function(SHOWN["canvas"], arg=[1])
    page.evaluate("app.canvas.selectNode(app.graph.getNodeById(1))")
    page.evaluate("app.extensionManager.command.execute('Comfy.MaskEditor.OpenMaskEditor')")
    page.get_by_text("Brush Settings").wait_for()
    page.wait_for_timeout(1000)  # it signals no end of setting up its brush
    box = page.get_by_test_id("mask-editor-root").locator("canvas").first.bounding_box()
    page.mouse.move(box["x"] + 0.6 * box["width"], y := box["y"] + 0.25 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], y, steps=8)
    page.mouse.up()
    page.get_by_role("button", name="Save").click()
    page.get_by_test_id("mask-editor-root").wait_for(state="detached")
    painted, source = result(page, "canvas", tmp_path), gs.read_picture(path)
    assert painted.shape == source.shape and painted[:, 3:].equal(source[:, 3:])
    assert difference(painted[..., 22:26, 82:110], source[..., 22:26, 82:110]) < 0.5 / 255
    assert difference(painted[..., 60:, 16:], source[..., 60:, 16:]) > 0.04


@both_modes
def test_a_look_is_uploaded_or_dropped_and_takes_the_wired_ones_place(page, mode, tmp_path):
    looks = {name: tmp_path / f"{name} {mode}.look" for name in ("road", "harvest")}
    for name, path in looks.items():
        gs.save_look(gs.from_palette(painting(name)), path)
    load(page, "saved_look", mode)
    page.evaluate("[7, 8].forEach(id => app.graph.remove(app.graph.getNodeById(id)))")
    with page.expect_file_chooser() as chooser:
        press(page, mode, 3, "upload a look")
    chooser.value.set_files(looks["road"])
    page.wait_for_function(f"{value_of(3, 'name')}.startsWith('road')")
    wanted = gs.from_look(looks["road"])(photo(512, 512))
    assert difference(result(page, mode, tmp_path), wanted) < 1 / 255

    file = looks["harvest"].name, base64.b64encode(looks["harvest"].read_bytes()).decode()
    page.evaluate(DROP, [place_of(page, 3), *file])
    page.wait_for_function(f"{value_of(3, 'name')}.startsWith('harvest')")
    page.evaluate(DROP, [[700, 860], *file])
    named = "app.graph.nodes.filter(node => node.widgets?.[0]?.value?.startsWith?.('harvest'))"
    page.wait_for_function(f"{named}.length == 2")


@both_modes
def test_a_clicked_cell_is_painted_and_its_look_is_downloaded(page, mode, tmp_path):
    gs.write_picture(PHOTO, path := tmp_path / "small.png")
    load(page, "audition", mode)
    upload(page, mode, 1, path)
    set_widgets(page, 3, vary="")
    page.evaluate("""() => { const save = LiteGraph.createNode('GeoStyleSaveLook')
        Object.assign(save, {id: 20, pos: [0, 880]})
        app.graph.add(save)
        app.graph.getNodeById(10).connect(0, save, 0) }""")
    run(page)
    page.locator("[data-geodesic=cells]:visible").get_by_label("cell 2").click()
    assert converted(page)["10"][1]["cell"] == 2
    painted = result(page, mode, tmp_path)
    look = gs.read_look(download(page, mode, 20, tmp_path))
    assert look.specs[0].style[0].pictures.equal(painting("road"))
    assert difference(painted, gs.from_look(look)(PHOTO)) < 0.01


def test_a_result_that_overtakes_the_queues_reply_is_shown(page):
    load(page, "grade")
    page.evaluate("""() => { const fetchApi = app.api.fetchApi
        app.api.fetchApi = async function (path, ...rest) {
            const reply = await fetchApi.call(this, path, ...rest)
            if (path != '/prompt') return reply
            app.api.fetchApi = fetchApi
            while (!window.ended) await new Promise(wake => setTimeout(wake, 50))
            return reply } }""")
    run(page)
    expect(
        page.locator("[data-geodesic=divider]:visible").get_by_alt_text("result")
    ).to_be_visible()


def test_a_clip_is_painted_and_a_downloaded_frame_is_retouched(page, tmp_path):
    gs.save_look(gs.from_palette(painting()), look := tmp_path / "clip.look")
    load(page, "video_file")
    upload(page, "canvas", 1, encode(tmp_path / "pan.mp4", pan(photo(96, 142), 8, 2)), "file")
    page.evaluate(
        DROP,
        [place_of(page, 4), look.name, base64.b64encode(look.read_bytes()).decode()],
    )
    page.wait_for_function(f"{value_of(4, 'name')} == 'clip.look'")
    page.evaluate("app.graph.getNodeById(3).disconnectOutput(1)")
    page.evaluate("app.graph.getNodeById(4).connect(0, app.graph.getNodeById(5), 0)")
    set_widgets(page, 5, number=3)
    run(page)
    key = gs.read_picture(path := download(page, "canvas", 5, tmp_path))
    key[..., 40:52, 60:72] = flat([1, 0, 1], 12, 12)
    gs.write_picture(key, path)
    upload(page, "canvas", 2, path)
    page.evaluate("app.graph.getNodeById(2).connect(0, app.graph.getNodeById(4), 'keyframe')")
    run(page)
    frames = frames_of(download(page, "canvas", 4, tmp_path))
    for number, frame in enumerate(frames):
        left = 60 - 2 * (number - 3)
        assert difference(frame[:, 44:48, left + 4 : left + 8], flat([1, 0, 1], 4, 4)) < 0.1


@both_modes
@pytest.mark.parametrize("name", ["prompt", "negative"])
def test_a_refusal_shows_its_reason_at_once_on_its_input(page, mode, name):
    load(page, "text_quick", mode)
    set_widgets(page, 2, **{name: "水彩画"})
    page.get_by_test_id("queue-button").click()
    expect(page.get_by_text(f"Text Style Transfer: {name}").last).to_be_visible()
    expect(page.get_by_text("prompt in English").last).to_be_visible()
    blamed = page.wait_for_function("app.lastNodeErrors?.[2].errors").json_value()
    assert [error["extra_info"]["input_name"] for error in blamed] == [name]
    page.evaluate("document.querySelectorAll('.p-toast-close-button').forEach(x => x.click())")
