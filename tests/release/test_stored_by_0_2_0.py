"""What users stored with 0.2.0. tests/release/README.md says where the files come from."""

import json
import shutil
from copy import deepcopy
from pathlib import Path

import pytest
from support import RELEASES
from support.clips import frames_of
from support.golden import in_float32
from support.pictures import difference

import geodesic_style as gs
from geodesic_style.backbones.fingerprints import SHIPPED, fingerprint
from geodesic_style.cli import main
from geodesic_style.imaging.filters import blur
from geodesic_style.scin_transfer.weights import SCIN, as_checkpoint, load_scin

STORED = RELEASES / "0.2.0"
COMMANDS = json.loads((STORED / "batches/commands.json").read_text())
# From words, a seed lays the marks that it did, but fewer on faces, lettering and plain areas.
# These are shares of how far a picture is from its photo. Another seed gives 0.55 and 1.14 or more.
SAME_LOOK, SAME_FOLDER = 0.45, 0.7
pytestmark = pytest.mark.models


def same(path):
    """Faces are found more exactly than they were, which changes the cat by up to a level."""
    return (1.5 if path.stem == "cat" else 0.5) / 255


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in ("looks", "batches"):
        shutil.copytree(STORED / name, tmp_path / name)
    monkeypatch.chdir(tmp_path / "batches")
    with in_float32():
        yield


@pytest.mark.parametrize("path", sorted(STORED.glob("looks/*.look")), ids=lambda path: path.stem)
def test_a_look_paints_what_it_did(path):
    photo = gs.read_picture(path.with_name("photo.png"))
    result, then = gs.from_look(path)(photo), gs.read_picture(path.with_suffix(".png"))
    if path.stem == "refine":  # it lays other marks than 0.2.0's, in the same colours and tones
        result, then, photo = (blur(x, 6) for x in (result, then, photo))
        assert difference(result, then) < 0.2 * difference(photo, then)
    elif path.stem in ("text", "guided"):
        assert difference(result, then) < SAME_LOOK * difference(photo, then)
    else:
        assert difference(result, then) < 0.5 / 255


@pytest.mark.parametrize("name", ["image", "series", "text", "grade", "apply"])
def test_a_half_done_folder_is_finished_as_it_would_have_been(name, capsys):
    command = [*COMMANDS[name].split(), "-o", f"half/{name}", "--resume"]
    assert main([*command, "--keep-colours=0.9"]) == 1
    assert "keep-colours was" in capsys.readouterr().err
    assert main(command) == 0
    assert [Path(x).stem for x in capsys.readouterr().out.split()] == ["cat", "coffee"]
    for whole in Path("whole", name).iterdir():
        resumed, photo = (gs.read_picture(Path(x, whole.name)) for x in (f"half/{name}", "photos"))
        then = gs.read_picture(whole)
        bound = SAME_FOLDER * difference(photo, then) if name == "text" else same(whole)
        assert difference(resumed, then) < bound


def test_a_half_done_clip_keeps_its_frames_and_is_finished():
    first = Path("half/.painted.mkv.frames/000000.png")
    gs.write_picture(marked := 1 - gs.read_picture(first), first)
    assert main([*COMMANDS["painted.mkv"].split(), "-o", "half/painted.mkv", "--resume"]) == 0
    resumed, whole = (frames_of(Path(each, "painted.mkv")) for each in ("half", "whole"))
    assert difference(resumed[:1], marked) < 0.03
    assert difference(resumed[3:], whole[3:]) < 0.03
    assert not first.parent.exists()


def test_a_half_done_folder_resumes_under_the_starter_of_a_later_release(scin, monkeypatch):
    later = deepcopy(scin)
    next(later.parameters()).add_(0.01)
    as_checkpoint(later, {}).save(path := Path("later.safetensors").absolute())
    monkeypatch.setitem(SCIN.known, "starter", path)
    command = [*COMMANDS["image"].split(), "-o", "half/image", "--resume"]
    assert main(command) == 1
    monkeypatch.setitem(SHIPPED, fingerprint(load_scin(path)), "starter")
    assert main(command) == 0


def test_a_half_done_series_keeps_its_mapping_when_a_picture_has_been_added():
    gs.write_picture(0.2 * gs.read_picture("art.png"), "photos/added.png")
    assert main([*COMMANDS["series"].split(), "-o", "half/series", "--resume"]) == 0
    resumed, whole = (gs.read_picture(f"{each}/series/cat.png") for each in ("half", "whole"))
    assert difference(resumed, whole) < same(Path("cat.png"))
