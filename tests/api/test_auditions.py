import pytest
import torch
from support.pictures import difference, flat, painting, photo

import geodesic_style as gs
from geodesic_style.api import auditions
from geodesic_style.imaging import plots
from geodesic_style.imaging.files import from_pil
from geodesic_style.imaging.sizes import resize


@pytest.fixture
def labels(monkeypatch):
    found = []

    def labelled(picture, reference, title, note, side):
        found.append((title, note))
        return plots.labelled(picture, reference, title, note, side)

    monkeypatch.setattr(auditions, "labelled", labelled)
    return found


def test_a_cell_predicts_the_full_result(scin, vgg, dino):
    models, styles = {"model": scin, "vgg": vgg, "dino": dino}, [painting(), painting("terrace")]
    picture = photo(512, 512, "coffee")
    sheet = gs.audition(picture, styles, **models)
    cells = [half[..., 4:388, 4:388] for half in sheet.chunk(2, dim=3)]
    full = gs.from_painting(styles[0], **models)(picture)
    own, other = (difference(resize(x, (32, 32)), resize(full, (32, 32))) for x in cells)
    assert own < 0.4 * other


def test_each_style_gets_a_labelled_cell_for_each_value(labels, clip, vgg, dino, tmp_path):
    gs.write_picture(painting(), path := tmp_path / "神奈川.png")
    vary, failures = auditions.variations(["seed=1, 2", "faces=no"]), []
    settings = {"strength": 0, "clip": clip, "vgg": vgg, "dino": dino}
    paintings = [path, tmp_path / "none.png"]
    gs.audition(photo(), paintings, "Mosaic", vary=vary, unreadable=failures.append, **settings)
    notes = "seed 1, faces False", "seed 2, faces False"
    assert labels == [
        *(("神奈川.png", note) for note in notes),
        ("none.png", "cannot be read"),
        *(("Mosaic", note) for note in notes),
    ]
    assert len(failures) == 1


def drawn(title):
    return from_pil(plots.labelled(flat([0.0] * 3), None, title, "strength 1", 320))


@pytest.mark.parametrize("letters", ["éè", "Жя", "浪裏", "한국", "שם", "من", "हक", "ไท"])
def test_a_label_has_glyphs_in_any_script(letters):
    first, second, missing = (drawn(f"a {letter}") for letter in (*letters, "\U0010fffd"))
    assert not (first.equal(second) or first.equal(missing))


def test_a_long_label_keeps_its_end_and_stays_in_its_cell():
    first, second = (drawn("scan_" * 60 + end) for end in "12")
    assert not first.equal(second)
    assert first[..., -2:].equal(drawn("")[..., -2:])
    assert drawn("Ce\u0301zanne\n\udcff").equal(drawn("Cézanne ?"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"paintings": []}, "needs a painting or a prompt"),
        ({"vary": {"device": ["cpu"]}}, "cannot vary 'device'"),
        ({"vary": {"seed": range(301)}}, "up to 300 cells"),
        ({"vary": {"strength": [1, 9]}}, "strength must be between"),
        ({"vary": {"likeness": [2]}}, "likeness must be between"),
        ({"vary": {"match": [0, 1]}, "prompts": "Mosaic"}, "means nothing to a prompt"),
        ({"prompts": ["Mosaic", " "]}, "empty"),
        ({"labels": ["a", "b"]}, "one label for each painting"),
        ({"photo": torch.zeros(2, 3, 8, 8)}, "one photo"),
    ],
)
def test_a_mistake_is_refused_before_a_model_loads(options, cause, monkeypatch):
    monkeypatch.delattr("geodesic_style.backbones.store.ModelStore.get")
    with pytest.raises(gs.StyleError, match=cause):
        gs.audition(**{"photo": photo(), "paintings": [painting()]} | options)


@pytest.mark.parametrize("text", ["strength", "strength=a", "seed=0.5", "faces=perhaps"])
def test_a_variation_that_cannot_be_read_gets_an_example(text):
    with pytest.raises(gs.StyleError, match="write it as"):
        auditions.variations([text])
