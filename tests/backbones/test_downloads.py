import io
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import pytest
import safetensors.torch
import torch

from geodesic_style.backbones import weights
from geodesic_style.backbones.vgg import MODELS, load_vgg
from geodesic_style.backbones.weights import HubFile, read_tensors
from geodesic_style.runtime.errors import WeightsError

TENSORS = {name: torch.arange(3000.0) + i for i, name in enumerate(("a", "b.1", "b.2", "c"))}
FILE = HubFile("Tiny", "maker/tiny", "model.safetensors", "1" * 40, "b.")


class Remote(io.BytesIO):
    served = 0

    def read(self, length):
        self.served += len(data := super().read(length))
        return data

    def close(self):
        """Stays open for the next download."""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setitem(
        huggingface_hub.cached_assets_path.__globals__, "HF_ASSETS_CACHE", str(tmp_path / "assets")
    )
    return tmp_path


@pytest.fixture
def remote(cache, monkeypatch):
    """A hub that holds `FILE`, at its revision only."""
    remote = Remote(safetensors.torch.save(TENSORS, {"format": "pt"}))
    files = {("maker/tiny/model.safetensors", FILE.revision): remote}
    hub = SimpleNamespace(open=lambda path, revision, **_: files[path, revision])
    monkeypatch.setattr(huggingface_hub, "HfFileSystem", lambda: hub)
    monkeypatch.setattr(weights, "CHUNK", 5000)
    return remote


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize(("prefix", "names"), [("b.", ["b.1", "b.2"]), ("", list(TENSORS))])
def test_only_the_tensors_in_use_are_fetched_once_and_with_progress(remote, prefix, names, capsys):
    file, reports = replace(FILE, prefix=prefix), []
    path = file.find(progress=lambda *report: reports.append(report))
    torch.testing.assert_close(read_tensors(path), {n: TENSORS[n] for n in names}, atol=0, rtol=0)
    assert len(reports) > 4 and reports == sorted(reports)
    assert reports[-1] == (path.stat().st_size,) * 2
    assert "Tiny: 100%" in capsys.readouterr().err
    assert file.find() == path
    assert remote.served < 12000 * len(names) + 500


def test_a_cancelled_or_broken_download_leaves_nothing(remote, cache):
    def cancel(done, total):
        if done > total / 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        FILE.find(progress=cancel)
    remote.truncate(30000)
    with pytest.raises(WeightsError, match="could not be downloaded"):
        FILE.find()
    assert files_in(cache) == []


@pytest.mark.parametrize("commit", [FILE.revision, "2" * 40])
def test_a_whole_file_in_the_hubs_cache_is_not_downloaded_again(remote, cache, commit):
    repository = cache / "hub/models--maker--tiny"
    for name, text in (("refs/main", commit), (f"snapshots/{commit}/model.safetensors", "")):
        (path := repository / name).parent.mkdir(parents=True)
        path.write_text(text)
    assert (FILE.find(), remote.served) == (path, 0)


def test_no_network_on_first_use_says_what_to_fetch(cache, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(WeightsError, match=r"https:.*vgg16.*models/geodesic_style/VGG-16"):
        load_vgg()
    (own := cache / "VGG-16.safetensors").touch()
    assert MODELS["VGG-16"].find([cache]) == own


def test_the_real_vgg_16_takes_59_megabytes(vgg, cache):
    torch.testing.assert_close(load_vgg().state_dict(), vgg.state_dict(), atol=0, rtol=0)
    assert [round(path.stat().st_size / 1e6) for path in files_in(cache)] == [59]
