"""Regions, mixing, stroke size and video in the text method."""

from dataclasses import replace

import pytest
import torch
from support.losses import REDDER, restyle
from support.pictures import (
    band,
    correlation,
    difference,
    flat,
    flicker,
    left_half,
    noise,
    painting,
    pan,
    photo,
)
from support.styles import style_left

from geodesic_style.fagstyle.guidance import Guidance, Prompt, text_guidance
from geodesic_style.fagstyle.losses.base import Run
from geodesic_style.fagstyle.losses.content import ContentLoss
from geodesic_style.fagstyle.losses.style import StyleLoss
from geodesic_style.fagstyle.objective import Objective
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.fagstyle.windows import Windows
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.filters import blur
from geodesic_style.imaging.references import Reference
from geodesic_style.imaging.sizes import resize
from geodesic_style.runtime.errors import InputError

PHOTO, LEFT = photo(64, 64), left_half(64, 64)


@pytest.fixture(scope="module")
def words(clip):
    def words(prompt, weight=1, **options):
        loss = StyleLoss(clip, prompt, Windows(1, 1), match_weight=weight, direction_weight=0)
        return replace(loss, **options)

    return words


@pytest.fixture
def run(prior):
    def run(guidance, picture=PHOTO, steps=2, side=64, **controls):
        sampling = Sampling(steps=steps, working_size=side)
        return restyle(picture, guidance, prior, sampling, controls=Controls(**controls)).pictures

    return run


def test_two_prompts_in_two_regions_in_either_order(run, words):
    pencil, mosaic = (words("a pencil sketch"), LEFT), (words("Mosaic"), 1 - LEFT)
    result = run(Guidance().plus(*pencil).plus(*mosaic))
    assert torch.equal(result, run(Guidance().plus(*mosaic).plus(*pencil)))
    colour = result.diff(dim=1).abs()
    assert colour[..., :32].mean() < 0.3 * colour[..., 32:].mean()


@pytest.mark.models
def test_the_controls_reach_the_sampler(run):
    result = run(REDDER, mask=LEFT)
    assert torch.equal(result[..., 32:], PHOTO[..., 32:])
    assert difference(result[..., :32], PHOTO[..., :32]) > 0.01
    torch.testing.assert_close(run(REDDER, keep_colours=1).diff(dim=1), PHOTO.diff(dim=1))


def test_a_losss_gradient_reaches_only_its_region(prior):
    guidance = Guidance().plus(ContentLoss(None, vgg_weight=0), LEFT)
    objective = Objective(guidance, prior, Run((64, 64)))
    gradient = objective.gradient(PHOTO / 2, objective.view(PHOTO))
    assert gradient[..., :32].any()
    assert not gradient[..., 32:].any()


def test_mix_weights(run, words):
    def mix(first, second, step=1):
        return run(Guidance((words("a pencil sketch", first), words("Mosaic", second))[::step]))

    alone, even = run(Guidance((words("Mosaic"),))), mix(0.5, 0.5)
    assert torch.equal(mix(0, 1), alone)
    assert torch.equal(even, mix(0.5, 0.5, step=-1))
    assert difference(even, mix(2, 2)) < 1e-4
    assert difference(even, alone) > 0.01
    with pytest.raises(InputError, match="weight of 0"):
        mix(0, 0)


def test_the_styles_of_a_region_share_one_prompts_weight(clip, vgg):
    prompts = [Prompt("Mosaic", 3), Prompt("Cubism", 5, LEFT)]
    layers = text_guidance(prompts, clip, vgg, style=[Reference(painting())]).by_region()
    weights = [[loss.style_weight for loss in chain.styles.losses] for chain, _, _ in layers]
    assert sorted(weights) == [[0.75, 0.25], [1]]


def test_a_negative_prompt_leads_away_from_its_words(run, words, clip):
    def likeness(negative):
        guidance = Guidance((words("a painting", negative=negative),))
        result = resize(run(guidance, photo(128, 128), steps=5, side=128), (224, 224))
        return float(clip.embed_pictures(result) @ clip.embed_texts(["a portrait"]).T)

    assert likeness("a portrait") < likeness("") - 0.005
    with pytest.raises(InputError, match="negative"):
        words("Mosaic", negative="mosaic")


def test_a_reference_brings_its_colours_and_its_texture(run, vgg):
    picture, guidance = photo(128, 128), Guidance().plus_style([Reference(painting("road"))], vgg)
    few, more = (run(guidance, picture, steps, side=128) for steps in (2, 12))
    assert difference(few.mean((2, 3)), painting("road").mean((2, 3))) < 0.08
    left = [style_left(vgg, result, picture, painting("road")) for result in (few, more)]
    assert left[1] < 0.8 * left[0]


def test_stroke_size_scales_the_windows_and_the_size_drawn_at(prior):
    assert [Windows().enlarged(k).side((512, 512)) for k in (0.5, 1, 2, 4)] == [64, 128, 256, 512]
    sizes = [Sampling().size_for((2048, 2048), prior, k) for k in (0.5, 1, 4)]
    assert [side for side, _ in sizes] == [1024, 512, 128]
    assert Sampling().size_for((2048, 2048), prior, 1, tile=256) == (256, 256)


def test_a_large_picture_gets_strokes_at_its_own_size_and_none_of_the_photos_grain(run, vgg):
    grain = 0.1 * (noise(1, 1, 256, 512) - 0.5)
    picture = flat([0.5] * 3, 256, 512) + grain
    result = run(Guidance().plus_style([Reference(painting())], vgg), picture, steps=6, side=128)
    soft = resize(resize(result, (90, 180)), (256, 512))
    ours, theirs = ((x - blur(x, 1)).abs().mean((0, 1, 2)) for x in (result, soft))
    assert (ours.view(-1, 32).mean(1) > 1.5 * theirs.view(-1, 32).mean(1)).all()
    assert abs(correlation(band(result, 0, 1), band(grain, 0, 1))) < 0.2


def test_a_sequence_flickers_less(run, words):
    clip, guidance = pan(photo(64, 70), 3), Guidance((words("Mosaic"),))
    apart, together = (run(guidance, clip, 3, frames=mode) for mode in ("independent", "sequence"))
    assert flicker(together) < 0.6 * flicker(apart)
