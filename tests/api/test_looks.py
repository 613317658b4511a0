import io
import json
from copy import deepcopy
from functools import reduce
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
import torch
from PIL import Image
from support.pictures import difference, left_half, noise, painting, photo

import geodesic_style as gs
from geodesic_style.api import look_file
from geodesic_style.api.looks import refine_draft
from geodesic_style.api.specs import GuidedSpec, RefineSpec
from geodesic_style.backbones.fingerprints import SHIPPED, fingerprint
from geodesic_style.backbones.store import ModelStore
from geodesic_style.fagstyle.guidance import Guidance
from geodesic_style.fagstyle.losses.content import ContentLoss
from geodesic_style.fagstyle.losses.style import StyleLoss
from geodesic_style.fagstyle.windows import Windows
from geodesic_style.imaging import references
from geodesic_style.runtime.settings import values_of
from geodesic_style.scin_transfer.stylize import stylizer
from geodesic_style.scin_transfer.weights import SCIN, as_checkpoint, load_scin

PHOTO, SMALL = photo(64, 80), gs.Controls(stroke_size=4)
STYLE = [gs.Reference(painting(), scale=0.25)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def models(scin, vgg, dino):
    return {"model": scin, "vgg": vgg, "dino": dino}


def again(paint, **options):
    gs.save_look(paint, "a.look")
    return gs.from_look("a.look", **options)


def contents(path="a.look"):
    with ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def write(files, method=ZIP_DEFLATED):
    with ZipFile("a.look", "w", method) as file:
        for name, data in files.items():
            file.writestr(name, data)


def test_a_mix_of_paintings_in_soft_regions_is_repeated_exactly(models):
    cut_out = torch.cat([photo(70, 90, "van-gogh-road"), noise(1, 1, 70, 90)], dim=1)
    style = [
        gs.Reference(cut_out, weight=2, scale=0.5, region=noise(9, 7)),
        gs.Reference(painting().mean(1, keepdim=True).half(), scale=0.25),
    ]
    controls = gs.Controls(keep_colours=0.2, stroke_size=4, likeness=0.7, faces=False)
    settings = {"strength": 0.8, "refine": True, "effort": 0.05, "seed": 2**64 - 1, "match": 0.3}
    paint = gs.from_painting(style, controls=controls, **settings, **models)
    assert again(paint, **models)(PHOTO).equal(paint(PHOTO))
    assert list(contents()) == ["look.json", "1.png", "2.tiff", "3.png"]


def test_words_are_repeated_exactly(clip, vgg, dino, prior):
    models = {"clip": clip, "vgg": vgg, "dino": dino, "prior": prior}
    terms = gs.Terms(per_step=1, palette=0.5, layout_detail="coarse")
    settings = {"negative": "blurry", "steps": 2, "working_size": 64, "seed": 3, "terms": terms}
    paint = gs.from_text(gs.Prompt("Mosaïque", 2), style=painting(), **settings, **models)
    assert again(paint, **models)(PHOTO).equal(paint(PHOTO))


def test_a_chain_of_losses_is_made_again_loss_for_loss(clip, vgg, dino, prior):
    words = StyleLoss(clip, "Mosaic", Windows(3, 2, sliding=False), direction_weight=0.5)
    chain = Guidance().plus(words).plus(ContentLoss(None, vgg_weight=0), left_half(8, 8))
    paint = GuidedSpec(guidance=chain, steps=3, prior=prior, dino=dino).build(ModelStore(), SMALL)
    ours, theirs = (each.layers[0].method for each in (again(paint, clip=clip, dino=dino), paint))
    assert values_of(ours.sampling, GuidedSpec) == values_of(theirs.sampling, GuidedSpec)
    assert ours.guidance.losses[0] == words
    assert ours.guidance.losses[1].loss == chain.losses[1].loss
    assert ours.guidance.losses[1].region.equal(chain.losses[1].region)


def test_a_large_painting_is_kept_small_and_still_repeats(monkeypatch):
    monkeypatch.setattr(references, "MAX_SIDE", 100)
    paint = gs.from_palette(painting())
    assert again(paint)(PHOTO).equal(paint(PHOTO))
    width, height = Image.open(io.BytesIO(contents()["1.png"])).size
    assert 95**2 < width * height <= 100**2


def test_a_look_holds_the_plain_controls_and_neither_masks_nor_paths(tmp_path):
    gs.write_picture(painting(), tmp_path / "secret.png")
    own = {"mask": left_half(8, 8), "likeness_mask": left_half(8, 8), "keyframes": {0: PHOTO}}
    controls = gs.Controls(frames="series", seamless=True, key_every=5, **own)
    kept = again(gs.from_palette(tmp_path / "secret.png", controls=controls)).controls
    assert (kept.frames, kept.seamless, kept.key_every) == ("series", True, 5)
    assert (kept.mask, kept.likeness_mask, kept.keyframes) == (None, None, {})
    assert not [data for data in contents().values() if b"secret" in data]


def test_controls_that_are_set_replace_the_looks():
    paint = gs.from_palette(painting(), controls=gs.Controls(keep_colours=0.3, likeness=0.9))
    kept = again(paint, controls=gs.Controls(likeness=0.1, mask=left_half(8, 8))).controls
    assert (kept.keep_colours, kept.likeness, kept.mask.shape) == (0.3, 0.1, (1, 1, 8, 8))
    for back in (gs.Controls(keep_colours=0), gs.Controls(0)):
        kept = again(paint, controls=back).controls
        assert (kept.keep_colours, kept.likeness) == (0, 0.9)


def test_a_pipeline_that_was_changed_or_joined_has_its_look():
    first, second = (gs.from_palette(painting(name)) for name in ("harvest", "terrace"))
    paint = first.then(second).under(keep_colours=0.5, frames="series")
    assert again(paint)(PHOTO).equal(paint(PHOTO))
    assert difference(paint(PHOTO), first.under(keep_colours=0.5, frames="series")(PHOTO)) > 0.005


def test_a_look_carries_a_series_mapping_until_a_control_is_set(models):
    pictures = torch.cat([PHOTO, 0.3 * photo(64, 80, "rocket")])
    paint = gs.from_painting(STYLE, controls=SMALL.changed(frames="series"), **models)
    whole, fitted = paint(pictures), paint.fit_series(pictures)
    assert again(fitted, **models)(pictures[1:]).equal(whole[1:])
    anew = again(fitted, controls=gs.Controls(frames="series"), **models)
    assert difference(anew(pictures[1:]), whole[1:]) > 0.03


def test_a_look_opens_with_the_starter_of_a_later_release(models, scin, monkeypatch):
    gs.save_look(gs.from_painting(STYLE, **models), "a.look")
    later = deepcopy(scin)
    next(later.parameters()).add_(0.01)
    as_checkpoint(later, {}).save(path := Path("later.safetensors").absolute())
    monkeypatch.setitem(SCIN.known, "starter", path)
    monkeypatch.setitem(SHIPPED, shipped := fingerprint(load_scin(path)), "starter")
    assert fingerprint(gs.from_look("a.look").models[0]) == shipped


def test_an_empty_region_stays_empty_at_the_size_of_load_images_placeholder():
    paint = gs.from_palette(gs.Reference(painting(), region=torch.zeros(64, 64)))
    assert again(paint)(PHOTO).equal(PHOTO)


def test_no_other_file_is_replaced_by_a_look():
    write({"photo.jpg": b"a photo"})
    with pytest.raises(gs.StyleError, match="is not a look"):
        gs.save_look(gs.from_palette(PHOTO), "a.look")
    assert contents() == {"photo.jpg": b"a photo"}


def test_a_picture_of_another_format_is_named():
    gs.save_look(gs.from_palette(PHOTO), "a.look")
    gs.write_picture(PHOTO, "art.jpg")
    write(contents() | {"1.png": Path("art.jpg").read_bytes()})
    with pytest.raises(gs.StyleError, match=r"1\.png is not a PNG file$"):
        gs.read_look("a.look")


def test_a_look_that_is_read_and_saved_again_has_the_same_bytes():
    gs.save_look(again(gs.from_palette(painting(), strength=0.5)), "b.look")
    assert Path("a.look").read_bytes() == Path("b.look").read_bytes()


def test_other_weights_are_refused_by_name_unless_allowed(models, scin, studio):
    own = deepcopy(scin)
    next(own.parameters()).add_(0.01)
    as_checkpoint(own, {}).save(Path("mine.safetensors"))
    paint = gs.from_painting(painting(), **models | {"model": Path("mine.safetensors").absolute()})
    with pytest.raises(gs.StyleError, match=r"SCIN weights 'mine\.safetensors'"):
        again(paint)
    assert again(paint, model="mine.safetensors").models[0] is paint.models[0]
    assert fingerprint(again(paint, any_models=True).models[0]) == fingerprint(studio)


def refined(draft, controls, models):
    """Style Refine's pipeline and look, after the pipeline `draft`."""
    spec = RefineSpec(style=STYLE, effort=0.05, vgg=models["vgg"], dino=models["dino"])
    return refine_draft(spec, ModelStore(), controls, PHOTO, draft and gs.Look.of(draft))


def test_a_wired_look_gives_refinement_its_drafts_strength_and_mask(models):
    settings = {"strength": 0.4, "controls": SMALL, **models}
    draft = gs.from_painting(STYLE, **settings)
    paint, look = refined(draft, SMALL, models)
    at_once = gs.from_painting(STYLE, refine=True, effort=0.05, **settings)(PHOTO)
    assert paint(draft(PHOTO), originals=PHOTO).equal(at_once)
    assert again(look, **models)(PHOTO).equal(at_once)
    masked = draft.under(mask=left_half(64, 80))
    retouched = 0.9 * masked(PHOTO)  # no pixel equals the photo's, so no mask could be estimated
    result = refined(masked, SMALL, models)[0](retouched, originals=PHOTO)
    assert result[..., 40:].equal(retouched[..., 40:])
    assert difference(result[..., :40], retouched[..., :40]) > 0.002


def test_what_would_not_be_repeated_is_not_saved(models):
    grade = gs.from_palette(painting())
    for unfit, cause in [
        (gs.from_palette(torch.cat([PHOTO, PHOTO])), "each of 2 frames has its own"),
        (grade.then(stylizer(STYLE, models["model"], models["vgg"])), "this has no look"),
        (reduce(type(grade).then, [grade] * 5), "1 to 4 steps"),
        (refined(grade, SMALL, models)[1], "differ in stroke_size"),
        (refined(grade.under(mask=left_half(64, 80)), gs.Controls(), models)[1], "left part"),
        (refined(None, SMALL, models)[1], "wire it to the input named look"),
    ]:
        with pytest.raises(gs.StyleError, match=cause):
            gs.save_look(unfit, "a.look")
    assert not list(Path().iterdir())


def test_version_1_as_the_manual_describes_it_opens(models):
    named = {role: {"name": "", "fingerprint": fingerprint(x)} for role, x in models.items()}
    style = [{"pictures": "art.png", "weight": 1, "scale": 0.5, "region": None}]
    step = {"method": "painting", "style": style, "strength": 0.5, "seed": 4, **named}
    head = {"format": "geodesic-style look", "version": 1, "controls": {"stroke_size": 4}}
    gs.write_picture(painting(), "art.png")
    write(
        {"look.json": json.dumps(head | {"steps": [step]}), "art.png": Path("art.png").read_bytes()}
    )
    style = gs.Reference(painting(), scale=0.5)
    paint = gs.from_painting(style, strength=0.5, seed=4, brushwork=0, controls=SMALL, **models)
    assert gs.from_look("a.look", **models)(PHOTO).equal(paint(PHOTO))
    assert difference(paint(PHOTO), PHOTO) > 0.02


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ('"version": 2', '"version": 3', "version 3.*update Geodesic Style"),
        ('"version": 2', '"version": "one"', "damaged"),
        ("geodesic-style look", "something else", "not called"),
        ('"grade"', '"eval"', "no method 'eval'"),
        ('"strength": 1.0', '"device": "cuda"', "no setting 'device'"),
        ('"strength": 1.0', '"strength": "much"', "strength cannot be 'much'"),
        ('"strength": 1.0', '"strength": NaN', "strength cannot be nan"),
        ('"strength": 1.0', '"strength": 99', "strength must be between"),
        ('"strength": 1.0', '"clip": "/models/clip.pt"', "clip must be a set"),
        ('"prompt": []', '"prompt": ["a"]', "prompt must be a set"),
        ('"prompt": []', f'"prompt": {json.dumps([{"text": "a"}] * 33)}', "limit is 32"),
        ('"prompt": []', '"prompt": ' + "[" * 10**5, "damaged"),
        ('"prompt": []', '"prompt": []' + " " * 2**20, "1,048,576 bytes of text"),
        ('"1.png"', '"../painting.png"', "painting.png' is missing"),
        ('"faces": true', '"mask": true', "no setting 'mask'"),
        ('"independent"', '"sideways"', "frames must be one of"),
        ("}\n ]\n}", "", "damaged"),
    ],
    ids=lambda text: text[:24],
)
def test_a_damaged_or_newer_look_gets_a_clear_error(before, after, cause):
    gs.save_look(gs.from_palette(PHOTO), "a.look")
    text = contents()["look.json"].decode()
    assert before in text
    write(contents() | {"look.json": text.replace(before, after)})
    with pytest.raises(gs.StyleError, match=cause):
        gs.from_look("a.look")


def test_a_cut_or_garbled_file_is_refused_or_else_unharmed():
    gs.save_look(gs.from_palette(photo(8, 8)), "a.look")
    whole = Path("a.look").read_bytes()
    for place in range(0, len(whole), 7):
        for data in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 85]) + whole[place + 1 :],
        ):
            Path("b.look").write_bytes(data)
            try:
                gs.save_look(gs.read_look("b.look"), "b.look")
            except gs.StyleError as error:
                assert "b.look is damaged" in str(error)
            else:
                assert Path("b.look").read_bytes() == whole


def test_the_limits_hold_for_reading_and_for_writing(monkeypatch):
    gs.save_look(paint := gs.from_palette(PHOTO), "a.look")
    for limit, unit in (("MAX_PIXELS", "pixels"), ("MAX_BYTES", "bytes")):
        with monkeypatch.context() as patch:
            patch.setattr(look_file, limit, 5000)
            for work in (lambda: gs.read_look("a.look"), lambda: gs.save_look(paint, "b.look")):
                with pytest.raises(gs.StyleError, match=f"5,000 {unit}"):
                    work()
    write(contents(), ZIP_BZIP2)
    with pytest.raises(gs.StyleError, match="not stored or deflated"):
        gs.read_look("a.look")
