from dataclasses import replace

import pytest
import torch
from support.pictures import noise

from geodesic_style.scin_transfer.network.code import Memory
from geodesic_style.scin_transfer.network.config import PRESETS
from geodesic_style.scin_transfer.network.normalisation import Statistics
from geodesic_style.scin_transfer.starter.pixel_attention import PixelAttention

RED, BLUE = torch.tensor([0.9, 0.1, 0.1]), torch.tensor([0.1, 0.1, 0.9])
RAMP = torch.lerp(RED[:, None, None], BLUE[:, None, None], torch.linspace(0, 1, 64))
RAMP = RAMP.expand(1, 3, 32, 64)
HIDDEN = noise(1, 16, 32, 64)


@pytest.fixture
def layer():
    return PixelAttention(replace(PRESETS["starter"], perception=8)).requires_grad_(False)


def memory(layer, reds, blues, weight=1.0):
    """Red patches have the trait 1, and blue ones 0."""
    colours = torch.stack([RED] * reds + [BLUE] * blues)[None]
    traits = (colours[..., :1] > 0.5).float().expand(-1, -1, 8)
    keys, values = layer.keys_and_values(colours[..., None], traits)
    return Memory(weight, [keys], [values])


def painted(layer, draft, *memories):
    return draft + layer(draft, HIDDEN, memories, Statistics())


def test_a_blend_of_two_colours_parts_into_them(layer):
    def impurity(picture):
        return picture[:, ::2].amin(1).mean() - 0.1

    assert impurity(painted(layer, RAMP, memory(layer, 8, 8))) < 0.4 * impurity(RAMP)


def test_a_draft_with_too_little_of_a_colour_gets_more_of_it(layer):
    def redness(draft):
        return painted(layer, draft, memory(layer, 8, 8))[0, 0].mean()

    between = torch.lerp(RED, BLUE, 0.52)[None, :, None, None].expand_as(RAMP)
    assert redness(between) > between[0, 0].mean() - 0.02


def test_each_colour_takes_the_brushwork_of_its_own_patches(layer):
    draft = RAMP + 0.04 * (torch.arange(32) % 2)[:, None]
    plain = painted(layer, draft, memory(layer, 8, 8))
    layer.value.weight[1] = 0.25  # the trait now raises the finest band
    gained = (painted(layer, draft, memory(layer, 8, 8)) - plain).abs()
    assert gained[..., :16].mean() > 0.01
    assert gained[..., -16:].max() < 1e-4


def test_a_mix_is_the_weighted_mean_of_its_styles(layer):
    first, second = (painted(layer, RAMP, memory(layer, n, 4)) for n in (0, 12))
    mix = painted(layer, RAMP, memory(layer, 0, 4, 0.25), memory(layer, 12, 4, 0.75))
    torch.testing.assert_close(mix, torch.lerp(first, second, 0.75))


def test_stripes_as_wide_as_a_patch_give_both_their_colours(layer):
    patch = torch.stack([RED] * 4 + [BLUE] * 4, dim=1).repeat(1, 8)
    _, values = layer.keys_and_values(patch.expand(1, 64, 3, 64), torch.zeros(1, 64, 8))
    torch.testing.assert_close(values[0, :, :3].mean(0), (RED + BLUE) / 2)
