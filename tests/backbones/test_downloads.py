"""Downloads, from a plain file server on loopback."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub.constants
import pytest
import safetensors.torch
import torch

from geodesic_style.backbones import downloads
from geodesic_style.backbones.downloads import HubFile
from geodesic_style.backbones.vgg import MODELS, load_vgg
from geodesic_style.backbones.weights import read_tensors
from geodesic_style.runtime.errors import WeightsError

TENSORS = {name: torch.arange(3000.0) + i for i, name in enumerate(("a", "b.1", "b.2", "c"))}
FILE = HubFile("Tiny", "maker/tiny", "model.safetensors", "1" * 40, "b.")


class Mirror(BaseHTTPRequestHandler):
    """Serves `FILE` behind a redirect, as the hub does, and has no API."""

    def do_GET(self):
        server, data = self.server, self.server.data
        if self.path == f"/maker/tiny/resolve/{FILE.revision}/model.safetensors":
            self.send_response(302)
            self.send_header("Location", "/blob")
            return self.end_headers()
        if self.path != "/blob":
            return self.send_error(404)
        if server.ranges:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            data = data[first : last + 1]
        self.send_response(206 if server.ranges else 200)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        server.served += len(data := data[: server.drops_after])
        with suppress(ConnectionError):
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path


@pytest.fixture
def mirror(cache, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.data = safetensors.torch.save(TENSORS, {"format": "pt"})
        server.ranges, server.served, server.drops_after = True, 0, None
        server.address = f"http://127.0.0.1:{server.server_port}"
        url_of = partial(huggingface_hub.hf_hub_url, endpoint=server.address)
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", url_of)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")  # `make test-fast` sets it, which blocks loopback
        monkeypatch.setattr(downloads, "CHUNK", 5000)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def assert_holds(path, names=("b.1", "b.2")):
    torch.testing.assert_close(read_tensors(path), {n: TENSORS[n] for n in names}, atol=0, rtol=0)


def cancel(done, total):
    if done > total / 2:
        raise InterruptedError


@pytest.mark.parametrize(("prefix", "names"), [("b.", ["b.1", "b.2"]), ("", list(TENSORS))])
def test_only_the_tensors_in_use_are_fetched_once_and_with_progress(mirror, prefix, names, capsys):
    file, reports = replace(FILE, prefix=prefix), []
    path = file.find(progress=lambda *report: reports.append(report))
    assert_holds(path, names)
    assert len(reports) > 4 and reports == sorted(reports)
    assert reports[-1] == (path.stat().st_size,) * 2
    assert "Tiny: 100%" in capsys.readouterr().err
    assert file.find() == path
    assert mirror.served < 12000 * len(names) + 500


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cancelled_download_resumes_also_if_ranges_are_ignored(mirror, cache, ranges):
    mirror.ranges, reports = ranges, []
    with pytest.raises(InterruptedError):
        FILE.find(progress=cancel)
    assert [path.suffix for path in files_in(cache)] == [".partial"]
    mirror.served = 0
    assert_holds(path := FILE.find(progress=lambda done, total: reports.append(done / total)))
    assert reports[0] > 0.5
    assert mirror.served < 12000 or not ranges
    assert files_in(cache) == [path]


def test_hf_endpoint_names_the_mirror(mirror, cache):
    code = f"from geodesic_style.backbones.downloads import HubFile; {FILE!r}.find()"
    env = os.environ | {"HF_ENDPOINT": mirror.address, "HF_HOME": str(cache)}
    subprocess.run([sys.executable, "-c", code], env=env, check=True)
    assert_holds(*cache.rglob("Tiny.safetensors"))


def test_a_dropped_connection_is_reopened(mirror):
    mirror.drops_after = 7000
    assert_holds(FILE.find())


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("spoil", [lambda data: data[:30000], lambda _: b"<html>Log in</html>"])
def test_a_short_or_foreign_answer_is_an_error_and_does_no_lasting_harm(mirror, spoil, ranges):
    whole, mirror.data, mirror.ranges = mirror.data, spoil(mirror.data), ranges
    with pytest.raises(WeightsError, match="could not be downloaded"):
        FILE.find()
    mirror.data = whole
    assert_holds(FILE.find())


def test_two_runs_may_download_at_once(mirror, cache):
    def other_run(done, total):
        if total / 3 < done < total / 2:
            FILE.find()

    assert_holds(path := FILE.find(progress=other_run))
    assert files_in(cache) == [path]


def test_a_download_lands_in_the_first_folder_that_can_take_it(mirror, cache):
    (models := cache / "models").mkdir()
    assert_holds(FILE.find([cache / "unplugged", models]))
    assert files_in(cache) == [models / "Tiny.safetensors"]


def test_what_0_2_0_downloaded_is_not_downloaded_again(mirror, cache):
    folder = huggingface_hub.cached_assets_path(
        "geodesic_style", FILE.repository, FILE.revision, assets_dir=cache / "assets"
    )
    (path := folder / "Tiny.safetensors").touch()
    assert (FILE.find([cache]), mirror.served) == (path, 0)


@pytest.mark.parametrize("commit", [FILE.revision, "2" * 40])
def test_a_whole_file_in_the_hubs_cache_is_not_downloaded_again(mirror, cache, commit):
    repository = cache / "hub/models--maker--tiny"
    for name, text in (("refs/main", commit), (f"snapshots/{commit}/model.safetensors", "")):
        (path := repository / name).parent.mkdir(parents=True)
        path.write_text(text)
    assert (FILE.find(), mirror.served) == (path, 0)


def test_no_network_on_first_use_says_what_to_fetch(mirror, cache, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(WeightsError, match=r"https:.*vgg16.*models/geodesic_style/VGG-16"):
        load_vgg()
    (own := cache / "VGG-16.safetensors").touch()
    assert MODELS["VGG-16"].find([cache]) == own


def test_the_real_vgg_16_takes_59_megabytes(vgg, cache):
    torch.testing.assert_close(load_vgg().state_dict(), vgg.state_dict(), atol=0, rtol=0)
    assert [round(path.stat().st_size / 1e6) for path in files_in(cache)] == [59]
