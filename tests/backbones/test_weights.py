import pytest
import safetensors.torch
import torch
from support import RELEASED

from geodesic_style.backbones import checkpoints
from geodesic_style.backbones.clip import load_clip
from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.fagstyle.priors import BUILT_IN, load_prior
from geodesic_style.runtime.errors import WeightsError
from geodesic_style.scin_transfer.weights import load_scin


def half_of(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("load", [load_clip, load_vgg, load_prior])
@pytest.mark.parametrize("suffix", [".pt", ".safetensors"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), half_of, lambda path: None])
def test_an_unfit_file_is_named_with_its_place_and_origin(tmp_path, load, suffix, damage):
    path = tmp_path / f"other model{suffix}"
    save = torch.save if suffix == ".pt" else safetensors.torch.save_file
    save({"weight": torch.ones(100)}, path)
    damage(path)
    with pytest.raises(WeightsError) as error:
        load(path)
    assert all(part in str(error.value) for part in (path.name, "models/geodesic_style", "https:"))


@pytest.mark.filterwarnings("ignore:.*TorchScript", "ignore:.*torch.jit")
@pytest.mark.parametrize("kind", ["module", "script"])
def test_a_file_with_code_is_refused_without_advice_to_run_it(tmp_path, kind):
    module, path = torch.nn.Linear(1, 1), tmp_path / "model.pt"
    torch.jit.script(module).save(path) if kind == "script" else torch.save(module, path)
    with pytest.raises(WeightsError, match="is not VGG-16") as error:
        load_vgg(path)
    assert "weights_only" not in str(error.value)


def test_a_prior_that_lacks_a_tensor_is_refused(tmp_path):
    checkpoint = checkpoints.read_checkpoint(BUILT_IN, "prior")
    del checkpoint.tensors["head.bias"]
    checkpoint.save(path := tmp_path / "prior.safetensors")
    with pytest.raises(WeightsError, match=r"head\.bias"):
        load_prior(path)


def test_a_later_format_asks_for_an_update(monkeypatch):
    monkeypatch.setattr(checkpoints, "FORMAT_VERSION", 0)
    with pytest.raises(WeightsError, match="update Geodesic Style"):
        load_prior()


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@pytest.mark.parametrize(
    ("load", "source"), [(load_scin, RELEASED / "tiny-starter.safetensors"), (load_prior, BUILT_IN)]
)
def test_one_bad_weight_is_an_error_that_names_the_file_and_the_layer(
    tmp_path, load, source, value
):
    with safetensors.safe_open(source, "pt") as file:
        metadata, tensors = file.metadata(), safetensors.torch.load_file(source)
    key = max(key for key in tensors if key.startswith("decoder"))
    tensors[key].view(-1)[0] = value
    safetensors.torch.save_file(tensors, path := tmp_path / "bad.safetensors", metadata)
    with pytest.raises(WeightsError, match=f"(?s)bad.safetensors.*{key} holds NaN"):
        load(path)


def test_weights_are_taken_out_of_a_training_frameworks_wrapper(tmp_path, vgg):
    torch.save({"state_dict": vgg.state_dict(), "epoch": 3}, path := tmp_path / "wrapped.pt")
    assert torch.equal(load_vgg(path).features[0].weight, vgg.features[0].weight)


@pytest.mark.parametrize(
    "held", [{"state_dict": {"weight": torch.ones(3)}}, {"model": {"a": 1}}, torch.ones(3), {1: 2}]
)
def test_whatever_else_a_file_holds_is_refused_cleanly(tmp_path, held):
    torch.save(held, path := tmp_path / "other.pt")
    with pytest.raises(WeightsError, match=r"other\.pt is damaged or is not a prior"):
        load_prior(path)
