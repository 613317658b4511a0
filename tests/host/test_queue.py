"""What people who script the queue rely on."""

import os
import subprocess
import sys
import time

import pytest
import torch
from support import ROOT
from support.comfyui import inputs_of, node, small_image_graph, small_text_graph
from support.pictures import difference, photo

from geodesic_style.imaging.files import read_picture, write_picture


def test_the_script_queues_a_folder_past_a_bad_file_and_resumes(host, tmp_path):
    cut_out = torch.cat([photo(40, 64, "cat"), torch.full((1, 1, 40, 64), 0.6)], dim=1)
    sources = {"a é.png": cut_out, "c.JPG": photo(64, 40, "coffee")}
    for name, picture in sources.items():
        write_picture(picture, tmp_path / "in" / name)
    (tmp_path / "in/b.png").write_text("not a picture")
    command = [sys.executable, ROOT / "scripts/queue_folder.py"]
    command += [ROOT / "workflows/api/image_quick.json", tmp_path / "in", "-o", tmp_path / "out"]
    command += ["--server", f"http://{host.address}"]
    options = {"capture_output": True, "text": True, "env": os.environ | {"no_proxy": "127.0.0.1"}}

    first = subprocess.run(command, **options)
    assert (first.returncode, first.stderr.split()[:2]) == (1, ["b.png", "failed:"])
    for name, picture in sources.items():
        assert difference(read_picture(tmp_path / f"out/{name}.png"), picture) > 0.02
    (tmp_path / "in/b.png").unlink()
    again = subprocess.run(command, **options)
    assert (again.returncode, again.stdout) == (0, "")


def job(number):
    """A graph that no cache has seen, and how it should end."""
    kind = number % 10
    if kind in (0, 1, 2):
        graph = small_text_graph(seed=number, steps=400 if kind == 2 else 2)
        if kind == 1:
            del inputs_of(graph, "GeoStylePreShapeLoss")["guidance"]  # and with it the style
    else:
        graph = small_image_graph("image_refined" if kind == 3 else "image_quick")
        inputs_of(graph, "GeoStyleSCINStylizer")["effort"] = 0.05
        if kind == 4:
            wires = {"draft": ["1", 0], "original": ["2", 0], "style": ["2", 0]}  # of two shapes
            graph["3"] = node("GeoStyleRefine", effort=1, content=1, **wires)
    if kind > 2:
        graph["1"]["inputs"]["width"] += number
    ends = {1: "execution_error", 2: "execution_interrupted", 4: "execution_error"}
    return graph, ends.get(kind, "execution_success")


@pytest.mark.parametrize("count", [10, pytest.param(100, marks=pytest.mark.full)])
def test_no_job_is_lost_among_cancels_and_bad_inputs_and_memory_stays_flat(host, count):
    memory = []
    for first in range(0, count, 10):
        graphs, ends = zip(*map(job, range(first, first + 10)), strict=True)
        ids = [host.post("/prompt", {"prompt": graph}).json()["prompt_id"] for graph in graphs]
        while running := [each[1] for jobs in host.get("/queue").json().values() for each in jobs]:
            time.sleep(1)
            if running[0] == ids[2]:
                host.post("/interrupt", {"prompt_id": ids[2]})
        records = [host.get(f"/history/{each}").json()[each] for each in ids]
        assert tuple(record["status"]["messages"][-1][0] for record in records) == ends
        census = host.census()
        assert "Objective" not in census["alive"]
        memory.append(census["resident"] / 1e9)
    print("GB after every ten jobs:", memory)
    assert memory[-1] < max(memory[:3]) + 0.3
