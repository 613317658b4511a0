import timm
import torch
from support.pictures import photo
from torchvision.transforms.functional import normalize


def test_features_are_those_of_timm(vgg):
    stock, picture = timm.create_model("vgg16.tv_in1k", pretrained=True).eval(), photo(32, 48)
    standard = normalize(picture, stock.pretrained_cfg["mean"], stock.pretrained_cfg["std"])
    for ours, layers in zip(vgg(picture, levels=3), (2, 7, 12), strict=True):
        theirs = stock.features[:layers](standard)
        assert torch.dist(ours, theirs) < 0.02 * theirs.norm()
