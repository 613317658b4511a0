from dataclasses import replace

import pytest
import torch
from support.pictures import difference, noise, painting, photo
from support.styles import style_left

from geodesic_style.backbones.texture import blend_textures
from geodesic_style.backbones.weights import ASSETS
from geodesic_style.evaluation.ablation import SCIN_PARTS, zero_outputs
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.references import Reference
from geodesic_style.imaging.statistics import Moments, tokens
from geodesic_style.runtime.errors import InputError, WeightsError
from geodesic_style.scin_transfer.network.config import PRESETS
from geodesic_style.scin_transfer.network.normalisation import Statistics, covariance_root
from geodesic_style.scin_transfer.stylize import stylizer
from geodesic_style.scin_transfer.weights import STARTER, as_checkpoint, load_scin, new_scin


def test_scin_with_a_diagonal_gain_is_equation_8():
    features, gamma, beta = 40 * noise(2, 5, 9, 7), noise(2, 5, seed=1), noise(2, 1, 5, seed=2)
    ours = Statistics().normalise("x", features, 0.15, torch.diag_embed(gamma), beta)
    expected = tokens(torch.nn.functional.instance_norm(features)) * gamma[:, None] + beta
    torch.testing.assert_close(ours, expected, atol=1e-3, rtol=0)


def test_the_covariance_root_squares_to_the_covariance():
    covariance = Moments.of(noise(2, 200, 8)).covariance
    root = covariance_root(covariance)
    torch.testing.assert_close(root @ root, covariance, atol=1e-4, rtol=0)


def test_blended_moments_are_those_of_the_parts_together():
    parts = noise(1, 30, 4), 3 * noise(1, 90, 4, seed=1)
    (ours,) = blend_textures([[Moments.of(part)] for part in parts], [1, 3])
    torch.testing.assert_close(vars(ours), vars(Moments.of(torch.cat(parts, dim=1))))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_parameter_of_a_preset_gets_a_gradient_on_pictures_that_are_not_square(vgg, preset):
    network, content = new_scin(PRESETS[preset], vgg.name), photo(64, 128)
    for parameter in network.parameters():
        if not parameter.any():  # a layer that starts at zero passes no gradient back
            torch.nn.init.normal_(parameter, std=0.1)
    code = network.encode_style(vgg, photo(128, 64, "cat"))
    result = network(*network.read_content(vgg, content), code, Statistics())
    assert result.shape == content.shape
    result.square().sum().backward()
    assert [name for name, p in network.named_parameters() if not p.grad.any()] == []


@pytest.mark.parametrize("name", ["church", "harvest"])
def test_each_part_of_the_starter_brings_the_picture_nearer_to_the_style(scin, vgg, name):
    picture, art = photo(256, 256), painting(name)

    def left():
        style, controls = [Reference(art, scale=0.5)], Controls(stroke_size=2)
        return style_left(vgg, stylizer(style, scin, vgg, controls=controls)(picture), picture, art)

    whole = left()
    for part, modules in SCIN_PARTS.items():
        with zero_outputs(scin, modules):
            assert left() >= 1.05 * whole, part
    assert left() == whole


def test_a_checkpoint_keeps_the_constants_that_its_weights_depend_on(vgg, scin, tmp_path):
    network = new_scin(replace(scin.config, vgg_scale=0.5, bands=[1, 2, 3]), vgg.name)
    network.load_state_dict(scin.state_dict())
    as_checkpoint(network, {}).save(tmp_path / "own.safetensors")
    style, controls = [Reference(painting(), scale=0.25)], Controls(stroke_size=4)
    saved, loaded, usual = (
        stylizer(style, each.eval(), vgg, 1, controls)(photo())
        for each in (network, load_scin(tmp_path / "own.safetensors"), scin)
    )
    assert difference(saved, loaded) < 1e-4 < 0.005 < difference(saved, usual)


def test_the_starter_is_small():
    assert STARTER.stat().st_size <= 20e6


def test_a_missing_cut_or_foreign_file_is_named(tmp_path):
    (cut := tmp_path / "cut.safetensors").write_bytes(STARTER.read_bytes()[:100_000])
    for path in (tmp_path / "none.safetensors", cut, ASSETS / "prior.safetensors"):
        with pytest.raises(WeightsError, match=f"{path.name}.*models/geodesic_style"):
            load_scin(path)


def test_another_vgg_than_the_one_trained_with_is_refused(scin, vgg, monkeypatch):
    monkeypatch.setattr(vgg, "name", "VGG-19")
    with pytest.raises(InputError, match="trained with VGG-16, not VGG-19"):
        stylizer([Reference(painting())], scin, vgg)
