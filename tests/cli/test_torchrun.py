"""Two CPU processes give the files that one does."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support.clips import encode
from support.pictures import pan, photo

from geodesic_style.cli import main
from geodesic_style.imaging.files import write_picture
from geodesic_style.runtime.devices import choose_device
from geodesic_style.runtime.errors import InputError

IMAGE, TEXT = ["image", "art.png"], ["text", "Mosaic", "--steps=2", "--working-size=64"]
TELLING = """
from geodesic_style.cli import main
from geodesic_style.batch import clips

write = clips.write_picture
clips.write_picture = lambda x, path, **more: (write(x, path, **more), print(int(path.stem)))
raise SystemExit(main())
"""  # the command, which also says which frames it wrote


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_picture(photo(name="van-gogh-road"), "art.png")


def both_ways(command, source, *options, module="geodesic_style.cli"):
    """The exit statuses, and what each of the two processes printed."""
    words = [command[0], source, *command[1:], "--stroke-size=4", "--device=cpu", *options]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    torchrun += ["--log-dir=logs", "--redirects=3", "-m", "--", module]
    threads = {**os.environ, "OMP_NUM_THREADS": str(torch.get_num_threads())}
    two = subprocess.run([*torchrun, *words, "-o", "two"], env=threads, capture_output=True)
    one = main([*words, "-o", "one"])
    files = ({x.name: x.read_bytes() for x in Path(name).iterdir()} for name in ("one", "two"))
    assert next(files) == next(files)
    logs = [
        [x.read_text() for x in sorted(Path().glob(f"logs/**/std{y}.log"))] for y in ("out", "err")
    ]
    return (one, two.returncode), *logs


@pytest.mark.parametrize("command", [IMAGE, pytest.param(TEXT, marks=pytest.mark.full)])
@pytest.mark.models
def test_a_folder_is_shared_by_file(command):
    for name in ("astronaut", "cat", "rocket"):
        write_picture(photo(64, 64, name), f"in/{name}.png")
    Path("in/torn.png").write_text("not a picture")
    statuses, out, err = both_ways(command, "in")
    assert statuses == (1, 1)
    assert [[Path(x).stem for x in text.split()] for text in out] == [
        ["astronaut", "rocket"],
        ["cat"],
    ]
    assert "1 of 4 failed:\n  torn.png" in err[0]


@pytest.mark.models
def test_a_clip_is_shared_by_shot():
    shots = [pan(photo(64, 73, name), 4) for name in ("astronaut", "coffee")]
    encode(Path("clip.mp4"), torch.cat(shots))
    Path("telling.py").write_text(TELLING)
    statuses, out, _ = both_ways(IMAGE, "clip.mp4", "--start=0.04", module="telling")
    assert statuses == (0, 0)
    assert [sorted(text.split()) for text in out] == [[*"123", "two"], [*"4567"]]


def test_each_process_takes_its_own_gpu(monkeypatch):
    current = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", current.append)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert choose_device() == choose_device("cuda") == torch.device("cuda:1")
    assert current == [1, 1]
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(InputError, match="2 GPUs"):
        choose_device()
