import pytest
from support.pictures import noise, photo

from geodesic_style.evaluation.ablation import TOLERANCE, VARIANTS, ablate
from geodesic_style.evaluation.metrics import structure
from geodesic_style.fagstyle.guidance import text_guidance


def test_each_variant_leaves_out_one_more_part(clip, vgg):
    full = text_guidance("Mosaic", clip, vgg)
    chains = [variant.of(full).losses for variant in VARIANTS.values()]
    assert chains[0] == full.losses
    parts = [(len(c), bool(c[0].windows.surface), c[0].windows.sliding) for c in chains]
    assert parts == [(3, True, True), (2, True, True), (2, False, True), (2, False, False)]


def test_a_variant_that_does_more_harm_is_run_more_gently(clip, vgg):
    picture, grain = photo(256, 256), noise(1, 3, 256, 256) - 0.5

    def paint(guidance, strength):
        return picture + strength * grain * (0.3 if len(guidance.losses) == 3 else 0.6)

    _, results, strengths = zip(
        *ablate(picture, text_guidance("Mosaic", clip, vgg), paint), strict=True
    )
    ssims = [structure(result, picture)["SSIM"] for result in results]
    assert ssims == pytest.approx([ssims[0]] * 4, abs=TOLERANCE)
    assert strengths == pytest.approx([1, 0.5, 0.5, 0.5], abs=0.05)
