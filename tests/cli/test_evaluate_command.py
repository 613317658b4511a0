import csv
import re
from pathlib import Path

import pytest
from support.pictures import noise, photo

from geodesic_style.cli import main
from geodesic_style.evaluation.ablation import VARIANTS
from geodesic_style.imaging.files import read_picture, write_picture
from geodesic_style.imaging.plots import CELL


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for stem, name in (("=1+1", "cat"), ("b", "coffee")):
        write_picture(picture := photo(64, 96, name), Path(f"in/{stem}.png"))
        write_picture(picture, Path(f"same/{stem}.png.png"))
        write_picture(picture + noise(1, 3, 64, 96) / 4, Path(f"noisy/{stem}.jpg"))


def test_a_table_and_a_sheet_compare_folders_and_names_stay_text(capsys):
    assert main(["evaluate", "in", "same", "noisy", "-o", "out"]) == 0
    assert "same: PSNR 100.0, SSIM 1.000" in capsys.readouterr().out
    with Path("out/scores.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["picture"] for row in rows] == ["'=1+1.png", "b.png"] * 2
    assert [float(row["SSIM"]) < 0.9 for row in rows] == [False, False, True, True]
    assert read_picture(Path("out/sheet.png")).shape[3] == 3 * CELL
    assert main(["evaluate", "in", "same", "-o", "out"]) == 1
    assert "exists already" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_prompts_are_read_as_an_editor_on_windows_saves_them(encoding, capsys):
    Path("prompts.txt").write_bytes("a cat\r\n\r\n".encode(encoding))
    for prompt in ("--prompts=prompts.txt", "--prompt=a cat"):
        assert main(["evaluate", "in/b.png", "same", prompt, "-o", "out", "--overwrite"]) == 0
    first, second = re.findall(r"CLIP-I.*", capsys.readouterr().out)
    assert first == second
    assert main(["evaluate", "in", "same", "--prompts=prompts.txt", "-o", "other"]) == 1
    assert "1 prompts for 2 pictures" in capsys.readouterr().err


def test_a_missing_or_doubtful_result_is_refused(capsys):
    Path("same/b.png.png").unlink()
    write_picture(photo(), Path("noisy/b.png"))
    for results, cause in (("same", "no result named like b.png"), ("noisy", "more than one")):
        assert main(["evaluate", "in", results, "-o", "out"]) == 1
        assert cause in capsys.readouterr().err


def test_bench_prints_a_ratio_of_the_times_beside_it(capsys):
    assert main(["bench", "--only", "surface"]) == 0
    line = capsys.readouterr().out.splitlines()[1]
    ratio, first, second = map(float, re.findall(r"\d[\d.]*", line))
    assert ratio == pytest.approx(first / second, rel=0.02)


def test_a_bad_result_costs_only_its_row(capsys):
    Path("noisy/b.jpg").write_text("not a picture")
    assert main(["evaluate", "in", "same", "noisy", "-o", "out"]) == 1
    assert "1 of 2 failed:\n  b.png: cannot read" in capsys.readouterr().err
    assert len(Path("out/scores.csv").read_text().splitlines()) == 1 + 2


def test_an_ablation_resumes_only_as_it_began(monkeypatch, capsys):
    def unchanged(picture, *_):
        return ((name, picture, 1) for name in VARIANTS)

    monkeypatch.setattr("geodesic_style.cli.evaluate.ablate", unchanged)
    assert main(["ablate", "in", "--prompt=Mosaic", "-o", "out"]) == 0
    assert main(["ablate", "in", "--prompt=Ink", "-o", "out"]) == 1
    assert "prompt was 'Mosaic' and is now 'Ink'" in capsys.readouterr().err
