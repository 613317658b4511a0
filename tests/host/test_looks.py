"""Style Audition, Style Grade, Save Look and Apply Look, in a real ComfyUI."""

import pytest
from support.comfyui import Failed, node
from support.pictures import difference

import geodesic_style as gs
from geodesic_style.cli import main

WIRED = "(the wired look)"
SIZE = {"upscale_method": "nearest-exact", "width": 96, "height": 80, "crop": "center"}
PICTURES = {
    "large": node("GeoStyleExample", name="coffee"),
    "photo": node("ImageScale", image=["large", 0], **SIZE),
    "art": node("GeoStyleExample", name="van-gogh-road"),
    "small": node("GeoStyleControls", keep_colours=0, stroke_size=4, frames="independent"),
}
PHOTO, ART, SMALL = ["photo", 0], ["art", 0], ["small", 0]
DRAFT = node("GeoStyleSCINStylizer", image=PHOTO, style=ART, strength=0.8, controls=SMALL, seed=2)
GRADE = node("GeoStyleGrade", image=PHOTO, style=ART, prompt="", strength=1)


def refine(**inputs):
    usual = {"draft": ["draft", 0], "original": PHOTO, "style": ART, "controls": SMALL}
    return node("GeoStyleRefine", effort=0.06, content=1, **usual | inputs)


def saved(host, nodes, name, output=1):
    """The picture of the node `made`, and the file of its look."""
    save = node("GeoStyleSaveLook", look=["made", output], name=name)
    outputs = host.run(
        PICTURES | nodes | {"save": save, "out": node("PreviewImage", images=["made", 0])}
    )
    (file,) = outputs["save"]["files"]
    return host.picture(outputs["out"]), host.folder / "output" / file["subfolder"] / file[
        "filename"
    ]


def applied(host, nodes=(), **inputs):
    apply = node("GeoStyleApplyLook", image=PHOTO, **inputs)
    graph = (
        PICTURES | dict(nodes) | {"apply": apply, "out": node("PreviewImage", images=["apply", 0])}
    )
    return host.picture(host.run(graph)["out"])


def test_a_look_from_the_editor_is_repeated_by_apply_look_and_by_the_command(host, tmp_path):
    picture, path = saved(host, {"made": DRAFT}, "été/warm")
    assert path == host.folder / "output/looks/été/warm.look"
    assert "été/warm.look" in str(host.get("/object_info/GeoStyleApplyLook").json())
    assert applied(host, name="été/warm.look").equal(picture)
    assert applied(host, {"made": DRAFT}, name=WIRED, look=["made", 1]).equal(picture)
    shown = host.run(PICTURES | {"out": node("PreviewImage", images=PHOTO)})["out"]
    gs.write_picture(host.picture(shown), source := tmp_path / "photo.png")
    assert main(["apply", str(path), str(source), "-o", str(tmp_path / "out.png")]) == 0
    assert difference(gs.read_picture(tmp_path / "out.png"), picture) < 1 / 255  # ComfyUI truncates


def test_style_refines_look_holds_its_draft(host):
    picture, _ = saved(host, {"draft": DRAFT, "made": refine(look=["draft", 1])}, "refined")
    assert applied(host, name="refined.look").equal(picture)


def test_style_refine_says_that_its_look_needs_the_drafts(host):
    with pytest.raises(Failed, match="wire it to the input named look"):
        saved(host, {"draft": DRAFT, "made": refine()}, "unfit")


def test_apply_look_takes_another_seed_and_sets_a_control_back_to_its_default(host):
    kept = node("GeoStyleControls", **PICTURES["small"]["inputs"] | {"keep_colours": 0.8})
    other = node("GeoStyleSCINStylizer", **DRAFT["inputs"] | {"controls": ["kept", 0], "seed": 5})
    nodes, wired = {"kept": kept, "made": other}, {"name": WIRED, "look": ["made", 1], "seed": 2}
    picture, _ = saved(host, {"made": DRAFT}, "plain")
    assert applied(host, nodes, controls=SMALL, all_controls=True, **wired).equal(picture)
    assert difference(applied(host, nodes, controls=SMALL, **wired), picture) > 0.01


def test_the_samplers_look_holds_its_chain(host):
    sampling = {"strength": 1, "seed": 1, "steps": 2, "mode": "auto", "working_size": 64}
    nodes = {
        "style": node("GeoStyleReferenceLoss", style=ART, weight=2),
        "chain": node("GeoStylePreShapeLoss", guidance=["style", 0], weight=0.5, detail="coarse"),
        "made": node("GeoStyleGuidedSampler", image=PHOTO, guidance=["chain", 0], **sampling),
    }
    picture, _ = saved(host, nodes, "chain", output=2)
    assert applied(host, name="chain.look").equal(picture)


def test_a_grade_saves_its_lut_and_no_look_replaces_another(host):
    grade = node("GeoStyleGrade", **GRADE["inputs"] | {"save_lut": "road", "strength": 0.5})
    names = [saved(host, {"made": each}, "grade")[1].name for each in (GRADE, grade, GRADE)]
    assert names == ["grade.look", "grade 2.look", "grade.look"]
    assert "LUT_3D_SIZE 33" in (host.folder / "output/luts/road.cube").read_text()


@pytest.mark.parametrize("name", ["../out", "a/../../out", "..\\out", "C:out", "a\0", "", "{}/out"])
def test_no_name_leads_out_of_the_folders(host, name):
    name = name.format(host.folder)
    typed = {"made": GRADE, "name": node("PrimitiveString", value=name)}
    for work in (
        lambda: saved(host, typed, name),
        lambda: saved(host, typed, ["name", 0]),
        lambda: applied(host, name=name),
        lambda: saved(
            host, {"made": node("GeoStyleGrade", **GRADE["inputs"], save_lut=name or "/")}, "a"
        ),
    ):
        with pytest.raises(Failed, match="is not a name inside"):
            work()
    assert not list(host.folder.glob("**/out.*"))


def test_apply_look_needs_a_file_or_a_wire(host):
    for inputs, cause in [({"name": WIRED}, "choose a file"), ({"name": "no.look"}, "no no.look")]:
        with pytest.raises(Failed, match=cause):
            applied(host, **inputs)


def test_an_audition_of_a_batch_or_a_list_is_one_sheet(host):
    settings = {"labels": "道\ncafé", "vary": "strength=0,1", "prompts": "", "strength": 1}
    graph = PICTURES | {
        "batch": node("ImageBatch", image1=ART, image2=PHOTO),
        "sheet": node("GeoStyleAudition", image=PHOTO, references=["batch", 0], **settings),
        "out": node("PreviewImage", images=["sheet", 0]),
    }
    (top, bottom) = (
        row.chunk(2, dim=3) for row in host.picture(host.run(graph)["out"]).chunk(2, 2)
    )
    assert top[0][..., :350, :].equal(bottom[0][..., :350, :])
    assert difference(top[1], bottom[1]) > 0.03
    graph["list"] = node("RebatchImages", images=["batch", 0], batch_size=1)
    graph["sheet"]["inputs"].update(references=["list", 0], vary="", strength=0)
    assert len(host.run(graph)["out"]["images"]) == 1
    graph["sheet"]["inputs"]["vary"] = "size=1,2"
    with pytest.raises(Failed, match="cannot vary"):
        host.run(graph)
