import open_clip
import pytest
import torch
import torch.nn.functional as F
from support.pictures import photo
from torchvision.transforms.functional import normalize

from geodesic_style.backbones import clip as module
from geodesic_style.runtime.errors import InputError

TEXTS = ["a cat", "an oil painting with thick brush strokes"]
PICTURES = torch.cat([photo(224, 224, name) for name in ("cat", "coffee", "rocket")])


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr(module, "mixed_precision", lambda _: torch.autocast("cpu", enabled=False))


def test_embeddings_are_those_of_open_clip(clip, float32):
    stock = open_clip.create_model("ViT-B-32-quickgelu", pretrained="openai").eval()
    standard = normalize(PICTURES, open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)
    with torch.no_grad():
        pictures = stock.encode_image(standard, normalize=True)
        text = stock.encode_text(open_clip.tokenize(TEXTS), normalize=True)
    torch.testing.assert_close(clip.embed_pictures(PICTURES), pictures, atol=1e-5, rtol=0)
    torch.testing.assert_close(clip.embed_texts(TEXTS), text, atol=1e-5, rtol=0)


def test_mixed_precision_sees_the_same(clip, request):
    mixed = clip.embed_pictures(PICTURES)
    request.getfixturevalue("float32")
    assert F.cosine_similarity(mixed, clip.embed_pictures(PICTURES)).min() > 0.995


def test_a_batch_in_parts_has_the_same_gradient(clip, float32, monkeypatch):
    def gradient():
        pictures = PICTURES.clone().requires_grad_()
        return torch.autograd.grad(clip.embed_pictures(pictures)[:, 0].sum(), pictures)

    whole = gradient()
    monkeypatch.setattr(clip, "batch", 2)
    torch.testing.assert_close(gradient(), whole)


@pytest.mark.parametrize("prompt", ["oil " * 76, "é" * 200, "x" * 10**6], ids=len)
def test_a_long_prompt_is_refused_and_not_cut(clip, prompt):
    with pytest.raises(InputError, match="75 tokens"):
        clip.embed_texts([prompt])
