import pytest
import torch
from skimage.metrics import structural_similarity
from support.pictures import flat, noise, painting, photo

from geodesic_style.evaluation import metrics
from geodesic_style.evaluation.metrics import local_patterns, score
from geodesic_style.runtime.errors import InputError


def test_psnr_and_ssim_have_their_known_values():
    (equal, lighter) = score(torch.cat([flat([0.5] * 3), flat([0.6] * 3)]), flat([0.5] * 3))
    assert equal == {"PSNR": 100, "SSIM": pytest.approx(1, abs=1e-3)}
    assert lighter == pytest.approx({"PSNR": 20, "SSIM": 0.6001 / 0.6101}, abs=1e-3)


def test_ssim_is_scikit_images():
    pair = photo(90, 120)[0], photo(90, 120, "cat")[0] * 0.3 + photo(90, 120)[0] * 0.6
    theirs = structural_similarity(*(x.numpy() for x in pair), channel_axis=0, data_range=1)
    assert float(metrics.ssim(*pair)) == pytest.approx(theirs, abs=1e-5)


def test_a_painting_is_more_like_its_description_than_a_photo_is(clip):
    pictures = torch.cat([photo(256, 256, name) for name in ("van-gogh-church", "cat")])
    art, cat = score(pictures, pictures, words=("a painting by Van Gogh", clip))
    assert art["CLIP-I"] > cat["CLIP-I"] + 0.05
    assert art["CLIP-P"] > cat["CLIP-P"]


def test_the_photo_has_all_of_the_content_and_the_painting_all_of_the_style(vgg, monkeypatch):
    monkeypatch.setattr(metrics, "LARGE", 128)
    monkeypatch.setattr(metrics, "SMALL", 64)
    picture, art = photo(), photo(name="van-gogh-road")
    unchanged, copied = score(torch.cat([picture, art]), picture, pictures=(art, vgg))
    assert [unchanged["CF"], copied["GE"], copied["LP"]] == pytest.approx([1, 1, 1], abs=1e-3)
    assert max(copied["CF"], unchanged["GE"], unchanged["LP"]) < 0.8


def test_one_pattern_repeated_scores_low_for_its_lack_of_variety():
    style = noise(1, 32, 12, 12) - 0.5
    assert local_patterns(style[..., :3, :3].repeat(1, 1, 4, 4), style) < 0.5


def test_pictures_of_two_shapes_are_refused():
    with pytest.raises(InputError, match="the result and the original differ in shape"):
        score(photo(40, 90), painting())
