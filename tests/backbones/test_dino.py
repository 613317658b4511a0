import timm
import torch.nn.functional as F
from support.golden import in_float32
from support.pictures import photo

from geodesic_style.backbones.vgg import DEVIATION, MEAN
from geodesic_style.imaging.colour.spaces import normalise


def test_the_features_are_timms(dino):
    theirs = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True).eval()
    theirs.load_state_dict(dino.net.state_dict())
    picture = photo(140, 196)
    expected = theirs.forward_features(normalise(picture, MEAN, DEVIATION))[0, 1:]
    with in_float32():
        ours = dino.features(picture, (10, 14))[0].flatten(1).T
    assert F.cosine_similarity(ours, expected).min() > 0.99
