import sys
from pathlib import Path

import pytest
from support.painters import invert, pipeline

from geodesic_style.cli import main
from geodesic_style.evaluation import doctor


def test_a_crash_or_a_broken_library_stops_nothing_else_and_shows_no_path(monkeypatch, capsys):
    def crash(**_):
        raise OSError(f"cannot open {Path.home() / 'Holiday' / 'cudnn.dll'}")

    checks = {"first": crash, "second": lambda **_: pipeline(invert)}
    monkeypatch.setattr(doctor, "CHECKS", {k: doctor.Check(v, 1) for k, v in checks.items()})
    monkeypatch.setitem(sys.modules, "timm", None)
    assert main(["doctor", "--device", "cpu"]) == 1
    report = capsys.readouterr().out
    assert "pip install timm" in report and "cannot open cudnn.dll" in report
    assert "ok   second" in report and report.endswith("these failed: timm, first.\n")
    assert "Holiday" not in report and sys.prefix not in report


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"Error loading C:\Users\Ann Lee\ComfyUI\c10.dll.", "Error loading c10.dll."),
        (r"No such file: 'D:\\Ann O'Lee\\a.pt'", "No such file: 'a.pt'"),
        (r"in \\office\ann\a.pt", "in a.pt"),
        ("dlopen(/Users/ann/My Things/a.dylib, 2)", "dlopen(a.dylib, 2)"),
        ("see file:///Users/ann/a.txt", "see a.txt"),
        ("404 for https://ann:word@mirror/a/b", "404 for https://mirror/a/b"),
        ("1/2 of models/geodesic_style/a", "1/2 of models/geodesic_style/a"),
    ],
)
def test_paths_lose_their_folders(text, shown):
    assert doctor.without_paths(text) == shown
