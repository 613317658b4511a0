"""What 0.2.0 began goes on with the starter, no strokes and no lay-in, and nothing else does."""

import json
import shutil
from pathlib import Path

import pytest
from support import RELEASES
from support.pictures import painting

import geodesic_style as gs
from geodesic_style.batch.record import RECORD
from geodesic_style.cli import main

STORED = RELEASES / "0.2.0"
IMAGE = ["image", "photos", "art.png", "--stroke-size", "4", "--seed", "2", "-o", "half/image"]
pytestmark = pytest.mark.models


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(STORED / "batches", tmp_path / "batches")
    monkeypatch.chdir(tmp_path / "batches")


def test_an_old_look_has_no_brushwork_and_a_new_one_keeps_its_own():
    look = gs.read_look(STORED / "looks/painting.look")
    assert look.specs[0].brushwork == 0
    gs.save_look(gs.from_look(look, brushwork=0.6), "new.look")
    assert gs.read_look("new.look").specs[0].brushwork == 0.6


@pytest.mark.parametrize("name", ["text", "guided"])
def test_an_old_look_has_no_lay_in_and_a_new_one_keeps_its_own(name):
    look = gs.read_look(STORED / f"looks/{name}.look")
    assert look.specs[0].lay_in == "none"
    gs.save_look(gs.from_look(look, lay_in="auto"), "new.look")
    assert gs.read_look("new.look").specs[0].lay_in == "auto"


def test_a_folder_that_this_release_began_with_the_starter_refuses_another_network(capsys):
    assert main([*IMAGE, "--overwrite", "--model=starter"]) == 0
    assert main([*IMAGE, "--resume"]) == 1
    assert "model is not the same file" in capsys.readouterr().err


def test_an_old_folder_refuses_other_brushwork(capsys):
    assert main([*IMAGE, "--resume", "--brushwork=0.5"]) == 1
    assert "begun with brushwork 0" in capsys.readouterr().err
    assert not Path("half/image/cat.png").exists()


def test_an_old_folder_that_is_started_again_has_strokes_from_then_on():
    assert main([*IMAGE, "--overwrite"]) == 0
    brushed = gs.read_picture(cat := Path("half/image/cat.png"))
    (run,) = json.loads(Path("half/image", RECORD).read_text())["runs"]
    assert run["settings"]["brushwork"] == 1
    cat.unlink()
    assert main([*IMAGE, "--resume"]) == 0
    assert gs.read_picture(cat).equal(brushed)


def test_a_folder_that_python_began_is_resumed_without_strokes_each_time():
    def paint(**settings):
        return gs.from_painting(painting(), controls=gs.Controls(stroke_size=4), **settings)

    gs.paint_files(paint(brushwork=0, model="starter"), "photos", "out")
    record, plain = json.loads(Path("out", RECORD).read_text()), gs.read_picture("out/cat.png")
    del record["runs"][0]["settings"]["step 1 brushwork"]
    Path("out", RECORD).write_text(json.dumps(record))
    for _ in range(2):
        Path("out/cat.png").unlink()
        gs.paint_files(paint(), "photos", "out", existing="resume")
        assert gs.read_picture("out/cat.png").equal(plain)
